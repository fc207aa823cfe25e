import { setTimeout as sleep } from 'node:timers/promises';
import { FreshetError } from '../../support/errors.ts';
import { forAdministrator } from '../../support/hints.ts';
import { errorNumber, isDenied, numberOf } from './errors.ts';
import { comparePlaces, type LogPlace } from './position.ts';
import { quoteText } from './quote.ts';
import { readLogStatus, type Server } from './server.ts';
import type { Session } from './session.ts';

/** The place in the log that a snapshot stands at. */
export interface Point extends LogPlace {
  readonly gtids: string | undefined;
}

interface PointRequest {
  readonly server: Server;
  /** Names the source in errors. */
  readonly place: string;
  /** Called at each try, as the snapshot is started. */
  readonly alongside: () => void;
}

const begin = 'START TRANSACTION WITH CONSISTENT SNAPSHOT';
const triesBeforeLocking = 200;
const rounds = 10;
const [sameAnswers, mostAsked] = [5, 200];

/** Starts a transaction that sees exactly the transactions before the point that it returns. */
export async function beginAtPoint(session: Session, request: PointRequest): Promise<Point> {
  const { server, place, alongside } = request;
  if (server.isMariaDb) {
    await allowUnlocking(session);
    alongside();
    await startSnapshot(session);
    return { ...(await snapshotPlace(session)), gtids: undefined };
  }
  for (let round = 0; round < rounds; round++) {
    const point = (await beginInLull(session, request)) ?? (await beginUnderLock(session, request));
    if (point) return { file: point.file, offset: point.offset, gtids: server.hasGtids ? point.gtids : undefined };
    await sleep(500);
  }
  if (await mayLock(session)) throw new Error('Long statements leave no safe moment to start a copy');
  throw new FreshetError('The server commits without a break, so a copy can start only under a momentary lock', {
    place,
    hint: lockHint(server),
  });
}

export function lockHint({ account }: Server): string {
  return forAdministrator([`GRANT RELOAD, PROCESS ON *.* TO ${account}`]);
}

/** Only outside the log does MariaDB let a transaction give up its lock on a table. That takes BINLOG ADMIN. */
export async function allowUnlocking(session: Session): Promise<void> {
  if (!session.isMariaDb) return;
  await session.rows('SET sql_log_bin = 0').catch((error: unknown) => {
    if (!isDenied(error)) throw error;
  });
}

/** Returns the log's end, which the snapshot is not past. Only MariaDB can say where it stands: see `snapshotPlace`. */
export async function startSnapshot(session: Session): Promise<Point | undefined> {
  await session.rows(begin);
  return session.isMariaDb ? undefined : readLogStatus(session);
}

/**
 * MariaDB passes the answer through variables that all its connections share, so another's SHOW STATUS at the same
 * moment can replace it. Never ask on two connections at once, and believe only an answer that repeats.
 */
export async function snapshotPlace(session: Pick<Session, 'rows'>): Promise<LogPlace> {
  const answers: LogPlace[] = [];
  for (let tries = 0; tries < mostAsked; tries++) {
    const status = Object.fromEntries(await session.rows("SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'"));
    const place = { file: status.Binlog_snapshot_file, offset: Number(status.Binlog_snapshot_position) };
    if (answers[0] && comparePlaces(answers[0], place) !== 0) answers.length = 0;
    if (answers.push(place) === sameAnswers) return place;
    // Without a pause, it can fall into step with the other connection and get its answer each time.
    await sleep(1);
  }
  throw new Error('The server gives no steady answer to where its snapshot stands');
}

/** MariaDB finds them by reading the file up to that place. */
export async function mariaDbGtidsAt(session: Session, { file, offset }: LogPlace): Promise<string | undefined> {
  return (await session.row(`SELECT binlog_gtid_pos(${quoteText(file)}, ${offset})`))[0] ?? undefined;
}

/**
 * MySQL does not say where a snapshot stands. But a transaction owns its GTID, even an anonymous one, from before it is
 * logged until after it is visible. So if none is owned, all of the log so far is visible, and if the log has not grown
 * by the time that the snapshot is taken, nothing else is.
 */
async function beginInLull(session: Session, { server, alongside }: PointRequest): Promise<Point | undefined> {
  const isCommitting = async (): Promise<boolean> =>
    (await session.row('SELECT @@global.gtid_owned'))[0] !== '' ||
    (!server.hasGtids &&
      (await session.row("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'"))[1] !== '0');
  const deadline = performance.now() + 2000;
  for (let tries = 0; tries < triesBeforeLocking && performance.now() < deadline; tries++) {
    const before = await readLogStatus(session);
    if (await isCommitting()) continue;
    alongside();
    const after = await startSnapshot(session);
    if (after && comparePlaces(before, after) === 0) return after;
    await session.rows('ROLLBACK');
  }
  return undefined;
}

export async function mayLock(session: Session): Promise<boolean> {
  const grants = (await session.rows('SHOW GRANTS')).map(
    ([grant]) => /^GRANT (.*) ON \*\.\* TO/.exec(grant ?? '')?.[1],
  );
  const has = (...rights: string[]): boolean =>
    grants.some((granted) => granted?.split(/, ?/).some((right) => [...rights, 'ALL PRIVILEGES'].includes(right)));
  return has('RELOAD', 'FLUSH_TABLES') && has('PROCESS');
}

/** The lock waits for running statements while writers wait for it, so it is never asked for behind a slow one. */
async function beginUnderLock(session: Session, { alongside }: PointRequest): Promise<Point | undefined> {
  if (!(await mayLock(session))) return undefined;
  const [slow] = await session.row(`
    SELECT count(*) FROM information_schema.processlist
    WHERE command IN ('Query', 'Execute') AND info IS NOT NULL AND time > 1`);
  if (slow !== '0') return undefined;
  try {
    await session.rows('SET lock_wait_timeout = 1');
    await session.rows('FLUSH TABLES WITH READ LOCK');
    alongside();
    // Queued together, so that each is sent the moment that the one before is answered.
    const [, point] = await Promise.all([session.rows(begin), readLogStatus(session), session.rows('UNLOCK TABLES')]);
    return point;
  } catch (error) {
    if (numberOf(error) === errorNumber.lockWaitTimeout || isDenied(error)) return undefined;
    throw error;
  } finally {
    await session.rows('SET lock_wait_timeout = DEFAULT');
  }
}
