// The values are those of store/values.ts, which also writes the rare ones.

import type { Chunk, Field } from '../../runtime/serving/contract.ts';
import * as text from '../cell-text.ts';
import { type CellWriter, type RowFormat, specialBytes, type TextRules, textWriter } from './row-text.ts';

/** Writes a short value at `at`, and returns where it ends, or `declined`. */
type Printer = (row: number, out: Buffer, at: number) => number;

const declined = -1;
const quote = '"'.charCodeAt(0);
const [yes, no] = [Buffer.from('true'), Buffer.from('false')];
const texts: TextRules = {
  quote: Buffer.of(quote),
  isSpecial: specialBytes(/[^ -\xff]|["\\]/),
  escape: JSON.stringify,
};
const integerWidths: Readonly<Record<string, number>> = { TINYINT: 1, SMALLINT: 2, INTEGER: 4, BIGINT: 8, HUGEINT: 16 };

function quoted(out: Buffer, start: number, end: number): number {
  out[start] = out[end] = quote;
  return end + 1;
}

function integers(chunk: Chunk, column: number, width: number, isSigned: boolean): Printer {
  const read = chunk.integers(column, width, isSigned);
  return (row, out, at) => {
    const value = read(row);
    const isSafe = typeof value === 'number' || Number.isSafeInteger(Number(value));
    return isSafe ? text.decimal(out, at, value, 0) : quoted(out, at, text.decimal(out, at + 1, value, 0));
  };
}

function decimals(chunk: Chunk, column: number, digits: number, scale: number): Printer {
  const read = chunk.integers(column, digits <= 4 ? 2 : digits <= 9 ? 4 : digits <= 18 ? 8 : 16);
  return (row, out, at) => quoted(out, at, text.decimal(out, at + 1, read(row), scale));
}

function floats(chunk: Chunk, column: number, width: number): Printer {
  const values = chunk.view(column, width);
  return (row, out, at) => {
    const value = width === 8 ? values.getFloat64(row * 8, true) : values.getFloat32(row * 4, true);
    return Number.isFinite(value) ? text.float(out, at, value) : declined;
  };
}

function dates(chunk: Chunk, column: number): Printer {
  const read = chunk.integers(column, 4);
  return (row, out, at) => {
    const days = Number(read(row));
    return days < text.firstDay ? declined : quoted(out, at, text.date(out, at + 1, days));
  };
}

function timestamps(chunk: Chunk, column: number, offset: number | undefined): Printer {
  const read = chunk.integers(column, 8);
  return (row, out, at) => {
    const micros = read(row);
    return micros < text.firstDay * 86_400e6 ? declined : quoted(out, at, text.timestamp(out, at + 1, micros, offset));
  };
}

function uuids(chunk: Chunk, column: number): Printer {
  const values = chunk.fixed(column, 16);
  return (row, out, at) => quoted(out, at, text.uuid(out, at + 1, values, row * 16));
}

function printerFor(chunk: Chunk, column: number, type: string): Printer | undefined {
  const width = integerWidths[type.replace(/^U/, '')];
  if (width) return integers(chunk, column, width, !type.startsWith('U'));
  const [, digits, scale] = /^DECIMAL\((\d+),(\d+)\)$/.exec(type) ?? [];
  if (digits) return decimals(chunk, column, Number(digits), Number(scale));
  if (type === 'FLOAT' || type === 'DOUBLE') return floats(chunk, column, type === 'FLOAT' ? 4 : 8);
  if (type === 'DATE') return dates(chunk, column);
  if (type === 'TIMESTAMP') return timestamps(chunk, column, undefined);
  if (type === 'TIMESTAMP WITH TIME ZONE') return timestamps(chunk, column, 0);
  return type === 'UUID' ? uuids(chunk, column) : undefined;
}

function writerFor(chunk: Chunk, column: number, type: string): CellWriter {
  if (type === 'VARCHAR' || type === 'JSON') return textWriter(chunk, column, texts);
  if (type === 'BOOLEAN') {
    const values = chunk.fixed(column, 1);
    return (row, page) => page.add(values[row] ? yes : no);
  }
  const print = printerFor(chunk, column, type);
  return (row, page) => {
    const end = print ? print(row, page.bytes, page.end) : declined;
    if (end === declined) page.addText(JSON.stringify(chunk.value(column, row)));
    else page.end = end;
  };
}

/** Each row is an object with a comma before it. */
export function jsonFormat(columns: readonly Field[]): RowFormat {
  return {
    starts: columns.map(({ name }, at) => Buffer.from(`${at === 0 ? ',{' : ','}${JSON.stringify(name)}:`)),
    end: Buffer.from('}'),
    nullText: Buffer.from('null'),
    writerFor: (chunk, column) => writerFor(chunk, column, columns[column]?.type ?? ''),
  };
}
