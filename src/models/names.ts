import { type Relation, relationLabel } from '../sql/table.ts';
import { searchPathOf } from '../store/engine.ts';
import { FreshetError } from '../support/errors.ts';

export type Named = Pick<Relation, 'schema' | 'name'>;

/** Lets a bare name find a model first, and else a source's table. */
export function searchPathSql(relations: readonly Named[]): string {
  return searchPathOf(relations.map(({ schema }) => schema).sort());
}

/** What a table's path in SQL refers to. As in DuckDB, case does not matter. */
export function resolveName<T extends Named>(path: readonly string[], relations: readonly T[]): T | undefined {
  const [name, schema] = path.map((part) => part.toLowerCase()).reverse();
  const matches = relations.filter(
    (it) => it.name.toLowerCase() === name && (!schema || it.schema.toLowerCase() === schema),
  );
  const model = matches.find((it) => it.schema === 'main');
  if (model || matches.length <= 1) return model ?? matches[0];
  throw new FreshetError(`"${name}" could be ${matches.map(relationLabel).join(' or ')}.`, {
    hint: 'Write its schema too.',
  });
}
