import type { SourceTable } from '../source.ts';
import type { NativeTable, SourceView } from '../view.ts';
import { sqlName } from './catalog.ts';
import type { Origin } from './origin.ts';
import { beginAtPoint, type Point } from './point.ts';
import { comparePlaces, parsePosition } from './position.ts';
import { nativeColumns, noticeChange, Reader, type ReaderOptions } from './reader.ts';
import { requireNoObstacle, type Server } from './server.ts';
import { Session } from './session.ts';
import { matchTables, survey } from './survey.ts';
import { Twin } from './twin.ts';

/** The server as it is at one point in its log. */
interface Snapshot extends ReaderOptions {
  readonly server: Server;
  readonly point: Point;
  readonly session: Session;
  readonly twin: Twin | undefined;
  readonly close: () => void;
}

/** From this many rows on, a table is worth a second connection, and a file. */
export const manyRows = 10_000;

export async function openSnapshot(
  origin: Origin,
  given: readonly SourceTable[],
  signal: AbortSignal,
): Promise<Snapshot> {
  const opened: { close(): void }[] = [];
  const close = (): void => {
    for (const connection of opened) connection.close();
  };
  const open = async (): Promise<Session> => {
    const session = await Session.open(origin, signal);
    opened.push(session);
    return session;
  };
  const opening = [open(), open()] as const;
  try {
    const [session, outside] = await Promise.all(opening);
    const current = await survey(session, origin);
    const { server } = current;
    requireNoObstacle(server, origin.place);
    const tables = new Map(matchTables(current, given).map((table) => [table.described, table]));
    const isLarge = [...tables.values()].some(({ catalog }) => catalog.estimatedRows >= manyRows);
    const twin = isLarge ? await Twin.connect(origin, server, signal) : undefined;
    if (twin) opened.push(twin);
    const point = await beginAtPoint(session, { server, place: origin.place, alongside: () => twin?.begin() });
    await Promise.all([session.rows('SAVEPOINT unlocked'), twin?.keepIfAt(point)]);
    return { origin, tables, outside, server, point, session, twin, close };
  } catch (error) {
    await Promise.allSettled(opening);
    close();
    throw error;
  }
}

export function viewOf(snapshot: Snapshot): SourceView {
  const { session, server, point, twin } = snapshot;
  const reader = new Reader(session, snapshot);
  const query: NativeTable['query'] = (sql) => session.scan(sql).catch(noticeChange);
  return {
    dialect: 'mysql',
    locate(position): number {
      const parsed = parsePosition(position);
      return parsed.server === server.id ? comparePlaces(parsed, point) : -1;
    },
    copy: (table, into, where) => reader.copy(table, into, where),
    async native(table): Promise<NativeTable> {
      const catalog = await reader.lock(table);
      const native = { from: sqlName(catalog), columns: nativeColumns(catalog), query };
      if (!twin?.isOpen || catalog.estimatedRows < manyRows) return native;
      return { ...native, queryBeside: async (sql) => (await twin.scan(sql)) ?? query(sql) };
    },
    close: async () => snapshot.close(),
  };
}
