// How each column leaves DuckDB, and becomes PostgreSQL's bytes. The common types leave as DuckDB keeps them: to make
// text of them there, and copy it twice, took twice as long. All others are written by SQL.

import { binarySql, textSql } from '../../sql/postgres/system/output.ts';
import type { Type } from '../../sql/postgres/values/types.ts';
import { type Chunk, int64At } from '../../store/chunk.ts';
import { isValid } from '../../store/slab.ts';
import { textCells } from '../../store/text-cells.ts';
import * as text from '../cell-text.ts';
import { binaryArray, binaryNumeric, type Recoding } from './binary-values.ts';

/** Numbers, which a `switch` tells apart fastest. */
const forms = {
  bytes: 0,
  recoded: 1,
  bool: 2,
  integer: 3,
  decimal: 4,
  float: 5,
  date: 6,
  timestamp: 7,
  zoned: 8,
  binaryBool: 9,
  binaryInt2: 10,
  binaryInt4: 11,
  binaryInt8: 12,
  binaryDecimal: 13,
  binaryDate: 14,
  binaryTimestamp: 15,
} as const;

export interface Carrier {
  readonly form: number;
  /** What DuckDB is to give. A time in a zone has the zone's offset beside it. */
  readonly select: readonly string[];
  /** Of DuckDB's values in bytes, or 0 for text. */
  readonly width: number;
  readonly scale?: number;
  readonly recode?: Recoding;
}

/** DuckDB's type, its width, and the forms for text and for binary. */
const natives: Readonly<Record<string, readonly [string, number, number, number]>> = {
  bool: ['integer', 4, forms.bool, forms.binaryBool],
  int2: ['integer', 4, forms.integer, forms.binaryInt2],
  int4: ['integer', 4, forms.integer, forms.binaryInt4],
  int8: ['bigint', 8, forms.decimal, forms.binaryInt8],
  float8: ['double', 8, forms.float, forms.binaryInt8],
  date: ['date', 4, forms.date, forms.binaryDate],
  timestamp: ['timestamp', 8, forms.timestamp, forms.binaryTimestamp],
  timestamptz: ['timestamptz', 8, forms.zoned, forms.binaryTimestamp],
};

/** Each value is cast, since its memory is read as that type whatever the query gave. */
export function carrierOf(column: string, type: Type, isBinary: boolean, isUtc: boolean): Carrier {
  const { name, whole, scale, spelling, element, domain } = type;
  const native = domain ? undefined : natives[name];
  if (native) {
    const [stored, width, asText, asBinary] = native;
    const offset = name === 'timestamptz' && !isBinary && !isUtc ? [`timezone(${column})::integer`] : [];
    return { form: isBinary ? asBinary : asText, select: [`${column}::${stored}`, ...offset], width };
  }
  if (name === 'numeric' && whole + scale <= 18 && !spelling)
    return {
      form: isBinary ? forms.binaryDecimal : forms.decimal,
      select: [`${column}::decimal(18, ${scale})`],
      width: 8,
      scale,
    };
  if (!isBinary || (name === 'text' && !domain))
    return { form: forms.bytes, select: [`(${textSql(column, type)})::varchar`], width: 0 };
  const recode = element
    ? binaryArray(element, domain?.isVector ? 0 : 1)
    : name === 'numeric'
      ? binaryNumeric
      : undefined;
  return { form: recode ? forms.recoded : forms.bytes, select: [binarySql(column, type)], width: 0, recode };
}

const noTexts = { data: Buffer.alloc(0), starts: new Uint32Array(0), lengths: new Uint32Array(0) };
const scratch = Buffer.alloc(32);
/** From 1970, where DuckDB counts from, to 2000, where PostgreSQL does. */
const epoch = { days: 10_957, high: Math.floor(946_684_800e6 / 2 ** 32), low: 946_684_800e6 % 2 ** 32 };

/** One column of a chunk. */
export class Cells {
  readonly isText: boolean;
  readonly #form: number;
  readonly #scale: number;
  readonly #recode: Recoding | undefined;
  readonly #validity: Uint8Array | undefined;
  readonly #bytes: Buffer;
  readonly #starts: Uint32Array;
  readonly #lengths: Uint32Array;
  readonly #values: DataView;
  readonly #zones: DataView | undefined;

