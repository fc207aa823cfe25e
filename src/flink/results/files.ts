// Each of a job's writers names its files part-JOB-WRITER-NUMBER, and keeps one hidden until a checkpoint commits it.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { quoteName, quotePath, quoteText } from '../../sql/quote.ts';
import type { Field } from '../../store/session.ts';

export interface Part {
  readonly path: string;
  readonly writer: string;
  readonly number: number;
}

export function resultsFolder(folder: string, id: string, own = ''): string {
  return join(folder, id, 'results', own);
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  }
}

/** The committed files. One listing could show a writer's later file without its earlier, so two must agree. */
export function partsIn(folder: string): Part[] {
  const list = (): string[] => namesIn(folder).filter((name) => /^part-.*-\d+$/.test(name));
  let [earlier, names] = [list(), list()];
  while (!isDeepStrictEqual(earlier, names)) [earlier, names] = [names, list()];
  return names.map((name) => ({
    path: join(folder, name),
    writer: name.replace(/-\d+$/, ''),
    number: Number(/\d+$/.exec(name)),
  }));
}

/** A SELECT of each distinct row whose comings and goings do not cancel: its columns as text, c0, c1..., and then `w`. */
export function nettedSql(paths: readonly string[], columns: readonly Field[]): string {
  const names = columns.map((_, at) => `c${at}`);
  if (paths.length === 0)
    return `select ${names.map((name) => `null::varchar as ${name}`).join(', ')}, 0 as w where false`;
  const row = quoteText(`struct(${columns.map(({ name }) => `${quoteName(name)} varchar`).join(', ')})`);
  const files = paths.map(quotePath).join(', ');
  const events = `read_json([${files}], format = 'newline_delimited', hive_partitioning = false, maximum_object_size = 268435456,
    columns = {op: 'varchar', before: ${row}, after: ${row}})`;
  const list = columns.map(
    ({ name }, at) => `if(op = 'd', "before".${quoteName(name)}, "after".${quoteName(name)}) as c${at}`,
  );
  return `select ${list.join(', ')}, sum(if(op = 'd', -1, 1))::bigint as w from ${events} group by all having w <> 0`;
}
