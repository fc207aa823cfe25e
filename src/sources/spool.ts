// DuckDB reads a file on every core, several times faster than this thread can hand it values. So the first copy of a
// large table goes by a file. Like DuckDB's own spill, it is cleared whenever the store opens.

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { quotePath } from '../sql/quote.ts';
import { digestOf } from '../support/digest.ts';
import type { SourceColumn, SourceContext } from './source.ts';

export function spoolDir({ projectDir, name }: SourceContext): string {
  return join(projectDir, '.freshet', 'spill', `copy-${digestOf(name)}`);
}

/** Call it once the snapshot has been stored. */
export function clearSpool(context: SourceContext): Promise<void> {
  return rm(spoolDir(context), { recursive: true, force: true });
}

/**
 * A FROM item of the columns c0, c1... of a file whose values each follow a tab, with \N for NULL. The first tab keeps
 * an empty string from being an empty line, and a U+FEFF from being a byte order mark. Plain numbers come parsed.
 */
export function spooledSql(
  path: string,
  columns: readonly Pick<SourceColumn, 'type' | 'decode'>[],
  longestRow: number,
): string {
  const fields = columns.map(({ type, decode }, index) => {
    const isNumber = !decode && /^(U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(\d+,\d+\))$/.test(type);
    return `c${index}: '${isNumber ? type : 'VARCHAR'}'`;
  });
  const lineBytes = Math.max(2 * longestRow, 2 ** 20);
  return `read_csv(${quotePath(path)}, columns = {prefix: 'VARCHAR', ${fields.join(', ')}}, auto_detect = false,
    hive_partitioning = false, header = false, delim = '\t', quote = '', escape = '', new_line = '\\n', nullstr = '\\N',
    max_line_size = ${lineBytes}, buffer_size = ${4 * lineBytes})`;
}
