import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { quoteName, quotePath } from '../../sql/quote.ts';
import { FreshetError, present, reasonOf, toProblem } from '../../support/errors.ts';
import { type ParquetColumn, parquetHeaderSql, parquetReaderSql, parquetText } from '../tabular/parquet.ts';
import type { FileColumn, OpenFile, Opening } from './format.ts';

/** Types that only some of DuckDB's functions take, or that sinks and clients do not know. */
const STORED_AS: readonly (readonly [RegExp, string])[] = [
  [/^VARIANT$/, 'JSON'],
  [/^(GEOMETRY|ENUM)\b.*[^\]]$/s, 'VARCHAR'],
  [/^TIMESTAMP_M?S$/, 'TIMESTAMP'],
];

export async function openParquet(opening: Opening): Promise<OpenFile> {
  const { bytes, path, place } = opening;
  await pipeline(bytes, createWriteStream(path));
  return read(opening).catch((cause: unknown) => {
    if (cause instanceof FreshetError) throw cause;
    const reason = /Invalid string encoding/.test(toProblem(cause).message)
      ? 'Some text in it is not UTF-8'
      : reasonOf(cause).replaceAll(path, place);
    const hint = 'Let its writer finish, or write it again.';
    throw new FreshetError(`Cannot read the file as Parquet. ${reason}`, { place, hint, cause });
  });
}

async function read(opening: Opening): Promise<OpenFile> {
  const { path, place, query } = opening;
  const schema = `parquet_schema(${quotePath(path)})`;
  const [[tooWide, hasInt96] = []] = await query(
    `select any_value(name) filter (precision > 38), bool_or(type = 'INT96') from ${schema}`,
  );
  if (tooWide) {
    const hint = 'Write that column as text, or as a decimal of at most 38 digits.';
    throw new FreshetError(`Column "${tooWide}" has more than 38 digits, and would be rounded`, { place, hint });
  }
  const int96As = hasInt96 === 'true' ? await int96Type(opening) : undefined;
  const reader = (paths: readonly string[]): string => parquetReaderSql(paths, int96As);
  const [[header] = []] = await query(parquetHeaderSql(reader([path])));
  const stored: ParquetColumn[] = JSON.parse(present(header, 'a header'));
  await readAll(opening, reader([path]), stored);
  const columns = stored.map(toFileColumn);
  const placeOf = async (row: number): Promise<string> => `${place}, row ${row}`;
  return { place, path, reader, columns, warnings: [], mayBeCut: false, filter: 'true', placeOf };
}

/** Finds a damaged page while the file can still be named, and a nested value that its text would not give back. */
async function readAll({ place, query }: Opening, reader: string, columns: readonly ParquetColumn[]): Promise<void> {
  const tests = columns.map(({ name, type }) => {
    const value = quoteName('file', name);
    if (!/TIME ZONE.|TZ_NS/.test(type)) return `max(hash(${value})) < 0`;
    return `bool_or(cast_to_type(${value}::varchar, ${value}) is distinct from ${value})`;
  });
  const [results = []] = await query(`select ${tests.join(', ')} from ${reader} file`);
  const altered = columns[results.indexOf('true')];
  if (!altered) return;
  throw new FreshetError(`Column "${altered.name}" has a time from before the project's time zone had whole minutes`, {
    place,
    hint: 'Set time_zone to UTC, or write that column as text.',
  });
}

/** These have both nanoseconds and any year, and each of DuckDB's types only one of the two. */
async function int96Type({ path, place, query }: Opening): Promise<string> {
  const as = (type: string): string => parquetReaderSql([path], type);
  const [[hasNanoseconds] = []] = await query(
    String.raw`select bool_or(regexp_matches(file::varchar, '''time'': ''[\d:]{8}\.\d{7}')) from ${as('struct')} file`,
  );
  if (hasNanoseconds !== 'true') return 'timestamp';
  const [[isOutOfRange] = []] = await query(
    String.raw`select bool_or(regexp_matches(file::varchar, '\{''date'': (0|1[0-5]|16[0-7]|22[6-9]|2[3-9]|[3-9]|\d{5})')) from ${as('struct')} file`,
  );
  if (isOutOfRange !== 'true') return 'timestamp_ns';
  throw new FreshetError('Its INT96 timestamps have both nanoseconds and years outside 1680 to 2259', {
    place,
    hint: 'Write them in microseconds.',
  });
}

function toFileColumn({ name, type: stored }: ParquetColumn): FileColumn {
  const value = quoteName('file', name);
  const [, type = stored] = STORED_AS.find(([spelling]) => spelling.test(stored)) ?? [];
  return {
    name,
    need: stored === '"NULL"' ? undefined : { type },
    isGuessed: false,
    written: `${value}::varchar`,
    text: (wanted) => parquetText(value, stored, wanted),
  };
}
