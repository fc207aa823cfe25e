import type { TableWriter } from '../source.ts';

const endOfBc = 'C'.charCodeAt(0);
const endOfArray = '}'.charCodeAt(0);

/**
 * Passes on one value's text, from COPY or from the stream. DuckDB puts the era after the date, and ignores one after
 * the time. Respelling it here costs a look at one byte, where SQL would cost planning time on every tick.
 */
export function writeValue(
  into: TableWriter,
  column: number,
  hasEra: boolean | undefined,
  bytes: Buffer,
  start: number,
  end: number,
): void {
  if (hasEra && (bytes[end - 1] === endOfBc || bytes[end - 1] === endOfArray)) {
    into.setText(column, bytes.toString('latin1', start, end).replace(/(-\d\d-\d\d)([^",]*) BC/g, '$1 (BC)$2'));
  } else {
    into.setBytes(column, bytes, start, end);
  }
}
