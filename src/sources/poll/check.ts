import { toProblem } from '../../support/errors.ts';
import { findingsOf, type Report } from '../checking.ts';
import type { Database } from '../database.ts';
import { unmatchedPatterns } from '../selection.ts';
import type { Finding } from '../source.ts';
import { isIndexed, isTime, timesOfChange } from './cursor-column.ts';
import type { Origin } from './survey.ts';
import { checkKey, type PolledTable } from './table.ts';
import { labelOf } from './targets.ts';

/** Says how each table is read, and what would make that cheaper or its changes arrive sooner. */
export function checkPoll(origin: Origin): Promise<Finding[]> {
  return findingsOf(`source ${origin.context.name}`, (report) =>
    origin.connected(async (database) => {
      const { described, polled } = await origin.survey(database);
      for (const table of described)
        if (table.problem) report('error', { ...table.problem, place: table.problem.place ?? labelOf(table) });
      for (const table of polled)
        await checkTable(database, table, report).catch((error: unknown) => report('error', toProblem(error)));
      const relations = polled.flatMap(({ target: { relation } }) => ('query' in relation ? [] : relation));
      const wildcards = origin.settings.tables?.filter((pattern) => pattern.includes('*'));
      for (const pattern of unmatchedPatterns(wildcards, relations))
        report('warning', { message: `No readable table matches ${pattern}`, hint: 'A view must be named in full.' });
      if (described.length === 0)
        report('error', {
          message: 'No table is chosen',
          hint: 'Check `tables`, and that the user has SELECT on them.',
        });
    }),
  );
}

async function checkTable(database: Database, table: PolledTable, report: Report): Promise<void> {
  const { target, described, selection, cursor } = table;
  const label = labelOf(target);
  await database.query(`select * from ${selection.from} limit 0`);
  await checkKey(database, table);
  const [unused] = cursor && (isTime(cursor) || target.options.cursor) ? [] : timesOfChange(selection, target);
  const indexHint = (column: string): string | undefined => {
    if ('query' in target.relation) return undefined;
    const name = database.quoteName(target.relation.schema, target.relation.name);
    return database.dialect === 'postgres'
      ? `As its owner, run: CREATE INDEX ON ${name} (${column});`
      : `As an administrator, run: ALTER TABLE ${name} ADD INDEX (${column});`;
  };

  if (described.key.length === 0) {
    report('warning', {
      message: `${label} has no key, so each sweep that finds a change copies all of it`,
      hint: 'Name the columns that identify a row in its `key` option.',
    });
  } else if (cursor && (await isIndexed(database, target, cursor)) === false) {
    report('warning', {
      message: `The cursor ${cursor.name} of ${label} has no index, so each round scans the table`,
      hint: indexHint(cursor.native.sql),
    });
  } else if (unused) {
    const isTable = (await isIndexed(database, target, unused)) !== undefined;
    report('warning', {
      message: `Updates to ${label} wait for a sweep, although ${unused.name} could be its cursor`,
      hint: isTable ? indexHint(unused.native.sql) : `Give it the option \`cursor: ${unused.name}\`.`,
    });
  } else {
    report('ok', {
      message: `${label} is read by ${cursor ? `its cursor ${cursor.name}, and by sweeps` : 'sweeps alone'}`,
    });
  }
}
