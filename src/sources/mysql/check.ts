import { forAdministrator } from '../../support/hints.ts';
import { counted } from '../../support/words.ts';
import { findingsOf, type Report } from '../checking.ts';
import { unmatchedPatterns } from '../selection.ts';
import type { Finding } from '../source.ts';
import { sqlName } from './catalog.ts';
import { firstOffset, trailTo } from './log/dump.ts';
import type { Origin } from './origin.ts';
import { lockHint, mayLock } from './point.ts';
import type { Server } from './server.ts';
import { type Session, withSession } from './session.ts';
import { type Survey, survey } from './survey.ts';

const day = 24 * 3600;

/** Everything that `freshet check` says about the source. Changes nothing. */
export function check(origin: Origin): Promise<Finding[]> {
  return findingsOf(origin.place, (report) =>
    withSession(origin, undefined, async (session) => {
      const current = await survey(session, origin);
      const { server } = current;
      const product = session.isMariaDb ? 'MariaDB' : 'MySQL';
      const release = /^[\d.]*/.exec(session.release);
      report('ok', {
        message: `Connected to ${product} ${release}, database ${session.database}, as ${server.account}`,
      });
      for (const obstacle of server.obstacles) report('error', obstacle);
      checkTables(origin, session.database, current, report);
      await checkLog(session, server, report);
      if (server.variables.log_bin === 'ON') await trailTo(origin, server, { file: '', offset: firstOffset });
    }),
  );
}

function checkTables({ settings }: Origin, database: string, { tables, server }: Survey, report: Report): void {
  const followed = tables.filter(({ described }) => !described.problem);
  const catalogs = new Set(followed.map(({ catalog }) => catalog));
  for (const { described } of tables) report('error', described.problem);
  for (const { catalog, influences } of followed) {
    const between = new Set(influences.flatMap(({ child }) => (catalogs.has(child) ? [] : [sqlName(child)])));
    if (between.size === 0) continue;
    report('warning', {
      message: `Changes cascade to ${sqlName(catalog)} through ${[...between].join(', ')}, so each such change has it copied again`,
      hint: 'Add the tables in between to `tables`. They need only their keys: `exclude_columns` can leave out the rest.',
    });
  }
  const chosen = tables.map(({ catalog }) => catalog);
  for (const pattern of unmatchedPatterns(settings.tables, chosen, database)) {
    report('warning', {
      message: `No table matches ${pattern}`,
      hint: 'Check `tables` and `exclude`, and that the user has SELECT on it. Views are not followed.',
    });
  }
  if (tables.length === 0) {
    report('error', {
      message: `No table in the database ${database} is chosen`,
      hint: "Check the url's database, `tables`, and that the user has SELECT on them.",
    });
  }
  if (followed.length > 0 && server.obstacles.length === 0)
    report('ok', { message: `${counted(followed.length, 'table')} can be followed` });
}

async function checkLog(session: Session, server: Server, report: Report): Promise<void> {
  const seconds = Number(server.variables.binlog_expire_logs_seconds ?? 0);
  if (seconds > 0 && seconds < day) {
    report('warning', {
      message: `The server keeps its log for ${seconds} seconds. After a longer stop, every table is copied again`,
      hint: forAdministrator([
        `SET ${server.isMariaDb ? 'GLOBAL' : 'PERSIST'} binlog_expire_logs_seconds = ${7 * day}`,
      ]),
    });
  }
  if (!server.hasGtids) {
    report('warning', {
      message: 'gtid_mode is not ON, so after a failover every table is copied again',
      hint: 'See "Enabling GTID Transactions Online" in the MySQL manual.',
    });
  }
  if (!server.isMariaDb && !(await mayLock(session))) {
    report('warning', {
      message: 'If the server commits without a break, a copy needs a momentary lock, which this user may not take',
      hint: lockHint(server),
    });
  }
}
