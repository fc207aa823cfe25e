// A call into DuckDB for each value would cost more than all the rest of decoding. So text is written straight in the
// layout of the C API's duckdb_string_t, and a column is copied in with one call. A cell is a length, and then either
// 12 bytes of text, or its first 4 bytes and an address. A column's long values lie together, and go in as one value;
// until DuckDB has said where it put that, their cells hold offsets.

import duckdb from '@duckdb/node-bindings';

export const cellBytes = 16;
const cellWords = cellBytes / 4;
export const inlineBytes = 12;
/** Up to this, a loop is quicker than a call. */
const loopedBytes = 48;
const loopedCharacters = 64;

/** Whether a row is not NULL. With no bits, none is NULL. */
export function isValid(validity: Uint8Array | null | undefined, row: number): boolean {
  return !validity || ((validity[row >> 3] as number) & (1 << (row & 7))) !== 0;
}

function copyBytes(from: Uint8Array, start: number, end: number, to: Uint8Array, at: number): void {
  if (end - start > loopedBytes) to.set(new Uint8Array(from.buffer, from.byteOffset + start, end - start), at);
  else for (let index = start, target = at; index < end; index++) to[target++] = from[index] as number;
}

/** Returns whether the text was all ASCII. If not, what it wrote is of no use. */
function copyAscii(text: string, to: Uint8Array, at: number): boolean {
  let allBits = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    allBits |= code;
    to[at + index] = code;
  }
  return allBits < 0x80;
}

/** A column's long values. A zero follows each, so that the whole is valid UTF-8 only if each is. */
class Heap {
  bytes: Buffer;
  length = 0;
  /** A string that comes again at once is stored once. */
  lastText = '';
  lastStart = 0;
  lastEnd = 0;

  constructor(size: number) {
    this.bytes = Buffer.allocUnsafe(size);
  }

  /** Returns where the value is to start. */
  claim(size: number): number {
    const start = this.length;
    this.length += size + 1;
    if (this.length > this.bytes.length) {
      const earlier = this.bytes;
      this.bytes = Buffer.allocUnsafe(this.length + start);
      earlier.copy(this.bytes, 0, 0, start);
    }
    this.bytes[start + size] = 0;
    return start;
  }

  add(text: string): void {
    const start = this.length;
    const isShort = text.length <= loopedCharacters;
    if (isShort) this.claim(text.length);
    if (!isShort || !copyAscii(text, this.bytes, start)) {
      this.length = start;
      this.claim(Buffer.byteLength(text));
      this.bytes.write(text, start);
    }
    this.lastText = text;
    this.lastStart = start;
    this.lastEnd = this.length - 1;
  }
}

const mostForeseenBytes = 2 ** 22;
let addressed = new Uint32Array(0);

/** Up to one chunk of a grid's rows, column by column. Setters write to the last row. */
export class Slab {
  readonly capacity: number;
  rows = 0;
  readonly #numbers: Float64Array<ArrayBuffer>;
  readonly #cells: Uint8Array<ArrayBuffer>;
  readonly #words: Uint32Array<ArrayBuffer>;
  /** A bit for each cell that is not NULL. */
  readonly #validity: Uint8Array<ArrayBuffer>;
  readonly #heaps: (Heap | undefined)[];
  readonly #before: Slab | undefined;

  constructor(capacity: number, numberColumns: number, textColumns: number, before: Slab | undefined) {
    this.capacity = capacity;
    this.#numbers = new Float64Array(capacity * numberColumns);
    this.#cells = new Uint8Array(capacity * textColumns * cellBytes);
    this.#words = new Uint32Array(this.#cells.buffer);
    this.#validity = new Uint8Array((capacity * textColumns) / 8);
    this.#heaps = Array(textColumns).fill(undefined);
    this.#before = before;
  }

  setNumber(column: number, value: number): void {
    this.#numbers[column * this.capacity + this.rows - 1] = value;
  }

  number(column: number, row: number): number {
    return this.#numbers[column * this.capacity + row] as number;
  }

