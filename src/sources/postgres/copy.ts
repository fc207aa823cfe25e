import { quoteName } from '../../sql/quote.ts';
import type { SnapshotWriter } from '../source.ts';
import { CopyOut } from './copy-out.ts';
import { CopyTextDecoder } from './copy-text.ts';
import { whileLocked } from './locking.ts';
import type { Origin } from './origin.ts';
import { member } from './publication.ts';
import type { Session } from './session.ts';
import { spool, spoolPath } from './spool.ts';
import type { TrackedTable } from './tracked-table.ts';

interface CopyRequest {
  readonly table: TrackedTable;
  readonly into: Pick<SnapshotWriter, 'table' | 'room'>;
  /** Lets a large table be given as a file. */
  readonly load?: SnapshotWriter['load'];
  readonly where?: string;
}

export function startCopy(session: Session, select: string): CopyOut {
  const rows = session.client.query(new CopyOut(`copy (${select}\n) to stdout`));
  // A connection that breaks after the reader has gone is still reported here.
  return rows.on('error', () => {});
}

/** Awaits `room` after each chunk. */
export async function decodeRows(rows: CopyOut, decoder: CopyTextDecoder, room: () => Promise<void>): Promise<void> {
  for await (const chunk of rows) {
    decoder.write(chunk);
    await room();
  }
}

/** Copies a table as the session's open transaction sees it. */
export async function copyTable(
  session: Session,
  origin: Origin,
  { table, into, load, where }: CopyRequest,
): Promise<void> {
  const { given, surveyed } = table;
  const { catalog, columns } = surveyed;
  const { reporter } = origin.context;
  const task = `copying ${given.schema}.${given.name}`;
  const names = columns.map((column) => quoteName(column.name)).join(', ');
  await whileLocked(session, surveyed, async () => {
    const path = load && (await spoolPath(session, origin, surveyed));
    const rows = startCopy(session, `select ${names} from ${member(catalog)} ${where ? `where ${where}` : ''}`);
    const total = catalog.estimatedRows || undefined;
    const tell = (): void => void (where || reporter.progress({ task, done: rows.rows, total, finished: false }));
    if (path) {
      const types = columns.map((column) => column.mapped());
      load(given, await spool(rows, path, types, tell), catalog.root.sqlName);
    } else {
      await decodeRows(rows, new CopyTextDecoder(into.table(given), table.readings()), () => {
        tell();
        return into.room();
      });
    }
    if (!where) reporter.progress({ task, done: rows.rows, total: rows.rows, finished: true });
  });
  table.requireSameDigits();
}
