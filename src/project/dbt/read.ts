// A plain project is read as a dbt project with no dbt_project.yml, whose templates may leave nothing undefined.

import { isDeepStrictEqual } from 'node:util';
import { relationLabel } from '../../sql/table.ts';
import type { Docs, Project, TableDocs } from '../project.ts';
import type { Settings } from '../settings-schema.ts';
import { Context } from './context.ts';
import { Disk } from './disk.ts';
import { findNodes } from './find-nodes.ts';
import { genericTests, type Subject } from './generic-tests.ts';
import { Manifest, placeOf } from './manifest.ts';
import { modelFileOf, type Parsed } from './model-file.ts';
import { labelNodes, placeNode } from './naming.ts';
import type { Node } from './node.ts';
import { Properties } from './properties.ts';
import { type Place, type SourceTable, SourceTables } from './source-tables.ts';
import { checkBindings, sourcesOf } from './sources.ts';
import { checkProjectHooks } from './unsupported.ts';
import { Workspace } from './workspace.ts';

type Models = Pick<Project, 'models' | 'sources' | 'tableDocs' | 'notices' | 'templates'>;

function parse(manifest: Manifest, node: Node): Parsed {
  const isTest = node.parts.kind === 'test';
  if (!isTest) placeNode(manifest, node);
  const context = new Context(manifest, node);
  const draft = node.parts.render?.(context) ?? '';
  if (context.settings.length > 0) {
    node.config = node.configWith(context.settings);
    if (!isTest) placeNode(manifest, node);
  }
  return { node, context, draft };
}

function subjectOf({ parts, label }: Node): Subject[] {
  const { name, version, package: home, properties = [], columns = [], describedIn: file = parts.file } = parts;
  const entry = properties.findLast((one) => !one.at('data_tests', 'tests').isAbsent) ?? properties[0];
  const relation: Subject['relation'] = (context) => context.ref({ name, version, packageName: home.name });
  return entry && parts.kind !== 'test' ? [{ name: label, package: home, file, entry, columns, relation }] : [];
}

function sourceSubject(table: SourceTable): Subject {
  const { sourceName, entry } = table;
  const relation: Subject['relation'] = (context) => context.source(sourceName, entry.name);
  return {
    ...table,
    name: `${sourceName}_${entry.name}`,
    isSource: true,
    columns: entry.at('columns').items(),
    relation,
  };
}

/** As in dbt, a test goes with a node that is disabled, and with a notice if one is missing. */
function canRun(manifest: Manifest, { node, context }: Parsed): boolean {
  const { kind, package: home, at } = node.parts;
  const { isDbt, notices } = manifest.workspace;
  const leaveOut = (message: string, place = at.place): false => {
    notices.push({ message: `${message}, so the ${kind} is left out`, place });
    return false;
  };
  if (!node.isEnabled || manifest.standIn(node)) return false;

  if (kind !== 'test') return true;
  if (context.tables.some((table) => 'isEnabled' in table && !table.isEnabled)) return false;
  return context.references.every(({ reference, place }) => {
    const found = manifest.find(reference, home);
    if (found) return found.isEnabled || manifest.standIn(found) !== undefined;
    return !isDbt || leaveOut(`There is no model "${reference.name}"`, place?.includes('.sql:') ? place : undefined);
  });
}

function tableDocsOf(manifest: Manifest, properties: Properties, seeds: readonly Node[]): Record<string, TableDocs> {
  const all = new Map<string, TableDocs>();
  const add = (place: Place, docs: Docs | undefined, tags: string[], aliases: string[]): void => {
    const known = all.get(relationLabel(place));
    const lists = { tags: [...(known?.tags ?? []), ...tags], aliases: [...(known?.aliases ?? []), ...aliases] };
    all.set(relationLabel(place), { ...docs, ...known, ...lists });
  };
  for (const node of seeds) add(placeOf(node), node.docs, node.config.texts('tags'), []);
  for (const table of manifest.sources.all) {
    const { entry, sourceName, tags } = table;
    const docs = properties.docsOf(table.package, [entry], entry.at('columns').items());
    const behind = manifest.nodeBehind(table);
    for (const place of [
      ...manifest.sources.candidates(table),
      ...(behind?.parts.kind === 'seed' ? [placeOf(behind)] : []),
    ])
      add(place, docs, tags, [`${sourceName}.${entry.name}`]);
  }
  return Object.fromEntries(all);
}

function read(disk: Disk, settings: Settings, isDbt: boolean): Models {
  const workspace = new Workspace(disk, settings, isDbt);
  const properties = new Properties(workspace);
  const nodes = workspace.packages.flatMap((home) => findNodes(workspace, properties, home));
  const manifest = new Manifest(workspace, new SourceTables(workspace, properties), nodes);
  checkBindings(manifest, nodes);
  for (const node of nodes)
    node.docs = properties.docsOf(node.parts.package, node.parts.properties ?? [], node.parts.columns ?? []);

  const written = nodes.map((node) => parse(manifest, node));
  const subjects = [...nodes.flatMap(subjectOf), ...manifest.sources.all.map(sourceSubject)];
  const tests = subjects.flatMap((subject) => genericTests(workspace, subject)).filter((node) => node.isEnabled);
  const all = [...written, ...tests.map((node) => parse(manifest, node))].filter((parsed) => canRun(manifest, parsed));
  const ofKinds = (...kinds: string[]): Parsed[] => all.filter(({ node }) => kinds.includes(node.parts.kind));
  labelNodes([...ofKinds('model', 'seed', 'snapshot'), ...ofKinds('test')].map(({ node }) => node));
  checkProjectHooks(manifest);

  const seeds = ofKinds('seed').map(({ node }) => node);
  const models = [...ofKinds('model', 'snapshot'), ...ofKinds('test')].map((parsed) => modelFileOf(manifest, parsed));
  const sources = sourcesOf(manifest, seeds, ofKinds('snapshot'));
  const notices = [
    ...new Map(workspace.notices.map((notice) => [`${notice.place} ${notice.message}`, notice])).values(),
  ];
  const templates = models.some(({ render }) => render) ? disk.digest : undefined;
  return { models, sources, tableDocs: tableDocsOf(manifest, properties, seeds), notices, templates };
}

let last: { readonly disk: Disk; readonly inputs: unknown; readonly models: Models } | undefined;

/** Reads and renders every model and test, and finds the seeds. A start asks several times, and renders once. */
export function readModels(dir: string, settings: Settings, isDbt: boolean): Models {
  const inputs = [dir, settings, isDbt, { ...process.env }];
  if (last && isDeepStrictEqual(last.inputs, inputs) && last.disk.isUnchanged) return last.models;
  const disk = new Disk(dir);
  last = { disk, inputs, models: read(disk, settings, isDbt) };
  return last.models;
}
