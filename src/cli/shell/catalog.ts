import type { Row } from '../../index.ts';
import { quoteName } from '../../sql/quote.ts';
import { FreshetError } from '../../support/errors.ts';
import type { ProjectOptions } from '../command.ts';
import { type Grid, numberColumns, textColumns } from '../output/grid.ts';
import { withWarehouse } from '../with-warehouse.ts';

const KEYWORDS =
  `all and as asc between by case cast coalesce count cross describe desc distinct else end except exclude
  exists explain false filter from full group having ilike in inner intersect interval is join left like limit not null
  offset on or order over partition pivot qualify right select summarize then true union unnest using when where window
  with`.split(/\s+/);

const COLUMNS_SQL = `select table_schema, table_name, column_name, data_type from information_schema.columns
  where not starts_with(table_schema, '_freshet') order by table_schema, table_name, ordinal_position`;

/** By the name that a query gives each relation, its columns and their types. */
export type Catalog = ReadonlyMap<string, readonly { readonly column: string; readonly type: string }[]>;

function asWritten(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && !KEYWORDS.includes(name.toLowerCase()) ? name : quoteName(name);
}

export async function readCatalog(options: ProjectOptions): Promise<Catalog> {
  const { rows } = await withWarehouse(options, (warehouse) => warehouse.query(COLUMNS_SQL));
  const catalog = new Map<string, { column: string; type: string }[]>();
  for (const { table_schema: schema, table_name: table, column_name: column, data_type: type } of rows) {
    const name = (schema === 'main' ? [table] : [schema, table]).map((part) => asWritten(String(part))).join('.');
    catalog.set(name, [...(catalog.get(name) ?? []), { column: String(column), type: String(type) }]);
  }
  return catalog;
}

export async function listRelations(options: ProjectOptions): Promise<Grid> {
  const { tables, models } = await withWarehouse(options, (warehouse) => warehouse.status());
  const listed = (kind: string, { name, state, rows }: (typeof models | typeof tables)[number]): Row => ({
    name,
    kind: rows === null ? 'view' : kind,
    state,
    ...(rows !== null && { rows }),
  });
  return {
    columns: [...textColumns('name', 'kind', 'state'), ...numberColumns('rows')],
    rows: [...tables.map((it) => listed('table', it)), ...models.map((it) => listed('model', it))],
  };
}

export async function describeRelation(name: string, options: ProjectOptions): Promise<Grid> {
  if (!/^("[^"]+"|[^\s"();])+$/.test(name))
    throw new FreshetError(`${name} is not the name of a relation.`, { hint: '\\d lists them.' });
  const { columns } = await withWarehouse(options, (warehouse) => warehouse.query(`from ${name} limit 0`));
  return { columns: textColumns('column', 'type'), rows: columns.map(({ name: column, type }) => ({ column, type })) };
}

/**
 * What the word at the end of `line` may become, and that word. `statement` is all of it that has been typed: the
 * relations that it names supply the columns.
 */
export function complete(line: string, statement: string, catalog: Catalog): [string[], string] {
  const [word = ''] = /[\p{L}\p{N}_."]*$/u.exec(line) ?? [];
  const relations = [...catalog.keys()];
  const matching = (names: readonly string[]): string[] =>
    [...new Set(names)].filter((name) => name.toLowerCase().startsWith(word.toLowerCase())).sort();
  if (/(^\\d|\b(from|join|describe|summarize))\s+$/i.test(line.slice(0, line.length - word.length)))
    return [matching(relations), word];
  const named = relations.filter((name) => statement.toLowerCase().includes(name.toLowerCase()));
  const alias = word.slice(0, word.lastIndexOf('.') + 1);
  const columns = (named.length > 0 ? named : relations)
    .flatMap((name) => catalog.get(name) ?? [])
    .map(({ column }) => alias + asWritten(column));
  const keywords = /^[A-Z]+$/.test(word) ? KEYWORDS.map((keyword) => keyword.toUpperCase()) : KEYWORDS;
  return [matching([...columns, ...relations, ...keywords]), word];
}