  /** It takes over the memory of `earlier`, which is the same column of the chunk before. */
  constructor({ form, select, width, scale = 0, recode }: Carrier, chunk: Chunk, index: number, earlier?: Cells) {
    [this.#form, this.#scale, this.#recode, this.#validity] = [form, scale, recode, chunk.validity(index)];
    this.isText = width === 0;
    const spare = earlier && { data: earlier.#bytes, starts: earlier.#starts, lengths: earlier.#lengths };
    const { data, starts, lengths } = this.isText ? textCells(chunk, index, spare) : noTexts;
    [this.#bytes, this.#starts, this.#lengths] = [data, starts, lengths];
    this.#values = this.isText ? new DataView(data.buffer, data.byteOffset, data.length) : chunk.view(index, width);
    this.#zones = select.length > 1 ? chunk.view(index + 1, 4) : undefined;
  }

  /** No less than the values of these rows take when written. */
  maxBytes(from: number, to: number): number {
    let bytes = 0;
    for (let row = from; this.isText && row < to; row++) bytes += this.#lengths[row] as number;
    return this.#form === forms.bytes ? bytes : 3 * bytes + 48 * (to - from);
  }

  isNull(row: number): boolean {
    return !isValid(this.#validity, row);
  }

  #int64(row: number): number | bigint {
    return int64At(this.#values, row * 8);
  }

  #copy(row: number, out: Buffer, view: DataView, start: number): number {
    let from = this.#starts[row] as number;
    const to = from + (this.#lengths[row] as number);
    if (to - from > 256) return start + this.#bytes.copy(out, start, from, to);
    let at = start;
    for (; from + 4 <= to; from += 4, at += 4) view.setInt32(at, this.#values.getInt32(from, true), true);
    while (from < to) out[at++] = this.#bytes[from++] as number;
    return at;
  }

  /** Returns where the value ends. `view` is of `out`. */
  write(row: number, out: Buffer, view: DataView, at: number): number {
    const values = this.#values;
    switch (this.#form) {
      case forms.bytes:
        return this.#copy(row, out, view, at);
      case forms.integer:
        return text.decimal(out, at, values.getInt32(row * 4, true), 0);
      case forms.decimal:
        return text.decimal(out, at, this.#int64(row), this.#scale);
      case forms.bool:
        out[at] = values.getInt32(row * 4, true) ? 116 : 102;
        return at + 1;
      case forms.float:
        return text.float(out, at, values.getFloat64(row * 8, true));
      case forms.date:
        return text.date(out, at, values.getInt32(row * 4, true));
      case forms.timestamp:
        return text.timestamp(out, at, this.#int64(row), undefined);
      case forms.zoned:
        return text.timestamp(out, at, this.#int64(row), this.#zones?.getInt32(row * 4, true) ?? 0);
      default:
        return this.#writeBinary(row, out, view, at);
    }
  }

  #writeBinary(row: number, out: Buffer, view: DataView, at: number): number {
    const values = this.#values;
    switch (this.#form) {
      case forms.binaryBool:
        out[at] = values.getInt32(row * 4, true);
        return at + 1;
      case forms.binaryInt2:
        view.setInt16(at, values.getInt32(row * 4, true));
        return at + 2;
      case forms.binaryInt4:
        view.setInt32(at, values.getInt32(row * 4, true));
        return at + 4;
      case forms.binaryDate: {
        const days = values.getInt32(row * 4, true);
        view.setInt32(at, Math.abs(days) === 2 ** 31 - 1 ? days - Number(days < 0) : days - epoch.days);
        return at + 4;
      }
      case forms.binaryInt8:
        view.setInt32(at, values.getInt32(row * 8 + 4, true));
        view.setInt32(at + 4, values.getInt32(row * 8, true));
        return at + 8;
      case forms.binaryTimestamp:
        return this.#binaryTimestamp(row, view, at);
      case forms.binaryDecimal:
        return binaryNumeric(scratch, 0, text.decimal(scratch, 0, this.#int64(row), this.#scale), out, at);
      default: {
        const from = this.#starts[row] as number;
        return this.#recode?.(this.#bytes, from, from + (this.#lengths[row] as number), out, at) ?? at;
      }
    }
  }

  #binaryTimestamp(row: number, view: DataView, at: number): number {
    const high = this.#values.getInt32(row * 8 + 4, true);
    const low = this.#values.getUint32(row * 8, true);
    // DuckDB's minus infinity is one above the least integer, and PostgreSQL's is the least.
    const isInfinite = high === -(2 ** 31) || (high === 2 ** 31 - 1 && low === 2 ** 32 - 1);
    view.setInt32(at, isInfinite ? high : high - epoch.high - (low < epoch.low ? 1 : 0));
    view.setUint32(at + 4, isInfinite ? (high < 0 ? 0 : low) : low - epoch.low);
    return at + 8;
  }
}
