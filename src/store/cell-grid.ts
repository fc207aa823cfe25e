import { DOUBLE, type DuckDBAppender, DuckDBDataChunk, VARCHAR } from '@duckdb/node-api';
import duckdb from '@duckdb/node-bindings';

// A call into DuckDB for each value would cost more than all the rest of decoding. So short text is written straight
// in the layout of the C API's duckdb_string_t, a length and 12 bytes, and a column is copied in with one call.
const cellBytes = 16;
const inlineBytes = 12;
const mostRowsInChunk = 2048;

/** Up to one chunk of rows, column by column. */
class Slab {
  readonly capacity: number;
  readonly numbers: Float64Array<ArrayBuffer>;
  readonly cells: Uint8Array<ArrayBuffer>;
  /** A bit for each cell that is not NULL. */
  readonly validity: Uint8Array<ArrayBuffer>;
  readonly longCells: number[] = [];
  readonly longValues: (string | Uint8Array)[] = [];
  rows = 0;

  constructor(capacity: number, numberColumns: number, textColumns: number) {
    this.capacity = capacity;
    this.numbers = new Float64Array(capacity * numberColumns);
    this.cells = new Uint8Array(capacity * textColumns * cellBytes);
    this.validity = new Uint8Array((capacity * textColumns) / 8);
  }
}

/** Rows on their way into DuckDB: some DOUBLE columns, then some VARCHAR columns. Setters write to the last row. */
export class CellGrid {
  readonly #numberColumns: number;
  readonly #textColumns: number;
  readonly #slabs: Slab[] = [];
  #slab: Slab;
  #row = -1;

  constructor(numberColumns: number, textColumns: number) {
    this.#numberColumns = numberColumns;
    this.#textColumns = textColumns;
    this.#slab = this.#addSlab(64);
  }

  #addSlab(capacity: number): Slab {
    const slab = new Slab(capacity, this.#numberColumns, this.#textColumns);
    this.#slabs.push(slab);
    return slab;
  }

  /** Returns the bytes that the row takes, long values aside. */
  addRow(): number {
    if (this.#slab.rows === this.#slab.capacity)
      this.#slab = this.#addSlab(Math.min(mostRowsInChunk, this.#slab.capacity * 4));
    this.#row = this.#slab.rows++;
    return this.#numberColumns * 8 + this.#textColumns * cellBytes;
  }

  setNumber(column: number, value: number): void {
    this.#slab.numbers[column * this.#slab.capacity + this.#row] = value;
  }

  #claim(column: number): number {
    const { capacity, validity } = this.#slab;
    const cell = column * capacity + this.#row;
    validity[cell >> 3] = (validity[cell >> 3] as number) | (1 << (cell & 7));
    return cell;
  }

  #setLong(cell: number, value: string | Uint8Array): void {
    this.#slab.longCells.push(cell);
    this.#slab.longValues.push(value);
  }

  /** Returns whether the text was short, and all ASCII. */
  #setShort(cell: number, text: string): boolean {
    if (text.length > inlineBytes) return false;
    const { cells } = this.#slab;
    const start = cell * cellBytes;
    let allBits = 0;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      allBits |= code;
      cells[start + 4 + index] = code;
    }
    cells[start] = text.length;
    return allBits < 0x80;
  }

  setText(column: number, text: string): void {
    const cell = this.#claim(column);
    if (!this.#setShort(cell, text)) this.#setLong(cell, text);
  }

  setBytes(column: number, bytes: Buffer, start: number, end: number): void {
    const cell = this.#claim(column);
    if (end - start > inlineBytes) {
      this.#setLong(cell, new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start));
      return;
    }
    const { cells } = this.#slab;
    let target = cell * cellBytes;
    cells[target] = end - start;
    target += 4;
    for (let index = start; index < end; index++) cells[target++] = bytes[index] as number;
  }

  /** A text column's values, if the rows are few and each is short enough to be stored in place. */
  shortTexts(column: number): string[] | undefined {
    const { capacity, rows, cells, longCells } = this.#slab;
    if (this.#slabs.length > 1 || longCells.some((cell) => Math.floor(cell / capacity) === column)) return undefined;
    return Array.from({ length: rows }, (_, row) => {
      const start = (column * capacity + row) * cellBytes;
      return String.fromCharCode(...cells.subarray(start + 4, start + 4 + (cells[start] as number)));
    });
  }

  appendTo(appender: DuckDBAppender): void {
    const types = [...Array(this.#numberColumns).fill(DOUBLE), ...Array(this.#textColumns).fill(VARCHAR)];
    const chunk = DuckDBDataChunk.create(types);
    for (const slab of this.#slabs) {
      chunk.rowCount = slab.rows;
      this.#fill(
        types.map((_, index) => duckdb.data_chunk_get_vector(chunk.chunk, index)),
        slab,
      );
      appender.appendDataChunk(chunk);
      chunk.reset();
    }
  }

  #fill(
    vectors: readonly duckdb.Vector[],
    { capacity, rows, numbers, cells, validity, longCells, longValues }: Slab,
  ): void {
    const texts = vectors.slice(this.#numberColumns);
    for (const [index, vector] of vectors.slice(0, this.#numberColumns).entries()) {
      duckdb.copy_data_to_vector(vector, 0, numbers.buffer, index * capacity * 8, rows * 8);
    }
    for (const [index, vector] of texts.entries()) {
      duckdb.copy_data_to_vector(vector, 0, cells.buffer, index * capacity * cellBytes, rows * cellBytes);
      duckdb.vector_ensure_validity_writable(vector);
      duckdb.copy_data_to_vector_validity(vector, 0, validity.buffer, (index * capacity) / 8, capacity / 8);
    }
    for (let index = 0; index < longCells.length; index++) {
      const cell = longCells[index] as number;
      const value = longValues[index] as string | Uint8Array;
      const vector = texts[Math.floor(cell / capacity)] as duckdb.Vector;
      if (typeof value === 'string') duckdb.vector_assign_string_element(vector, cell % capacity, value);
      else duckdb.vector_assign_string_element_len(vector, cell % capacity, value);
    }
  }
}
