import { quotePath } from '../../sql/quote.ts';
import { FreshetError, present } from '../../support/errors.ts';
import { type CsvDialect, type CsvHeader, csvHeaderSql } from '../tabular/csv.ts';
import type { Census } from './csv-census.ts';
import { withFirstLines } from './csv-text.ts';
import { needOf } from './csv-types.ts';
import type { FileColumn, Opening } from './format.ts';

export async function readHeader({ path, query }: Opening, dialect: CsvDialect): Promise<CsvHeader> {
  const value = async (sql: string): Promise<string> => present((await query(sql))[0]?.[0], 'a header');
  // A broken quote in an early row stops the sniffer, which names no line. The reader will.
  const sniff = (under: CsvDialect): Promise<CsvHeader> =>
    value(csvHeaderSql(path, under))
      .catch(() => withFirstLines(path, (under.skip ?? 0) + 1, (top) => value(csvHeaderSql(top, under))))
      .then(JSON.parse);
  const header = await sniff(dialect);
  if (header.names.length > 1 || dialect.delimiter) return header;
  // A title or a broken quote makes DuckDB pick a delimiter that the file lacks, and then each line passes for a value.
  for (const quote of [`'"'`, `''`]) {
    const [[delimiter] = []] = await query(
      `select Delimiter from sniff_csv(${quotePath(path)}, quote = ${quote}, all_varchar = true, sample_size = 1)
       where len(Columns) > 1`,
    ).catch(() => []);
    if (delimiter) return sniff({ ...dialect, delimiter });
  }
  return sniff({ ...dialect, delimiter: ',' });
}

/**
 * Tests the header line, given the census of each of its fields, against the columns below it. Leaves out those that
 * have neither a name nor a value, as a delimiter at the end of each line makes.
 */
export function judgeHeader(
  headings: readonly Census[],
  all: readonly FileColumn[],
  place: string,
): { columns: FileColumn[]; warnings: string[] } {
  const needs = headings.map(needOf);
  // pandas and R leave the first column, of row numbers, unnamed.
  const unnamed = all.findIndex(({ need }, index) => index > 0 && need && !needs[index]);
  if (unnamed >= 0 || needs.every((need) => !need)) {
    throw new FreshetError(`Column ${Math.max(unnamed, 0) + 1} has no name in the header`, {
      place,
      hint: 'Name it. If lines stand above the header, count them in `csv: { skip }`.',
    });
  }
  const warnings: string[] = [];
  const aboveTyped = needs.filter((_, index) => (all[index]?.need?.type ?? 'VARCHAR') !== 'VARCHAR');
  if (aboveTyped.length > 0 && aboveTyped.every((need) => need && need.type !== 'VARCHAR'))
    warnings.push(
      `${place}: This line is read as the header. If it is a row, name the columns in \`csv: { columns }\`.`,
    );
  if (headings.length > 1 && headings.slice(1).every(({ isPadded }) => isPadded))
    warnings.push(`${place}: Text keeps the space after each delimiter. To drop it, set \`csv: { delimiter: ', ' }\`.`);
  return { columns: all.filter(({ need }, index) => need || needs[index]), warnings };
}
