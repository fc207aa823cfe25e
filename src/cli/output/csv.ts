import { stringify } from 'csv-stringify/sync';
import { cellText, type Grid } from './grid.ts';

const ROWS_PER_CALL = 1000;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?(e[+-]?\d+)?$/i;

/**
 * NULL is an empty field and empty text is `""`. Text that a spreadsheet would run as a formula gets a leading
 * apostrophe, unless it is a plain negative number: decimals and big integers arrive here as text.
 */
export function* csvRecords({ columns, rows }: Grid): Generator<string> {
  const options: Parameters<typeof stringify>[1] = {
    escape_formulas: true,
    quoted_match: /^$/,
    cast: { string: (value) => (NEGATIVE_NUMBER.test(value) ? { value, escape_formulas: false } : value) },
  };
  yield stringify([columns.map(({ name }) => name)], options);
  for (let start = 0; start < rows.length; start += ROWS_PER_CALL) {
    const records = rows.slice(start, start + ROWS_PER_CALL).map((row) =>
      columns.map(({ name }) => {
        const value = row[name] ?? null;
        return value === null ? null : cellText(value);
      }),
    );
    yield stringify(records, options);
  }
}
