import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, parse, resolve } from 'node:path';
import { unreadable } from '../../project/text-file.ts';
import { quoteName, quoteText } from '../../sql/quote.ts';
import { FreshetError, present, toProblem } from '../../support/errors.ts';
import type { EventTable } from '../events/event.ts';
import type { SourceContext, SourceTable } from '../source.ts';
import { readRange } from './lines.ts';
import type { DeclaredTable } from './schema-file.ts';
import { type FileColumn, type FileContents, snapshotSelect } from './snapshot-select.ts';

export interface SnapshotLoad {
  readonly table: SourceTable;
  readonly select: string;
  readonly place: string;
}

interface SnapshotFile extends Pick<FileContents, 'place' | 'format'> {
  readonly table: EventTable;
  /** Its path as an SQL string. */
  readonly path: string;
}

interface Header {
  readonly delimiter?: string;
  readonly columns: readonly FileColumn[];
}

const LONGEST_ROW_MB = 8;
const LONGEST_ROW = LONGEST_ROW_MB * 2 ** 20;
/** Only the delimiter is left to DuckDB's detection, which could otherwise take rows for comments or a title. */
const CSV_DIALECT = `header = true, quote = '"', escape = '"', comment = '', skip = 0,
  max_line_size = ${LONGEST_ROW}, buffer_size = ${4 * LONGEST_ROW}`;

/** How to read the starting rows of each table that has a file in `folder`. */
export async function planSnapshot(
  folder: string,
  declared: readonly DeclaredTable[],
  followed: readonly EventTable[],
  context: SourceContext,
): Promise<SnapshotLoad[]> {
  const files = await findFiles(folder, declared, followed, context);
  const headers = await readHeaders(files, context);
  return files.map((file, index) => {
    const header = present(headers[index], 'a header');
    const contents = { ...file, columns: header.columns, reader: `${readerCall(file, header)} as file` };
    return {
      table: file.table.table,
      place: file.place,
      select: snapshotSelect(file.table, contents, context.reporter),
    };
  });
}

async function findFiles(
  folder: string,
  declared: readonly DeclaredTable[],
  followed: readonly EventTable[],
  { projectDir, reporter }: SourceContext,
): Promise<SnapshotFile[]> {
  const entries = await readdir(resolve(projectDir, folder)).catch((error: unknown) => {
    throw unreadable(folder, error);
  });
  const files: SnapshotFile[] = [];
  for (const entry of entries.filter((name) => !name.startsWith('.')).sort()) {
    const place = join(folder, entry);
    const { name: stem, ext } = parse(entry.toLowerCase());
    const format = ext === '.csv' ? 'csv' : ext === '.parquet' ? 'parquet' : undefined;
    const owner = tableNamed(stem, declared);
    if (!format || !owner) {
      reporter.warn(`${place} is left out: it is not TABLE.csv or TABLE.parquet for a declared table`);
      continue;
    }
    const table = followed.find(({ schema, table }) => schema === owner.schema && table.name === owner.name);
    if (!table) continue;
    const rival = files.find((file) => file.table === table);
    if (rival) throw new FreshetError(`${rival.place} holds the same table`, { place, hint: 'Keep one of the two.' });
    if (format === 'csv') checkLength(resolve(projectDir, place), place);
    // DuckDB takes every path for a pattern.
    files.push({ table, place, format, path: quoteText(resolve(projectDir, place).replace(/[*?[]/g, '[$&]')) });
  }
  return files;
}

function checkLength(path: string, place: string): void {
  const { size } = statSync(path);
  if (size === 0) {
    throw new FreshetError('The file is empty', { place, hint: 'Give it a header line, or delete it.' });
  }
  if (size <= LONGEST_ROW) return;
  // DuckDB refuses an overlong row anywhere else, but drops it without a word if it is the last.
  const tail = readRange(path, size - LONGEST_ROW, LONGEST_ROW - '\r\n'.length);
  if (tail.includes('\n') || tail.includes('\r')) return;
  const hint = 'Give this table as Parquet, which has no such limit.';
  throw new FreshetError(`The last row is longer than ${LONGEST_ROW_MB} MB`, { place, hint });
}

function tableNamed(stem: string, declared: readonly DeclaredTable[]): DeclaredTable | undefined {
  const namesakes = declared.filter(({ name }) => name.toLowerCase() === stem);
  if (namesakes.length === 1) return namesakes[0];
  const qualified = namesakes.length === 0 ? stem : `public.${stem}`;
  return declared.find(({ schema, name }) => `${schema}.${name}`.toLowerCase() === qualified);
}

/** One query for all, since starting a scratch database takes longer than reading a header. */
async function readHeaders(files: readonly SnapshotFile[], context: SourceContext): Promise<Header[]> {
  const [first] = files;
  if (!first) return [];
  try {
    const [row = []] = await context.scratchQuery(`select ${files.map((file) => `(${headerQuery(file)})`).join(', ')}`);
    return row.map((json) => JSON.parse(present(json, 'a header')) as Header);
  } catch (cause) {
    if (files.length > 1) for (const file of files) await readHeaders([file], context);
    const fault = toProblem(cause).message.replace(/^[\w ]+ Error: |\n.*/gs, '');
    throw new FreshetError(`Cannot read the file as ${first.format}. ${fault}`, {
      place: first.place,
      hint:
        first.format === 'csv'
          ? 'Save it as UTF-8 CSV, with a header line and one kind of line end.'
          : 'Write the Parquet file again.',
      cause,
    });
  }
}

function headerQuery({ format, path }: SnapshotFile): string {
  if (format === 'csv') {
    // Faulty rows must not sway the choice of delimiter. They are refused when the file is read.
    return `select to_json({delimiter: Delimiter, columns: Columns})::varchar
      from sniff_csv(${path}, ${CSV_DIALECT}, all_varchar = true, sample_size = 1, ignore_errors = true)`;
  }
  return `select to_json({columns: list({name: column_name, type: column_type})})::varchar
    from (describe from read_parquet(${path}, hive_partitioning = false))`;
}

function readerCall({ format, path }: SnapshotFile, { delimiter = ',', columns }: Header): string {
  if (format === 'parquet') return `read_parquet(${path}, hive_partitioning = false)`;
  const types = columns.map(({ name }) => `${quoteName(name)}: 'VARCHAR'`);
  return `read_csv(${path}, ${CSV_DIALECT}, delim = ${quoteText(delimiter)}, columns = {${types.join(', ')}},
    auto_detect = false, hive_partitioning = false, allow_quoted_nulls = false)`;
}
