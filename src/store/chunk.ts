import type { DuckDBDataChunk } from '@duckdb/node-api';
import duckdb from '@duckdb/node-bindings';
import { cellBytes, isValid } from './slab.ts';
import { textCells } from './text-cells.ts';
import { toValue, type Value } from './values.ts';

/** A column of VARCHAR or BLOB. Row i is `data` from `offsets[i]` to `offsets[i + 1]`. NULL is empty. */
export interface ColumnBytes {
  readonly data: Buffer;
  readonly offsets: Uint32Array;
}

/** Up to 2,048 rows of a result. */
export class Chunk {
  readonly rowCount: number;
  readonly native: DuckDBDataChunk;
  #size: number | undefined;

  constructor(native: DuckDBDataChunk) {
    this.native = native;
    this.rowCount = native.rowCount;
  }

  rows(): Value[][] {
    return this.native.convertRows<Value>(toValue);
  }

  value(column: number, row: number): Value {
    const vector = this.native.getColumnVector(column);
    return toValue(vector.getItem(row), vector.type, toValue);
  }

  /** Bit i is 0 if row i is NULL. Undefined if none is. */
  validity(column: number): Uint8Array | undefined {
    const vector = duckdb.data_chunk_get_vector(this.native.chunk, column);
    return duckdb.vector_get_validity(vector, Math.ceil(this.rowCount / 64) * 8) ?? undefined;
  }

  /** A column whose values take `width` bytes each, as DuckDB keeps them. Use it only while holding the chunk. */
  fixed(column: number, width: number): Uint8Array {
    return duckdb.vector_get_data(duckdb.data_chunk_get_vector(this.native.chunk, column), this.rowCount * width);
  }

  /** The same, for reading numbers, which are little-endian. */
  view(column: number, width: number): DataView {
    const { buffer, byteOffset, length } = this.fixed(column, width);
    return new DataView(buffer, byteOffset, length);
  }

  /** Reads such a column's integers by row. One that is given as a number is safe. */
  integers(column: number, width: number, isSigned = true): (row: number) => number | bigint {
    const view = this.view(column, width);
    if (width === 1) return isSigned ? (row) => view.getInt8(row) : (row) => view.getUint8(row);
    if (width === 2) return isSigned ? (row) => view.getInt16(row * 2, true) : (row) => view.getUint16(row * 2, true);
    if (width === 4) return isSigned ? (row) => view.getInt32(row * 4, true) : (row) => view.getUint32(row * 4, true);
    const signed = width === 8 ? int64At : int128At;
    if (isSigned) return (row) => signed(view, row * width);
    return (row) => {
      const value = signed(view, row * width);
      return value < 0 ? BigInt.asUintN(width * 8, BigInt(value)) : value;
    };
  }

  bytes(column: number): ColumnBytes {
    const { data: cells, starts, lengths } = textCells(this, column);
    const offsets = new Uint32Array(this.rowCount + 1);
    const data = Buffer.allocUnsafe(lengths.reduce((sum, length) => sum + length, 0));
    for (let row = 0, written = 0; row < this.rowCount; row++) {
      const end = (offsets[row] as number) + (lengths[row] as number);
      const endOfCell = (starts[row] as number) + (lengths[row] as number);
      offsets[row + 1] = end;
      // Texts that touch are copied together.
      if (starts[row + 1] !== endOfCell) written += cells.copy(data, written, endOfCell - (end - written), endOfCell);
    }
    return { data, offsets };
  }

  /** Roughly how much memory its values take once they are copied out. */
  get size(): number {
    this.#size ??= this.#measure();
    return this.#size;
  }

  #measure(): number {
    let size = 0;
    for (let column = 0; column < this.native.columnCount; column++)
      size += sizeOf(duckdb.data_chunk_get_vector(this.native.chunk, column), this.rowCount);
    return size;
  }
}

/** A number where that is sure to be exact, since a bigint costs far more. */
export function int64At(view: DataView, at: number): number | bigint {
  const high = view.getInt32(at + 4, true);
  return Math.abs(high) < 2 ** 20 ? high * 2 ** 32 + view.getUint32(at, true) : view.getBigInt64(at, true);
}

function int128At(view: DataView, at: number): number | bigint {
  const [low, high] = [int64At(view, at), int64At(view, at + 8)];
  return high === (low < 0 ? -1 : 0) ? low : (BigInt(high) << 64n) + view.getBigUint64(at, true);
}

function sizeOf(vector: duckdb.Vector, count: number): number {
  if (count === 0) return 0;
  const { Type } = duckdb;
  const type = duckdb.vector_get_column_type(vector);
  const id = duckdb.get_type_id(type);
  let size = count * cellBytes;
  if (id === Type.ARRAY)
    return sizeOf(duckdb.array_vector_get_child(vector), count * duckdb.array_type_array_size(type));
  if (id === Type.STRUCT)
    for (let field = 0; field < duckdb.struct_type_child_count(type); field++)
      size += sizeOf(duckdb.struct_vector_get_child(vector, field), count);
  const isList = id === Type.LIST || id === Type.MAP;
  if (!isList && id !== Type.VARCHAR && id !== Type.BLOB) return size;
  // A list's cell is two long words, its offset and its length. Rows may share their items.
  const cells = duckdb.vector_get_data(vector, count * cellBytes);
  const words = new Uint32Array(cells.buffer, cells.byteOffset, count * 4);
  const validity = duckdb.vector_get_validity(vector, Math.ceil(count / 64) * 8);
  let total = 0;
  for (let row = 0; row < count; row++)
    if (isValid(validity, row)) total += words[row * 4 + (isList ? 2 : 0)] as number;
  const items = isList ? duckdb.list_vector_get_size(vector) : 0;
  return size + (items > 0 ? (sizeOf(duckdb.list_vector_get_child(vector), items) / items) * total : total);
}
