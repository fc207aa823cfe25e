import { SnapshotNeeded, type TableWriter } from '../source.ts';
import { type Relation, type Tuple, valueKind } from './pgoutput.ts';
import type { SurveyedTable } from './table.ts';
import { writeValue } from './values.ts';

/** Turns one table's inserts, updates and deletes into its writer's events. */
export class RowEvents {
  readonly #table: SurveyedTable;
  readonly #into: TableWriter;
  readonly #key: readonly number[];
  /** The columns that a delete must carry. */
  readonly #identifying: readonly number[];
  readonly #hasEra: readonly (boolean | undefined)[];

  constructor(table: SurveyedTable, into: TableWriter) {
    this.#table = table;
    this.#into = into;
    this.#key = table.key;
    this.#identifying = table.key.length > 0 ? table.key : table.columns.map((_, column) => column);
    this.#hasEra = table.columns.map((column) => column.hasEra);
  }

  /** The server describes a table before its first row and after any DDL, as it was when the row was written. */
  requireShape(relation: Relation): void {
    const { catalog, columns } = this.#table;
    const { identity, key, isPartitioned } = catalog.root;
    const isSame =
      relation.schema === catalog.schema &&
      relation.name === catalog.name &&
      relation.identity === identity &&
      relation.columns.length === columns.length &&
      relation.columns.every(({ name, type, modifier, isIdentity }, place) => {
        const column = columns[place];
        const hasSameRole = isPartitioned || isIdentity === (identity === 'f' || !!key?.includes(name));
        return column?.name === name && column.type === type && column.modifier === modifier && hasSameRole;
      });
    if (!isSame) throw this.#changed();
  }

  truncate(): void {
    this.#into.truncate();
  }

  delete(bytes: Buffer, oldRow: Tuple): void {
    this.#into.delete();
    for (const column of this.#identifying) {
      if (oldRow.kinds[column] === valueKind.text) this.#write(column, bytes, oldRow);
      else if (this.#key.length > 0 || oldRow.kinds[column] !== valueKind.null) throw this.#changed();
    }
  }

  insert(bytes: Buffer, oldRow: Tuple, newRow: Tuple): void {
    this.#into.upsert(true);
    this.#writeRow(bytes, oldRow, newRow);
  }

  update(bytes: Buffer, oldRow: Tuple, newRow: Tuple): void {
    if (this.#key.length === 0) {
      if (oldRow.length === 0) throw this.#changed();
      this.delete(bytes, oldRow);
      this.#into.upsert();
    } else if (oldRow.length > 0 && this.#keyChanged(bytes, oldRow, newRow)) {
      this.delete(bytes, oldRow);
      this.#into.move();
    } else {
      this.#into.upsert();
    }
    this.#writeRow(bytes, oldRow, newRow);
  }

  #keyChanged(bytes: Buffer, oldRow: Tuple, newRow: Tuple): boolean {
    for (const column of this.#key) {
      if (newRow.kinds[column] === valueKind.unchanged) continue;
      if (oldRow.kinds[column] !== valueKind.text) return true;
      const { starts, ends } = newRow;
      if (bytes.compare(bytes, oldRow.starts[column], oldRow.ends[column], starts[column], ends[column])) return true;
    }
    return false;
  }

  #writeRow(bytes: Buffer, oldRow: Tuple, newRow: Tuple): void {
    for (let column = 0; column < newRow.length; column++) {
      const kind = newRow.kinds[column];
      if (kind === valueKind.text) this.#write(column, bytes, newRow);
      else if (kind === valueKind.unchanged) this.#writeUnchanged(column, bytes, oldRow);
    }
  }

  /** A large value that an update left alone is not sent again, but the old row has it if it is part of the identity. */
  #writeUnchanged(column: number, bytes: Buffer, oldRow: Tuple): void {
    if (oldRow.length > 0 && oldRow.kinds[column] === valueKind.text) this.#write(column, bytes, oldRow);
    else if (this.#identifying.includes(column)) throw this.#changed();
    else this.#into.setUnchanged(column);
  }

  #write(column: number, bytes: Buffer, row: Tuple): void {
    writeValue(
      this.#into,
      column,
      this.#hasEra[column],
      bytes,
      row.starts[column] as number,
      row.ends[column] as number,
    );
  }

  #changed(): Error {
    return new SnapshotNeeded(`The table ${this.#table.catalog.root.sqlName} has changed`);
  }
}
