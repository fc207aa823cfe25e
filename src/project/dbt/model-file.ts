import { relationLabel } from '../../sql/table.ts';
import { FreshetError } from '../../support/errors.ts';
import { toText } from '../jinja/values.ts';
import type { ModelFile, TestRule } from '../project.ts';
import { Context } from './context.ts';
import { WITHIN_YAML } from './entry.ts';
import { type Manifest, placeOf } from './manifest.ts';
import { readModelConfig } from './model-config.ts';
import type { Node } from './node.ts';
import { Answers, renderAsking, Unanswered } from './questions.ts';
import { snapshotFault, snapshotSql } from './snapshot.ts';
import type { Place } from './source-tables.ts';
import { refusalOf } from './unsupported.ts';

/** A node after the first of its two renderings. */
export interface Parsed {
  readonly node: Node;
  readonly context: Context;
  readonly draft: string;
}

/** The nodes that it refers to, and each table that one of its sources may be. */
export function inputsOf(manifest: Manifest, { node, context }: Parsed): { nodes: Node[]; tables: Place[] } {
  const referred = context.references.map(({ reference, place }) =>
    manifest.resolve(reference, node.parts.package, place?.startsWith(`${WITHIN_YAML}:`) ? node.parts.at.place : place),
  );
  const behind = context.tables.flatMap((table) => ('written' in table && manifest.nodeBehind(table)) || []);
  const live = context.tables.flatMap((table) => ('written' in table ? manifest.sources.candidates(table) : table));
  const all = [...new Set([...referred, ...behind])];
  return {
    nodes: all.filter((one) => !manifest.standIn(one)),
    tables: [...live, ...all.flatMap((one) => manifest.standIn(one) ?? [])],
  };
}

function execute(manifest: Manifest, node: Node, answers: Answers): string {
  const context = new Context(manifest, node, answers);
  const sql = node.parts.render?.(context) ?? '';
  if (sql.trim() === '')
    throw new FreshetError(`The ${node.parts.kind} is empty`, {
      place: node.parts.at.place,
      hint: 'Write one SELECT in it, or delete the file.',
    });
  if (context.clockPlace)
    manifest.workspace.notices.push({
      message: 'This is the time when Freshet started, and does not advance',
      place: context.clockPlace,
      hint: 'Use now() or current_date in the SQL, which are kept current.',
    });
  const limit = node.parts.kind === 'test' ? node.config.text('limit') : undefined;
  if (limit) return `select * from (\n${sql}\n) as failures limit ${limit}`;
  if (node.parts.kind !== 'snapshot') return sql;
  const [relation] = context.relations;
  if (!relation) throw snapshotFault(node, 'The snapshot uses neither source() nor ref()');
  return snapshotSql(node, sql, relation, answers);
}

function sqlOf(
  manifest: Manifest,
  { node, draft }: Parsed,
  refusal: FreshetError | undefined,
): Pick<ModelFile, 'sql' | 'render'> {
  const paused = (error: FreshetError): Pick<ModelFile, 'sql' | 'render'> => ({
    sql: draft,
    render: () => Promise.reject(error),
  });
  if (refusal) return paused(refusal);
  const attempt = (): (() => string) => {
    const answers = new Answers(manifest.workspace.target.database);
    return () => execute(manifest, node, answers);
  };
  try {
    return { sql: attempt()() };
  } catch (stop) {
    if (stop instanceof Unanswered) return { sql: draft, render: (warehouse) => renderAsking(attempt(), warehouse) };
    // dbt builds the other models too.
    if (stop instanceof FreshetError && manifest.workspace.isDbt) return paused(stop);
    throw stop;
  }
}

function ruleOf({ config }: Node, subjects: readonly string[]): TestRule {
  const severity = config.text('severity')?.toLowerCase() ?? 'error';
  if (severity !== 'error' && severity !== 'warn')
    throw config.fault('severity', `severity cannot be "${severity}"`, 'Use error or warn.');
  const [failCalc = 'count(*)', errorIf = '!= 0', warnIf = '!= 0'] = ['fail_calc', 'error_if', 'warn_if'].map((key) =>
    config.text(key),
  );
  return { subjects, severity, failCalc, errorIf, warnIf };
}

export function modelFileOf(manifest: Manifest, parsed: Parsed): ModelFile {
  const { node } = parsed;
  const { config, docs, label: name } = node;
  const { kind, file, testType } = node.parts;
  const { isDbt, target } = manifest.workspace;
  const { nodes, tables } = inputsOf(manifest, parsed);
  const refs = nodes.filter(({ parts }) => parts.kind !== 'seed').map(({ label }) => label);
  const seeds = nodes.filter(({ parts }) => parts.kind === 'seed').map(placeOf);
  const ofModel =
    kind === 'snapshot' && refs.length > 0
      ? snapshotFault(node, `A snapshot of the model ${refs[0]} is not supported`)
      : undefined;
  const modelConfig = readModelConfig(node, isDbt);
  const { sql, render } = sqlOf(manifest, parsed, ofModel ?? refusalOf(manifest, node));
  const relation = placeOf(node);
  const materialized = toText(isDbt ? node.setting('materialized') : config.get('materialized'));
  const [tags, uniqueKey] = [config.texts('tags'), kind === 'model' ? config.texts('unique_key') : []];
  return {
    name,
    path: file.path,
    layer: kind === 'model' ? file.folders[0] : undefined,
    sql,
    config: modelConfig,
    ...(render && { render }),
    ...(refs.length > 0 && { refs }),
    ...(kind !== 'test' && relationLabel(relation) !== name && { relation }),
    ...(kind === 'model' && (materialized === 'view' || materialized === 'ephemeral') && { isView: true }),
    ...(target.type === 'postgres' && { dialect: 'postgres' }),
    ...(kind === 'test' && {
      test: ruleOf(node, [...new Set([...refs, ...[...seeds, ...tables].map(relationLabel)])]),
    }),
    ...(materialized && kind !== 'test' && { materialized }),
    ...(testType && { genericTest: testType }),
    ...(tags.length > 0 && { tags }),
    ...(uniqueKey.length > 0 && { uniqueKey }),
    ...(docs && { docs }),
  };
}
