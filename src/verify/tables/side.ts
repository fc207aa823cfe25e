import type { Value } from '../../store/values.ts';
import type { HashFunction, Spelling } from './spellings/spelling.ts';

/** A column as one side has it. */
export interface SideColumn {
  /** In that side's own SQL. */
  readonly sql: string;
  /** The DuckDB type that holds its values. */
  readonly type: string;
  /** As in `NativeColumn`. DuckDB has none. */
  readonly native?: string;
  readonly charset?: string;
}

/** One of the two tables of a comparison. */
export interface Side {
  readonly spelling: Spelling;
  /** A FROM item. */
  readonly from: string;
  /** One for each compared column. One that is absent can be fetched, but not read by the side's SQL. */
  readonly columns: readonly (SideColumn | undefined)[];
  query(sql: string): Promise<(string | null)[][]>;
  /** As in `NativeTable`. */
  readonly queryBeside?: Side['query'];
  /**
   * Gives a FROM item of the comparison's session, with columns c0, c1... in their compared types: the rows that meet
   * `where`, or all of them. A value that does not fit its type is NULL there; its row's `misfits`, which is otherwise
   * NULL, is then a list with the value's text at its column's place. It may keep them in a temp table named `table`.
   */
  fetch(table: string, where: string | undefined): Promise<string>;
}

export interface ComparedColumn {
  readonly name: string;
  /** The DuckDB type in which both sides' values are compared. */
  readonly type: string;
}

export type Pair<T> = readonly [expected: T, actual: T];

/** Two tables to compare. */
export interface Tables {
  readonly sides: Pair<Side>;
  readonly columns: readonly ComparedColumn[];
  /** Indexes of columns. With none, whole rows are counted. */
  readonly key: readonly number[];
  /** One that both sides have. */
  readonly hashFunction: HashFunction;
  /** About how many rows each has, if that is known. */
  readonly rows?: number;
}

export function mapPair<From, To>(pair: Pair<From>, map: (item: From, at: 0 | 1) => To): Pair<To> {
  return [map(pair[0], 0), map(pair[1], 1)];
}

/** Runs both at once. It waits for both even if one fails, so that no connection is left busy. */
export async function onBoth<From, To>(
  pair: Pair<From>,
  work: (item: From, at: 0 | 1) => Promise<To>,
): Promise<Pair<To>> {
  const started = mapPair(pair, work);
  await Promise.allSettled(started);
  return Promise.all(started);
}

/** DuckDB's answer to a query for counts, sums or texts, as a database would give it. */
export function asTexts(rows: readonly (readonly Value[])[]): (string | null)[][] {
  return rows.map((row) => row.map((value) => (value === null ? null : String(value))));
}

/** What has passed between Freshet and a database. */
export interface Traffic {
  bytes: number;
}

/** Counts the statements and their answers as traffic. */
export function metered(query: Side['query'], traffic: Traffic): Side['query'] {
  return async (sql) => {
    const rows = await query(sql);
    traffic.bytes += rows.flat().reduce((sum, text) => sum + Buffer.byteLength(text ?? ''), Buffer.byteLength(sql));
    return rows;
  };
}
