import { createRequire } from 'node:module';
import {
  blobValue,
  DuckDBBlobValue,
  DuckDBDateValue,
  DuckDBIntervalValue,
  DuckDBTimestampMillisecondsValue,
  DuckDBTimestampSecondsValue,
  DuckDBTimestampTZValue,
  type DuckDBValueConverter,
  JsonDuckDBValueConverter,
} from '@duckdb/node-api';

/** Decimals, integers past 2^53, dates, times, NaN and infinities are strings, so that nothing is rounded. */
export type Value = null | boolean | number | string | readonly Value[] | { readonly [key: string]: Value };

export type Row = Readonly<Record<string, Value>>;

export function toRow(names: readonly string[], values: readonly Value[]): Row {
  // To assign is quicker, but would take this name for the prototype.
  if (names.includes('__proto__')) return Object.fromEntries(names.map((name, index) => [name, values[index] ?? null]));
  const row: Record<string, Value> = {};
  for (let index = 0; index < names.length; index++) row[names[index] as string] = values[index] ?? null;
  return row;
}

// The library would print instants at this machine's offset.
DuckDBTimestampTZValue.timezoneOffsetInMinutes = 0;

// Its decoder would drop a U+FEFF at the start of a value.
createRequire(import.meta.url)('@duckdb/node-api/lib/vectors/dataAccessors.js').textDecoder = new TextDecoder('utf-8', {
  ignoreBOM: true,
});

const infinity = (sign: number | bigint): string => (sign > 0 ? 'infinity' : '-infinity');

export const toValue: DuckDBValueConverter<Value> = (value, type, converter) => {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  // The library leaves a backslash bare, and it then cannot be told from an escape.
  if (value instanceof DuckDBBlobValue && value.bytes.includes(92))
    return value.bytes.reduce((text, byte) => text + (byte === 92 ? '\\x5C' : blobValue(Uint8Array.of(byte))), '');
  if (value instanceof DuckDBIntervalValue) return value.toString();
  if (value instanceof DuckDBDateValue && !value.isFinite) return infinity(value.days);
  if (value instanceof DuckDBTimestampSecondsValue && !value.isFinite) return infinity(value.seconds);
  if (value instanceof DuckDBTimestampMillisecondsValue && !value.isFinite) return infinity(value.millis);
  return JsonDuckDBValueConverter(value, type, converter as typeof JsonDuckDBValueConverter);
};
