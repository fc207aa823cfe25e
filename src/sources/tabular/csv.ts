// How DuckDB is asked to read a CSV file so that it neither guesses a type nor passes over a row.

import { open } from 'node:fs/promises';
import { quotePath, quoteText } from '../../sql/quote.ts';
import { FreshetError } from '../../support/errors.ts';
import type { ColumnType } from '../events/column-type.ts';

export interface CsvDialect {
  /** Absent, DuckDB finds it. */
  readonly delimiter?: string;
  readonly quote?: string;
  readonly escape?: string;
  /** Lines above the header. */
  readonly skip?: number;
  readonly hasHeader?: boolean;
  readonly nulls?: readonly string[];
}

/** What `csvHeaderSql` gives, as JSON. */
export interface CsvHeader {
  readonly delimiter: string;
  readonly names: readonly string[];
}

const LONGEST_ROW_MB = 8;
export const LONGEST_ROW: number = LONGEST_ROW_MB * 2 ** 20;
const PREAMBLE_BYTES = 64 * 1024;

/** Refuses a file that DuckDB would misread in silence. Adds to the dialect what the lines above the header say. */
export async function inspectCsv(path: string, place: string, given: CsvDialect = {}): Promise<CsvDialect> {
  const file = await open(path);
  const bytesAt = async (start: number, length: number): Promise<Buffer> => {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, start);
    return buffer.subarray(0, bytesRead);
  };
  try {
    const { size } = await file.stat();
    // DuckDB refuses an overlong row anywhere else, but drops it without a word if it is the last.
    const tail = size > LONGEST_ROW ? await bytesAt(size - LONGEST_ROW, LONGEST_ROW - '\r\n'.length) : undefined;
    if (tail && !tail.includes('\n') && !tail.includes('\r')) {
      const hint = 'Give this table as Parquet, which has no such limit.';
      throw new FreshetError(`The last row is longer than ${LONGEST_ROW_MB} MB`, { place, hint });
    }
    const lines = new TextDecoder().decode(await bytesAt(0, PREAMBLE_BYTES)).split(/\r\n?|\n/);
    const [, declared] = /^"?sep=(.)"?$/i.exec(lines[0] ?? '') ?? [];
    const above = Math.max(given.skip ?? 0, declared ? 1 : 0);
    // DuckDB would take a blank line for the header, and the header for a row.
    const skip = lines.findIndex((line, index) => index >= above && line.trim() !== '');
    if (skip < 0 && size <= PREAMBLE_BYTES)
      throw new FreshetError('The file is empty', { place, hint: 'Give it a header line, or delete it.' });
    return { ...given, delimiter: given.delimiter ?? declared, skip: Math.max(skip, above) };
  } finally {
    await file.close();
  }
}

/** Only the delimiter is left to DuckDB's detection, which could otherwise take rows for comments or a title. */
function dialectSql({
  delimiter,
  quote = '"',
  escape: escaper = quote,
  skip = 0,
  hasHeader = true,
}: CsvDialect): string {
  return `header = ${hasHeader}, quote = ${quoteText(quote)}, escape = ${quoteText(escaper)}, comment = '', skip = ${skip},
    ${delimiter ? `delim = ${quoteText(delimiter)},` : ''} max_line_size = ${LONGEST_ROW}, buffer_size = ${4 * LONGEST_ROW}`;
}

/** Selects a `CsvHeader`. Faulty rows must not sway the choice of delimiter; they are refused when the file is read. */
export function csvHeaderSql(path: string, dialect: CsvDialect): string {
  return `select to_json({delimiter: Delimiter, names: list_transform(Columns, lambda c: c.name)})::varchar
    from sniff_csv(${quotePath(path)}, ${dialectSql(dialect)}, all_varchar = true, sample_size = 1,
      ignore_errors = true, force_match = false)`;
}

/** The call that reads files as text, into columns named c0, c1 and so on. */
export function csvReaderSql(paths: readonly string[], dialect: CsvDialect, columnCount: number): string {
  const columns = Array.from({ length: columnCount }, (_, index) => `c${index}: 'VARCHAR'`);
  const nulls = [...new Set(['', ...(dialect.nulls ?? [])])].map(quoteText);
  return `read_csv([${paths.map(quotePath).join(', ')}], ${dialectSql(dialect)}, columns = {${columns.join(', ')}},
    nullstr = [${nulls.join(', ')}], auto_detect = false, hive_partitioning = false, allow_quoted_nulls = false)`;
}

/** A field as the text from which its type is cast. */
export function csvText(field: string, { kind }: Pick<ColumnType, 'kind'>): string {
  if (kind === 'text') return field;
  if (kind !== 'blob') return `nullif(${field}, '')`;
  // PostgreSQL writes one \x for the whole value; DuckDB would read all but its first byte as letters.
  return `if(regexp_full_match(${field}, '\\\\x([0-9a-f]{2})*'), unhex(${field}[3:])::varchar, ${field})`;
}
