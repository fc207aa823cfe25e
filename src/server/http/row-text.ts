// A result's rows as JSON or CSV, written from DuckDB's own memory. To make a JavaScript value of each cell takes ten times
// as long, and SQL that writes a wide row takes longer to plan than the query does.

import type { Chunk } from '../../runtime/serving/contract.ts';
import { isValid } from '../../store/slab.ts';
import { textCells } from '../../store/text-cells.ts';

/** Between two pieces, ticks get the thread. */
const pieceBytes = 2 ** 17;
/** No number, time or UUID takes more. */
const shortBytes = 64;

/** Bytes that are gathered until they are taken. */
export class Page {
  bytes: Buffer = Buffer.allocUnsafe(4096);
  end = 0;

  /** Makes room for so many, and for a short value after them. */
  reserve(length: number): void {
    const needed = this.end + length + shortBytes;
    if (needed <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(needed + Math.min(needed, pieceBytes * 8));
    this.bytes.copy(larger, 0, 0, this.end);
    this.bytes = larger;
  }

  add(short: Uint8Array): void {
    this.reserve(short.length);
    const { bytes, end } = this;
    for (let at = 0; at < short.length; at++) bytes[end + at] = short[at] as number;
    this.end += short.length;
  }

  addText(text: string): void {
    this.reserve(Buffer.byteLength(text));
    this.end += this.bytes.write(text, this.end);
  }

  take(): Buffer {
    const taken = Buffer.from(this.bytes.subarray(0, this.end));
    this.end = 0;
    return taken;
  }
}

/** Writes a value that is not NULL. The page has room for a short one. */
export type CellWriter = (row: number, page: Page) => void;

export interface TextRules {
  /** Stands on both sides of a text that is copied as it is. */
  readonly quote: Uint8Array;
  /** By byte: 1 if a text that has it cannot be. */
  readonly isSpecial: Uint8Array;
  /** Writes any other text, and an empty one. */
  escape(text: string): string;
}

export function specialBytes(pattern: RegExp): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));
}

export function textWriter(chunk: Chunk, column: number, rules: TextRules): CellWriter {
  const { data, starts, lengths } = textCells(chunk, column);
  const { quote, isSpecial } = rules;
  return (row, page) => {
    const [from, length, start] = [starts[row] as number, lengths[row] as number, page.end];
    page.add(quote);
    page.reserve(length);
    const { bytes, end } = page;
    let found = length === 0 ? 1 : 0;
    for (let at = 0; at < length; at++) {
      const byte = data[from + at] as number;
      bytes[end + at] = byte;
      found |= isSpecial[byte] as number;
    }
    page.end = found ? start : end + length;
    if (found) page.addText(rules.escape(data.toString('utf8', from, from + length)));
    else page.add(quote);
  };
}

export interface RowFormat {
  /** What comes before each column's value. */
  readonly starts: readonly Uint8Array[];
  readonly end: Uint8Array;
  readonly nullText: Uint8Array;
  writerFor(chunk: Chunk, column: number): CellWriter;
}

/** The first `count` rows of a chunk, in pieces of whole rows. */
export function* rowPieces(format: RowFormat, chunk: Chunk, count: number, page: Page): Generator<Buffer> {
  const columns = format.starts.map((start, at) => ({
    start,
    validity: chunk.validity(at),
    write: format.writerFor(chunk, at),
  }));
  const writeRow = (row: number): void => {
    for (const { start, validity, write } of columns) {
      page.add(start);
      if (isValid(validity, row)) write(row, page);
      else page.add(format.nullText);
    }
    page.add(format.end);
  };
  for (let row = 0; row < Math.min(count, chunk.rowCount); row++) {
    writeRow(row);
    if (page.end >= pieceBytes) yield page.take();
  }
  if (page.end > 0) yield page.take();
}
