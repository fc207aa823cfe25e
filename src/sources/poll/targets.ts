import type { SourceSettings } from '../../project/sources/common.ts';
import type { PollSettings, PollTableOptions } from '../../project/sources/poll.ts';
import type { Problem } from '../../support/errors.ts';
import type { Database } from '../database.ts';
import { type Placement, placeTables } from '../placement.ts';
import { optionsFor, type Selector, selectorOf, unmatchedPatterns, warehouseSchema } from '../selection.ts';
import type { ListedTable } from '../source.ts';

/** A table, view or query that the settings choose. */
export interface Target extends Placement<PollTableOptions> {
  readonly relation: { readonly schema: string; readonly name: string } | { readonly query: string };
  readonly estimatedRows?: number;
  readonly problem?: Problem;
}

export function labelOf({ schema, name }: Pick<Target, 'schema' | 'name'>): string {
  return `${schema}.${name}`;
}

/** With `queries`, no table is chosen unless `tables` names it. */
export function pollSelectorOf(
  { tables, exclude, queries }: Omit<SourceSettings, 'options'> & Pick<PollSettings, 'queries'>,
  { dialect, defaultSchema }: Pick<Database, 'dialect' | 'defaultSchema'>,
): Selector {
  return selectorOf({ tables: tables ?? (queries && []), exclude }, dialect === 'mysql' ? defaultSchema : undefined);
}

export async function findTargets(database: Database, settings: PollSettings, source: string): Promise<Target[]> {
  const { defaultSchema } = database;
  const selects = pollSelectorOf(settings, database);
  const listed = (await database.list()).filter(
    ({ schema, name, problem }) => selects(schema, name) && (!problem || settings.tables),
  );
  // A name with no wildcard that is no table may be a view. If it is nothing, it is paused and says so.
  const named = unmatchedPatterns(settings.tables, listed).flatMap((pattern): ListedTable | [] => {
    const [, schema = defaultSchema, name = ''] = /^(?:([^.]+)\.)?(.+)$/s.exec(pattern) ?? [];
    return pattern.includes('*') || !selects(schema, name) ? [] : { schema, name, rows: undefined, bytes: undefined };
  });
  const tables = placeTables(source, settings, [...listed, ...named], defaultSchema).map(
    ([{ schema, name, rows, problem }, placement]): Target => ({
      ...placement,
      relation: { schema, name },
      estimatedRows: rows,
      problem,
    }),
  );
  const queries = Object.entries(settings.queries ?? {}).map(([name, query]): Target => {
    return {
      schema: warehouseSchema(source, 'public'),
      name,
      relation: { query },
      options: optionsFor(settings, 'public', name),
    };
  });
  return [...tables, ...queries];
}
