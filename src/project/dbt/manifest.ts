import { relationLabel } from '../../sql/table.ts';
import { FreshetError } from '../../support/errors.ts';
import { fault, member, toValue, type Value } from '../jinja/values.ts';
import { suggest } from '../nearest.ts';
import type { Node } from './node.ts';
import type { Package } from './packages.ts';
import type { Answers } from './questions.ts';
import type { Place, SourceTable, SourceTables } from './source-tables.ts';
import type { Workspace } from './workspace.ts';

export interface Reference {
  readonly name: string;
  readonly packageName?: string;
  readonly version?: string;
}

export function placeOf({ relation }: Node): Place {
  return { schema: relation.parts.schema ?? '', name: relation.parts.identifier ?? '' };
}

/** Everything that `ref` and `source` can name. */
export class Manifest {
  readonly workspace: Workspace;
  readonly sources: SourceTables;
  readonly #nodes: readonly Node[];
  readonly #named = new Map<string, Node[]>();
  #graph: Value | undefined;

  constructor(workspace: Workspace, sources: SourceTables, nodes: readonly Node[]) {
    this.workspace = workspace;
    this.sources = sources;
    this.#nodes = nodes.filter(({ parts }) => parts.kind !== 'test');
    for (const node of this.#nodes) {
      const key = node.parts.name.toLowerCase();
      this.#named.set(key, [...(this.#named.get(key) ?? []), node]);
    }
  }

  /** It may be disabled. One in the asker's own package is preferred. */
  find({ name, packageName, version }: Reference, asker: Package): Node | undefined {
    const matches = (this.#named.get(name.toLowerCase()) ?? []).filter(
      ({ parts }) =>
        (packageName === undefined || parts.package.name === packageName) &&
        (version === undefined ? parts.isLatest !== false : parts.version === version),
    );
    const enabled = matches.filter((node) => node.isEnabled);
    return enabled.find(({ parts }) => parts.package === asker) ?? enabled[0] ?? matches[0];
  }

  resolve(reference: Reference, asker: Package, place?: string): Node {
    const node = this.find(reference, asker);
    const { name, packageName, version } = reference;
    if (node && (node.isEnabled || this.standIn(node))) return node;
    if (node)
      throw new FreshetError(`The ${node.parts.kind} "${name}" is disabled at ${node.config.placeOf('enabled')}`, {
        place,
        hint: 'Enable it, or disable what refers to it.',
      });
    const qualifiers = `${packageName ? ` in the package ${packageName}` : ''}${version ? ` of version ${version}` : ''}`;
    const others = this.#nodes.map(({ parts }) => parts.name).filter((other) => other !== name);
    throw new FreshetError(`There is no model "${name}"${qualifiers}`, {
      place,
      hint: suggest(name, others, `Add models/${name}.sql, or use source() for a source's table.`),
    });
  }

  /** The live table that freshet.yaml puts in a seed's place. */
  standIn({ parts }: Node): Place | undefined {
    const table = parts.kind === 'seed' ? member(this.workspace.settings.dbt?.seeds ?? {}, parts.name) : undefined;
    const [, schema, name] = /^([^.]+)\.(.+)$/.exec(table ?? '') ?? [];
    return schema && name ? { schema, name } : undefined;
  }

  /**
   * The seed or model that a source's table is, if no live table can be: sample rows must never pass for those of a
   * table that is missing. A seed may be in any schema.
   */
  nodeBehind(table: SourceTable): Node | undefined {
    if (this.sources.candidates(table).length > 0) return undefined;
    const { written } = table;
    const same = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();
    const namesakes = this.#nodes.filter((node) => same(placeOf(node).name, written.name) && node.isEnabled);
    const seeds = namesakes.filter(({ parts }) => parts.kind === 'seed');
    const exact = namesakes.find((node) => same(placeOf(node).schema, written.schema));
    return exact ?? (seeds.length === 1 ? seeds[0] : undefined);
  }

  /** The live table that a source's table is, or else its node. The warehouse is asked only if there is a choice. */
  bind(table: SourceTable, answers: Answers): Place | Node {
    const { sourceName, written, entry, isExternal } = table;
    const subject = `${sourceName}.${entry.name}`;
    if (!table.isEnabled)
      throw fault(`The source table ${subject} is disabled`, 'Enable it, or disable what refers to it.');
    const candidates = this.sources.candidates(table);
    if (candidates[0] && candidates.length === 1) return candidates[0];
    const [first, ...others] = candidates.filter(({ schema, name }) => answers.columnsOf(schema, name));
    const rival =
      first && others.find(({ schema }) => this.sources.ownerOf(schema) !== this.sources.ownerOf(first.schema));
    const binding = `\`dbt: { sources: { ${sourceName}: SCHEMA } }\``;
    if (first && rival)
      throw fault(
        `${subject} could be ${relationLabel(first)} or ${relationLabel(rival)}`,
        `Choose with ${binding} in freshet.yaml.`,
      );
    const found = first ?? this.nodeBehind(table);
    if (found) return found;
    if (candidates.length > 0)
      throw fault(
        `No table is ${subject}: there is no ${candidates.map(relationLabel).join(' or ')}`,
        `Have a source follow it, or name its schema, or _seeds, with ${binding} in freshet.yaml.`,
      );
    if (isExternal)
      throw fault(
        `${subject} has an external_location, which is not supported`,
        `Add a source of type files named ${sourceName} to freshet.yaml, which then follows the files.`,
      );
    const disabled = this.#named.get(written.name.toLowerCase())?.find(({ parts }) => parts.kind === 'seed');
    const remedy = disabled
      ? `Enable its seed, which is disabled at ${disabled.config.placeOf('enabled')}, or add`
      : 'Add';
    throw fault(
      `No table is ${subject}, which is declared at ${entry.place}`,
      `${remedy} its database under "sources" in freshet.yaml.`,
    );
  }

  get graph(): Value {
    this.#graph ??= toValue({
      nodes: new Map(this.#nodes.filter((node) => node.isEnabled).map((node) => [node.id, node.toDict()])),
      sources: new Map(
        this.sources.all.map(({ package: home, sourceName, entry, written }) => {
          const id = `source.${home.name}.${sourceName}.${entry.name}`;
          const names = { name: entry.name, source_name: sourceName, schema: written.schema, identifier: written.name };
          return [
            id,
            {
              ...names,
              unique_id: id,
              resource_type: 'source',
              package_name: home.name,
              meta: entry.at('meta').raw ?? {},
            },
          ];
        }),
      ),
    });
    return this.#graph;
  }
}
