import pg from 'pg';
import copyStreams from 'pg-copy-streams';
import { quoteName } from '../../sql/quote.ts';
import { describeProblem } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { type Position, SnapshotNeeded, type SnapshotWriter, type SourceTable } from '../source.ts';
import { generatedColumnsProblem } from './check.ts';
import { CopyTextDecoder } from './copy-text.ts';
import type { Origin } from './origin.ts';
import { formatPosition } from './position.ts';
import { member, publish } from './publication.ts';
import { type Session, withSession } from './session.ts';
import { matchTables, protectWrites, shapeOf } from './shape.ts';
import { createSlot, dropSlot, identifySystem, idleSlotProblems, readSlots } from './slot.ts';
import { followedTables, requireNoObstacle, survey } from './survey.ts';
import type { SurveyedTable } from './table.ts';

/** Starts a new slot, and copies the tables as they were at the point where its stream begins. */
export async function takeSnapshot(
  origin: Origin,
  tables: readonly SourceTable[],
  into: SnapshotWriter,
  signal: AbortSignal,
): Promise<Position> {
  const { reporter } = origin.context;
  let hasSlot = false;
  try {
    return await withSession(origin, { signal }, async (session) => {
      const shape = await prepareServer(session, origin, tables);
      hasSlot = true;
      const { lsn, system } = await adoptNewSlot(session, origin, signal);
      const current = await survey(session, origin);
      if (shapeOf(current) !== shape) throw new SnapshotNeeded('The tables changed as their copy began');
      for (const [table, given] of matchTables(current, tables)) await copyTable(session, table, given, into, reporter);
      return formatPosition(lsn, { system, shape });
    });
  } catch (error) {
    // The slot is of no use without its copy, and would keep log. If this fails too, the next attempt drops it.
    const briefly = { signal: AbortSignal.timeout(3000) };
    if (hasSlot) await withSession(origin, briefly, (session) => dropSlot(session, origin)).catch(() => {});
    throw error;
  }
}

/** Returns the shape that was published. The publication comes first: a slot cannot decode log older than it. */
async function prepareServer(session: Session, origin: Origin, tables: readonly SourceTable[]): Promise<string> {
  const current = await survey(session, origin);
  await protectWrites(session, origin, current);
  requireNoObstacle(current, origin);
  const followed = [...matchTables(current, tables).keys()];
  await dropSlot(session, origin);
  if (origin.ownsPublication)
    await publish(
      session,
      origin.publication,
      followed.map((table) => table.catalog),
    );
  const published = await survey(session, origin);
  const warnings = [
    ...idleSlotProblems(await readSlots(session), origin),
    ...followedTables(published).flatMap((table) => generatedColumnsProblem(table) ?? []),
  ];
  for (const warning of warnings) origin.context.reporter.warn(describeProblem({ ...warning, place: origin.place }));
  return shapeOf(published);
}

/** Leaves `session` in a transaction that sees the database as it was where the slot begins. */
function adoptNewSlot(session: Session, origin: Origin, signal: AbortSignal): Promise<{ lsn: bigint; system: string }> {
  return withSession(origin, { signal, replication: true }, async (replication) => {
    const system = await identifySystem(replication);
    const explanation = setTimeout(() => {
      origin.context.reporter.info(`${origin.place}: the new slot is waiting for transactions that were open to end`);
    }, 3000);
    const { lsn, snapshot } = await createSlot(replication, origin).finally(() => clearTimeout(explanation));
    await session.client.query(
      `begin isolation level repeatable read, read only; set transaction snapshot ${pg.escapeLiteral(snapshot)}`,
    );
    return { lsn, system };
  });
}

async function copyTable(
  session: Session,
  { catalog, columns }: SurveyedTable,
  table: SourceTable,
  into: SnapshotWriter,
  reporter: Reporter,
): Promise<void> {
  const decoder = new CopyTextDecoder(into.table(table), columns);
  const task = `copying ${table.schema}.${table.name}`;
  const total = catalog.estimatedRows || undefined;
  const names = columns.map((column) => quoteName(column.name)).join(', ');

  // Rolling back to the savepoint gives up the table's lock, so a migration waits for one table's copy at most.
  await session.client.query('savepoint copying');
  const chunks = session.client.query(copyStreams.to(`copy (select ${names} from ${member(catalog)}) to stdout`));
  // A connection that breaks after the loop has ended is still reported here.
  chunks.on('error', () => {});
  for await (const chunk of chunks) {
    decoder.write(chunk);
    reporter.progress({ task, done: decoder.rows, total, finished: false });
    await into.room();
  }
  // TRUNCATE and rewrites ignore snapshots: after one, the table looks empty even to an older transaction.
  const rewritten = await session.rows(
    'select from pg_class where oid = any($1) and relfilenode is distinct from pg_relation_filenode(oid)',
    [catalog.leaves.map((leaf) => leaf.oid)],
  );
  if (rewritten.length > 0)
    throw new SnapshotNeeded(`${catalog.root.sqlName} was truncated or rewritten during the copy`);
  await session.client.query('rollback to savepoint copying; release savepoint copying');
  reporter.progress({ task, done: decoder.rows, total: decoder.rows, finished: true });
}
