import type { Endpoint } from '../../sources/endpoint.ts';
import { errorNumber, numberOf } from '../../sources/mysql/errors.ts';
import { Session } from '../../sources/mysql/session.ts';
import { requireHost } from '../../sources/mysql/url.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Connection } from '../link.ts';

export interface Server {
  readonly session: Session;
  /** It takes LOAD DATA LOCAL. */
  readonly takesFiles: boolean;
  readonly packetBytes: number;
  /** Tells apart texts that differ only in case, accents or trailing spaces. */
  readonly collation: string;
}

/** Nothing is cut or rounded, and a backslash is text. A vanished client's locks are released. */
const settings = [
  "sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES,NO_ENGINE_SUBSTITUTION'",
  'sql_safe_updates = 0',
  'lock_wait_timeout = 5',
  'innodb_lock_wait_timeout = 5',
  'wait_timeout = 120',
  'net_write_timeout = 120',
];

/** For these sessions, in which a backslash does not escape. */
export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export async function connect(endpoint: Endpoint, signal: AbortSignal): Promise<Connection<Server>> {
  requireHost(endpoint);
  const session = await Session.open(endpoint, signal, { uploads: true });
  if (!(session.isMariaDb ? session.isAtLeast(10, 4) : session.isAtLeast(8, 0, 23)))
    throw new FreshetError(`The server is version ${session.release}.`, {
      place: endpoint.place,
      hint: 'Deliver to MySQL 8.0.23 or MariaDB 10.4, or a later one.',
    });
  await session.run(`SET ${settings.join(', ')}`);
  await session.run('SET SESSION TRANSACTION READ WRITE');
  const [takesFiles, packetBytes] = await session.row('SELECT @@local_infile, @@max_allowed_packet');
  return {
    session: {
      session,
      takesFiles: takesFiles === '1',
      packetBytes: Number(packetBytes),
      collation: session.isMariaDb ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin',
    },
    socket: session.socket,
    isBusy: session.isBusy,
    close: () => session.close(),
  };
}

/**
 * A connection that was given up may live on at the server, with its locks. Each of a sink's takes the same named lock,
 * and so finds the one before it. Its number would not do, since a server that restarts gives it out again.
 */
export async function endPredecessor(session: Session, lock: string): Promise<void> {
  const [holder] = await session.row(`SELECT is_used_lock(${quoteText(lock)})`);
  if (holder)
    await session.run(`KILL ${Number(holder)}`).catch((error: unknown) => {
      if (numberOf(error) !== errorNumber.noSuchConnection) throw error;
    });
  await session.run(`DO get_lock(${quoteText(lock)}, 1)`);
}

const readOnly = 'Connect to the primary.';
const narrower = 'Deliver a model with fewer columns.';
const ownConstraint = 'Drop the constraint or index that was added to the table, or make the model keep it.';

/** By the server's error number. Anything else may pass by itself. */
const remedies: Readonly<Record<number, string>> = {
  1060: 'Give one of the columns another name in the model.',
  1062: ownConstraint,
  1117: narrower,
  1118: narrower,
  1290: readOnly,
  1451: ownConstraint,
  1836: readOnly,
};

export function withRemedy(error: unknown, place: string): unknown {
  const hint = remedies[numberOf(error) ?? 0];
  return hint ? new FreshetError((error as Error).message, { place, hint, cause: error }) : error;
}
