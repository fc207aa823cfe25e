import type { SourceTable, TableWriter } from '../source.ts';
import type { ColumnType } from './column-type.ts';

/** A table as its source declares it. */
export interface EventTable {
  /** Its schema at the source; `table.schema` is the one in the warehouse. */
  readonly schema: string;
  readonly table: SourceTable;
  /** One for each of the table's columns. */
  readonly types: readonly ColumnType[];
  /** Columns whose values no message may quote. Of those that are `unread`, it only matters whether they are NULL. */
  readonly hidden: ReadonlyMap<string, 'pseudonym' | 'unread'>;
}

export const UNCHANGED: unique symbol = Symbol('unchanged');

/** Text by column. A hole is NULL. */
export type Values = (string | typeof UNCHANGED | undefined)[];

/** With both rows it is an update that changed the key, or one in a table without a key. */
export interface RowChange {
  readonly table: SourceTable;
  readonly operation: 'create' | 'update' | 'delete' | 'truncate';
  readonly removed: Values | undefined;
  readonly added: Values | undefined;
}

/** What one message says, in any format. */
export type Event =
  | { readonly kind: 'begin' | 'end' | 'nothing' }
  | {
      readonly kind: 'change';
      readonly transaction: string | number | undefined;
      /** In microseconds since 1970. */
      readonly committedAt: number | undefined;
      /** The source was copying the row, not following a change. */
      readonly isCopy?: boolean;
      /** Absent if the table is not followed. */
      readonly change: RowChange | undefined;
    };

/** `previous` is the change just before this one, if no commit has come between them. */
export function writeChange(change: RowChange, previous: RowChange | undefined, writer: TableWriter): void {
  const { table, removed, added } = change;
  if (change.operation === 'truncate') writer.truncate();
  if (removed) {
    writer.delete();
    writeValues(removed, writer);
  }
  if (!added) return;
  // Debezium may send a key change as a delete and a create, whose unchanged values are the deleted row's.
  const continuesDelete = change.operation === 'create' && previous?.operation === 'delete' && previous.table === table;
  if (table.key.length > 0 && (removed || (continuesDelete && added.includes(UNCHANGED)))) writer.move();
  else writer.upsert();
  writeValues(added, writer);
}

function writeValues(values: Values, writer: TableWriter): void {
  for (let column = 0; column < values.length; column++) {
    const value = values[column];
    if (typeof value === 'string') writer.setText(column, value);
    else if (value === UNCHANGED) writer.setUnchanged(column);
  }
}