  #claim(column: number): number {
    const cell = column * this.capacity + this.rows - 1;
    this.#validity[cell >> 3] = (this.#validity[cell >> 3] as number) | (1 << (cell & 7));
    return cell;
  }

  /** It will likely take a little more or less than the last slab's. */
  #addHeap(column: number): Heap {
    const before = this.#before;
    const foreseen = before ? ((before.#heaps[column]?.length ?? 0) * this.capacity * 1.1) / before.capacity : 0;
    const heap = new Heap(Math.min(Math.ceil(foreseen), mostForeseenBytes));
    this.#heaps[column] = heap;
    return heap;
  }

  #setInline(cell: number, bytes: Buffer, start: number, end: number): void {
    const cells = this.#cells;
    let target = cell * cellBytes;
    cells[target] = end - start;
    target += 4;
    for (let index = start; index < end; index++) cells[target++] = bytes[index] as number;
  }

  #setInHeap(cell: number, { bytes }: Heap, start: number, end: number): void {
    this.#setInline(cell, bytes, start, start + 4);
    this.#words[cell * cellWords] = end - start;
    this.#words[cell * cellWords + 2] = start;
  }

  /** Returns whether the text was short, and all ASCII. */
  #setShort(cell: number, text: string): boolean {
    if (text.length > inlineBytes) return false;
    this.#cells[cell * cellBytes] = text.length;
    return copyAscii(text, this.#cells, cell * cellBytes + 4);
  }

  setText(column: number, text: string): void {
    const cell = this.#claim(column);
    if (this.#setShort(cell, text)) return;
    const heap = this.#heaps[column] ?? this.#addHeap(column);
    if (text !== heap.lastText) heap.add(text);
    if (heap.lastEnd - heap.lastStart > inlineBytes) this.#setInHeap(cell, heap, heap.lastStart, heap.lastEnd);
    else this.#setInline(cell, heap.bytes, heap.lastStart, heap.lastEnd);
  }

  setBytes(column: number, bytes: Buffer, start: number, end: number): void {
    const cell = this.#claim(column);
    if (end - start <= inlineBytes) {
      this.#setInline(cell, bytes, start, end);
      return;
    }
    const heap = this.#heaps[column] ?? this.#addHeap(column);
    const at = heap.claim(end - start);
    copyBytes(bytes, start, end, heap.bytes, at);
    this.#setInHeap(cell, heap, at, at + end - start);
  }

  get longValueBytes(): number {
    return this.#heaps.reduce((sum, heap) => sum + (heap?.length ?? 0), 0);
  }

  /** In bytes. */
  lengthOf(column: number, row: number): number {
    return this.#words[(column * this.capacity + row) * cellWords] as number;
  }

  #isNull(cell: number): boolean {
    return !isValid(this.#validity, cell);
  }

  /** Whether a text cell is sure to equal the one above it. */
  repeats(column: number, row: number): boolean {
    const cell = column * this.capacity + row;
    if (row === 0 || this.#isNull(cell) !== this.#isNull(cell - 1)) return false;
    const words = this.#words;
    for (let at = cell * cellWords; at < (cell + 1) * cellWords; at++)
      if (words[at] !== words[at - cellWords]) return false;
    return true;
  }

  /** Copies out a text cell's bytes, and returns where they end. */
  copyText(column: number, row: number, to: Buffer, at: number): number {
    const cell = column * this.capacity + row;
    const length = this.lengthOf(column, row);
    const isInline = length <= inlineBytes;
    const start = isInline ? cell * cellBytes + 4 : (this.#words[cell * cellWords + 2] as number);
    copyBytes(isInline ? this.#cells : (this.#heaps[column] as Heap).bytes, start, start + length, to, at);
    return at + length;
  }

  #bytesOf(column: number, row: number): Buffer {
    const bytes = Buffer.allocUnsafe(this.lengthOf(column, row));
    this.copyText(column, row, bytes, 0);
    return bytes;
  }

  bytes(column: number, row: number): Buffer | undefined {
    return this.#isNull(column * this.capacity + row) ? undefined : this.#bytesOf(column, row);
  }

  text(column: number, row: number): string | undefined {
    return this.bytes(column, row)?.toString();
  }

  /** The chunk is empty, and has the grid's types. */
  fill(chunk: duckdb.DataChunk): void {
    const { capacity, rows } = this;
    const numberColumns = this.#numbers.length / capacity;
    duckdb.data_chunk_set_size(chunk, rows);
    for (let column = 0; column < numberColumns; column++) {
      const vector = duckdb.data_chunk_get_vector(chunk, column);
      duckdb.copy_data_to_vector(vector, 0, this.#numbers.buffer, column * capacity * 8, rows * 8);
    }
    for (let column = 0; column < this.#heaps.length; column++)
      this.#fillText(duckdb.data_chunk_get_vector(chunk, numberColumns + column), column);
  }

  #fillText(vector: duckdb.Vector, column: number): void {
    const { capacity, rows } = this;
    const heap = this.#heaps[column];
    duckdb.vector_ensure_validity_writable(vector);
    const address = heap && handOver(heap, vector);
    duckdb.copy_data_to_vector_validity(vector, 0, this.#validity.buffer, (column * capacity) / 8, capacity / 8);
    const words = this.#words.subarray(column * capacity * cellWords, (column * capacity + rows) * cellWords);
    const { buffer, byteOffset } = address ? withAddresses(words, address) : words;
    duckdb.copy_data_to_vector(vector, 0, buffer, byteOffset, rows * cellBytes);
    if (!heap || address) return;
    for (let row = 0; row < rows; row++)
      if (this.lengthOf(column, row) > inlineBytes)
        duckdb.vector_assign_string_element_len(vector, row, this.#bytesOf(column, row));
  }
}

/** Returns the two halves of the address of the vector's own copy, unless DuckDB refused it as not being UTF-8. */
function handOver({ bytes, length }: Heap, vector: duckdb.Vector): readonly [number, number] | undefined {
  if (length <= inlineBytes) return undefined;
  duckdb.copy_data_to_vector(vector, 0, new ArrayBuffer(cellBytes), 0, cellBytes);
  duckdb.vector_assign_string_element_len(vector, 0, bytes.subarray(0, length));
  const { buffer, byteOffset } = duckdb.vector_get_data(vector, cellBytes);
  const [taken, , low = 0, high = 0] = new Uint32Array(buffer, byteOffset, cellWords);
  return taken === length ? [low, high] : undefined;
}

/** The result holds until the next call. */
function withAddresses(words: Uint32Array, [low, high]: readonly [number, number]): Uint32Array<ArrayBuffer> {
  if (addressed.length < words.length) addressed = new Uint32Array(words.length);
  const cells = addressed;
  cells.set(words);
  for (let at = 0; at < words.length; at += cellWords) {
    if ((cells[at] as number) <= inlineBytes) continue;
    const sum = low + (cells[at + 2] as number);
    cells[at + 2] = sum;
    cells[at + 3] = sum < 2 ** 32 ? high : high + 1;
  }
  return cells;
}
