import { suggest } from '../../project/nearest.ts';
import { pollSelectorOf } from '../../sources/poll/targets.ts';
import type { ListedTable } from '../../sources/source.ts';
import { describeProblem, FreshetError } from '../../support/errors.ts';
import { numberColumns, textColumns } from '../output/grid.ts';
import { harmless } from '../output/harmless.ts';
import { log } from '../output/log.ts';
import { printBlocks } from '../output/print.ts';
import { counted, grouped, size } from '../output/words.ts';
import type { DatabaseChoice } from '../starters.ts';
import type { Discovery } from './discover.ts';

export interface Wishes {
  readonly patterns: readonly string[] | undefined;
  readonly polls: boolean;
}

const screen = { output: process.stderr };
const isAttended = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY;

async function ask<T>(question: (prompts: typeof import('@inquirer/prompts')) => Promise<T>): Promise<T> {
  return question(await import('@inquirer/prompts')).catch((error: Error) =>
    Promise.reject(error.name === 'ExitPromptError' ? new FreshetError('Stopped, and nothing was written') : error),
  );
}

/** Offers polling if the database cannot be replicated. */
async function wantsPolling({ obstacles }: Discovery): Promise<boolean> {
  if (obstacles.length === 0) return false;
  log.warn(`This database cannot be replicated yet.\n${obstacles.map(describeProblem).join('\n')}\n`);
  const polling = 'It needs only SELECT, but sees deletes later and misses versions between two reads.';
  if (!isAttended()) {
    log.info(`Or poll it: set \`type: poll\` in freshet.yaml, as \`init --poll\` does. ${polling}\n`);
    return false;
  }
  const choices = [
    { value: true, name: 'Poll it', description: polling },
    { value: false, name: 'Replicate it, once the above is done' },
  ];
  return ask(({ select }) => select({ message: 'How should Freshet follow it?', choices }, screen));
}

function sizeOf({ rows, bytes }: ListedTable): string {
  return [rows === undefined ? [] : counted(rows, 'row'), bytes === undefined ? [] : size(bytes)].flat().join(', ');
}

/** Shows the tables, and settles the type of source and its `tables`. */
export async function choose(discovery: Discovery, { patterns, polls }: Wishes): Promise<DatabaseChoice> {
  const { dialect, defaultSchema, obstacles } = discovery;
  const isPolled = polls || (await wantsPolling(discovery));
  const nameOf = ({ schema, name }: ListedTable): string =>
    dialect === 'mysql' && schema === defaultSchema ? name : `${schema}.${name}`;
  const matches = (tables: readonly string[] | undefined, { schema, name }: ListedTable): boolean =>
    pollSelectorOf({ tables }, discovery)(schema, name);
  // An obstacle may keep the tables from being listed, or be what is wrong with them all.
  const isUnjudged = obstacles.length > 0 && discovery.replicated.every(({ problem }) => problem);
  const everything = isPolled || isUnjudged ? discovery.polled : discovery.replicated;
  const listed = everything.filter((table) => matches(undefined, table) || matches(patterns, table));
  for (const pattern of patterns ?? []) {
    if (listed.some((table) => matches([pattern], table))) continue;
    const names = listed.flatMap((table) => [table.name, nameOf(table)]);
    const hint = suggest(pattern, names, 'Leave out --tables to see them all.');
    throw new FreshetError(`No table matches ${pattern}, so nothing was written`, { hint });
  }

  let chosen = listed.filter((table) => !table.problem && matches(patterns, table));
  if (isAttended() && !patterns && chosen.length > 0) {
    const choices = listed.map((table) => ({
      value: table,
      name: harmless(`${nameOf(table)}  ${sizeOf(table)}`),
      short: harmless(nameOf(table)),
      checked: !table.problem,
      disabled: table.problem ? harmless(`(${table.problem.message})`) : false,
    }));
    chosen = await ask(({ checkbox }) =>
      checkbox({ message: 'Which tables?', choices, pageSize: 20, loop: false, required: true }, screen),
    );
  } else if (listed.length > 0) {
    const rows = listed.map((table) => ({
      table: nameOf(table),
      rows: table.rows === undefined ? '' : grouped(table.rows),
      size: table.bytes === undefined ? '' : size(table.bytes),
      followed: chosen.includes(table) ? 'yes' : table.problem ? `no: ${table.problem.message}` : 'no',
    }));
    await printBlocks([
      { columns: [...textColumns('table'), ...numberColumns('rows', 'size'), ...textColumns('followed')], rows },
    ]);
  }
  const [refused] = listed.filter((table) => table.problem && matches(patterns, table));
  if (chosen.length === 0 && refused?.problem) {
    const hint = [refused.problem.hint, isPolled ? [] : 'Polling, with --poll, needs only SELECT.'].flat().join('\n');
    throw new FreshetError(`No table can be followed, so nothing was written. ${refused.problem.message}`, { hint });
  }
  const noteOf = (table: ListedTable): string => table.problem?.message ?? sizeOf(table);
  return {
    type: isPolled ? 'poll' : dialect,
    tables: listed.map((table) => ({ name: nameOf(table), note: noteOf(table), isChosen: chosen.includes(table) })),
  };
}
