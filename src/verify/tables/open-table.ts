import type { Selection } from '../../sources/database.ts';
import { openDatabase } from '../../sources/open-database.ts';
import type { SourceColumn, TableWriter } from '../../sources/source.ts';
import { quoteName } from '../../sql/quote.ts';
import { FreshetError, present } from '../../support/errors.ts';
import type { Queryable, Rows, TableReference } from './reference.ts';
import { asTexts, type Side, type SideColumn } from './side.ts';
import { spellings } from './spellings/index.ts';

export type OpenColumn = SideColumn & Pick<SourceColumn, 'name' | 'decode'>;

/** A table that a caller of the library has named, ready to be read. */
export interface OpenTable extends Pick<Side, 'spelling' | 'from' | 'query'> {
  readonly columns: readonly OpenColumn[];
  readonly key: readonly string[];
  /** What the reader of the result should know. */
  readonly notices: readonly string[];
  read(columns: readonly OpenColumn[], where: string, into: TableWriter, room: () => Promise<void>): Promise<unknown>;
  close(): Promise<void>;
}

/** A warehouse answers each query whole, so many rows are read in pages, each of which costs a scan. */
const rowsInPage = 100_000;
const mostPages = 64;

function pathOf(table: string | readonly string[]): readonly string[] {
  return typeof table === 'string' ? table.split(/\.(.*)/s, 2) : table;
}

async function openInDatabase(url: string, rows: Rows, place: string, signal?: AbortSignal): Promise<OpenTable> {
  const database = await openDatabase({ url, place }, signal);
  let selection: Selection;
  try {
    await database.begin();
    if ('table' in rows) {
      const [name = '', schema = database.defaultSchema] = pathOf(rows.table).toReversed();
      selection = await database.describeTable(schema, name);
    } else selection = await database.describeQuery(rows.query);
  } catch (error) {
    await database.close();
    throw error;
  }
  const byName = new Map(selection.columns.map((column) => [column.name, column]));
  return {
    spelling: spellings[database.dialect],
    from: selection.from,
    columns: selection.columns.map(({ native, ...column }) => ({ ...column, sql: native.sql, native: native.type })),
    key: selection.key,
    notices: [],
    query: (sql) => database.query(sql),
    read(chosen, where, into, room): Promise<number> {
      const columns = chosen.map(({ name }) => present(byName.get(name), 'a column'));
      return database.read({ ...selection, columns }, `where ${where}`, into, room);
    },
    close: () => database.close(),
  };
}

async function openInWarehouse(warehouse: Queryable, rows: Rows, signal?: AbortSignal): Promise<OpenTable> {
  const named = 'table' in rows ? quoteName(...pathOf(rows.table)) : `(${rows.query.replace(/[\s;]+$/, '')}\n)`;
  const described = await warehouse.query(`from ${named} limit 0`);
  const columns = described.columns.map(({ name, type }, index) => ({ name, type, sql: `c${index}` }));
  const from = `${named} as compared(${columns.map(({ sql }) => sql).join(', ')})`;
  const query = async (sql: string): Promise<(string | null)[][]> => {
    signal?.throwIfAborted();
    const result = await warehouse.query(sql);
    return asTexts(result.rows.map((row) => result.columns.map(({ name }) => row[name] ?? null)));
  };
  return {
    spelling: spellings.duckdb,
    from,
    columns,
    key: [],
    notices: described.notices,
    query,
    async read(chosen, where, into, room): Promise<void> {
      const [[count] = []] = await query(`select count(*) from ${from} where ${where}`);
      const pages = Math.min(mostPages, Math.ceil(Number(count) / rowsInPage));
      const list = chosen.map(({ sql }) => `${sql}::varchar as text_${sql}`).join(', ');
      const hash = `hash(${chosen.map(({ sql }) => sql).join(', ')})`;
      for (let page = 0; page < pages; page++) {
        for (const row of await query(`select ${list} from ${from} where ${where} and ${hash} % ${pages} = ${page}`)) {
          into.upsert(true);
          for (const [index, text] of row.entries()) if (text !== null) into.setText(index, text);
        }
        await room();
      }
    },
    close: () => Promise.resolve(),
  };
}

/** `place` names the table in errors. */
export async function openTable(reference: TableReference, place: string, signal?: AbortSignal): Promise<OpenTable> {
  const given = Object.fromEntries(Object.entries(reference ?? {}).filter(([, value]) => value)) as TableReference;
  if ('url' in given === 'warehouse' in given || 'table' in given === 'query' in given) {
    throw new FreshetError('A table to compare needs either a url or a warehouse, and either a table or a query.', {
      place,
      hint: "Write it as { url: 'postgres://USER@HOST/DATABASE', table: 'orders' } or { warehouse, table: 'shop.orders' }.",
    });
  }
  return 'url' in given
    ? openInDatabase(given.url, given, place, signal)
    : openInWarehouse(given.warehouse, given, signal);
}
