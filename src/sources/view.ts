import type { Position, SnapshotWriter, SourceTable } from './source.ts';

/** A table as the source's own SQL names it. */
export interface NativeTable {
  /** A FROM item with exactly the table's rows. */
  readonly from: string;
  /** One for each of the table's columns, in order. That of a masked column is absent. */
  readonly columns: readonly (NativeColumn | undefined)[];
  /** Runs a SELECT of this table, with the settings under which `copy` prints values, and returns its rows as text. */
  readonly query: (sql: string) => Promise<(string | null)[][]>;
  /** The same, and at the same time as that. Given where a scan of the table would gain by a second core. */
  readonly queryBeside?: NativeTable['query'];
}

export interface NativeColumn {
  /** The quoted name. */
  readonly sql: string;
  /** In PostgreSQL the `typname` under any domain, such as int4 or _text. In MySQL the COLUMN_TYPE, such as int unsigned. */
  readonly type: string;
  /** In MySQL, that of a text. */
  readonly charset?: string;
}

/** A source's database as it was at one point in its log. It does one thing at a time, and changes nothing. */
export interface SourceView {
  readonly dialect: 'postgres' | 'mysql';
  /** Where a position that `follow` committed lies: below 0 before this point, 0 at it, and above 0 past it. */
  locate(position: Position): number;
  /**
   * Writes a table's rows, as `snapshot` would; with `where`, a condition in the source's SQL, only those that meet it.
   * Throws `TablesChanged` if the table was not then as described.
   */
  copy(table: SourceTable, into: Pick<SnapshotWriter, 'table' | 'room'>, where?: string): Promise<void>;
  /** Throws `TablesChanged` likewise. */
  native(table: SourceTable): Promise<NativeTable>;
  /** Never throws. Interrupts whatever is running. */
  close(): Promise<void>;
}
