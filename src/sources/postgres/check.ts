import { quoteName } from '../../sql/quote.ts';
import { forAdministrator } from '../../support/hints.ts';
import { counted } from '../../support/words.ts';
import { findingsOf, type Report } from '../checking.ts';
import { unmatchedPatterns } from '../selection.ts';
import type { Finding } from '../source.ts';
import { grantsFor } from './access.ts';
import { readTables } from './catalog.ts';
import { refusedWrites } from './identity.ts';
import type { Origin } from './origin.ts';
import { member, membershipOf, streamedColumns } from './publication.ts';
import { type Session, withSession } from './session.ts';
import { identifySystem, idleSlotProblems, readSlots } from './slot.ts';
import { followedTables, type Survey, survey } from './survey.ts';

/** Everything that `freshet check` says about the source. Changes nothing. */
export function check(origin: Origin): Promise<Finding[]> {
  return findingsOf(origin.place, (report) =>
    withSession(origin, {}, async (session) => {
      const current = await survey(session, origin);
      const { release, database, role, canReplicate } = current.server;
      report('ok', { message: `Connected to PostgreSQL ${release}, database ${database}, as ${role}` });
      for (const obstacle of current.obstacles) report('error', obstacle);
      checkTables(origin, current, report);
      await checkPublishedTables(session, origin, current, report);
      await checkSlots(session, origin, current, report);
      if (canReplicate) await withSession(origin, { replication: true }, identifySystem);
    }),
  );
}

function checkTables(origin: Origin, current: Survey, report: Report): void {
  const { tables, unreadable, server } = current;
  for (const table of tables) {
    report('error', table.problem);
    for (const warning of table.warnings) report('warning', warning);
  }
  if (unreadable.length > 0) {
    const names = unreadable.map((table) => table.root.sqlName).join(', ');
    report(tables.length > 0 ? 'warning' : 'error', {
      message: `The role ${server.role} may not read these tables, so they are left out: ${names}`,
      hint: forAdministrator(grantsFor(unreadable, server.role)),
    });
  }
  const chosen = tables.map(({ catalog }) => catalog);
  for (const pattern of unmatchedPatterns(origin.settings.tables, chosen)) {
    report('warning', {
      message: `No table matches ${pattern}`,
      hint: 'Check `tables` and `exclude`. Views are not followed, and partitions only through their root.',
    });
  }
  if (tables.length + unreadable.length === 0) {
    report('error', {
      message: `No table in the database ${server.database} is chosen`,
      hint: "Check the url's database, and `tables`.",
    });
  }
  const count = followedTables(current).length;
  if (count > 0 && current.obstacles.length === 0) {
    report('ok', { message: `${counted(count, 'table')} can be followed` });
  }
}

/** Looks at the whole publication, since a table that Freshet does not follow breaks the application just the same. */
async function checkPublishedTables(
  session: Session,
  origin: Origin,
  { publication }: Survey,
  report: Report,
): Promise<void> {
  if (!publication) return;
  for (const table of await readTables(session, () => true)) {
    if (!membershipOf(table, publication) || !table.root.isLogged) continue;
    const refusal = refusedWrites(table, streamedColumns(table, publication, session.version), session.version);
    if (!refusal) continue;
    const drop = `ALTER PUBLICATION ${quoteName(origin.publication)} DROP TABLE ${member(table)}`;
    report('error', {
      message: `UPDATE and DELETE can fail on a table in the publication ${origin.publication}. ${refusal.message}`,
      hint: publication.tables[table.root.oid]
        ? forAdministrator([drop], 'Or give the table an identity.')
        : refusal.hint,
    });
  }
}

async function checkSlots(session: Session, origin: Origin, { server }: Survey, report: Report): Promise<void> {
  const slots = await readSlots(session);
  const own = slots.find((slot) => slot.name === origin.slot);
  if (own?.isLost) {
    report('warning', {
      message: `The slot ${own.name} has been invalidated`,
      hint: 'The next run copies the tables again.',
    });
  } else if (own) {
    report('ok', { message: `The slot ${own.name} keeps ${own.retained} of log` });
  } else if (server.freeSlots < 1) {
    report('error', {
      message: 'The server has no free replication slot',
      hint: 'Drop an unused slot, or raise max_replication_slots and restart the server.',
    });
  }
  if (server.freeSlots === (own ? 0 : 1)) {
    report('warning', {
      message: "The server has no replication slot to spare beside Freshet's own",
      hint: 'Copying or verifying a table borrows one for a moment. Raise max_replication_slots.',
    });
  }
  if (server.lacksFeedback) {
    report('warning', {
      message: 'This standby has hot_standby_feedback off, so vacuuming on its primary will invalidate the slot',
      hint: 'Turn it on, and give the standby a physical slot with primary_slot_name. Each invalidation costs a new copy.',
    });
  }
  for (const problem of idleSlotProblems(slots, origin)) report('warning', problem);
  if (server.walIsUnlimited && origin.context.isIntermittent) {
    report('error', {
      message: "With `state`, the slot keeps log between runs, and could fill the server's disk: it has no limit",
      hint: 'Set max_slot_wal_keep_size to what the disk can spare, or use a source of type poll, which keeps nothing there.',
    });
  } else if (server.walIsUnlimited) {
    report('warning', {
      message: "While Freshet is stopped, its slot keeps log on the server's disk without limit",
      hint: 'Set max_slot_wal_keep_size to what the disk can spare. Past it, Freshet copies the tables again.',
    });
  }
}
