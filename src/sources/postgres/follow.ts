import { type ChangeWriter, type Position, SnapshotNeeded, type SourceTable } from '../source.ts';
import type { Feedback } from './feedback.ts';
import type { Origin } from './origin.ts';
import { formatLsn, parsePosition } from './position.ts';
import { endOfLog } from './server.ts';
import { withSession } from './session.ts';
import { matchTables, protectWrites, shapeOf, watchShape } from './shape.ts';
import { claimSlot, identifySystem } from './slot.ts';
import { type Heartbeat, streamSlot } from './stream.ts';
import { requireNoObstacle, survey } from './survey.ts';
import { Transactions } from './transactions.ts';

export interface FollowRequest {
  readonly tables: readonly SourceTable[];
  readonly from: Position;
  readonly into: ChangeWriter;
  readonly feedback: Feedback;
  readonly heartbeat: Heartbeat;
}

/** Makes sure that the log continues the mirror, then streams it while a second connection watches the catalog. */
export async function follow(origin: Origin, request: FollowRequest, signal: AbortSignal): Promise<void> {
  const { into, feedback, heartbeat } = request;
  const { lsn: from, ...lineage } = parsePosition(request.from);
  // Once streaming, the replication connection is not cut by an abort but closes in order.
  const starting = new AbortController();
  const running = new AbortController();
  let stoppable = starting;
  const stop = (): void => stoppable.abort();
  if (signal.aborted) return;
  signal.addEventListener('abort', stop);

  try {
    await withSession(origin, { signal }, async (session) => {
      const goal = await endOfLog(session);
      const current = await survey(session, origin);
      await protectWrites(session, origin, current);
      requireNoObstacle(current, origin);
      await withSession(origin, { signal: starting.signal, replication: true }, async (replication) => {
        if ((await identifySystem(replication)) !== lineage.system) {
          throw new SnapshotNeeded('The server is not the one that the mirror was copied from');
        }
        if (goal < from) {
          throw new SnapshotNeeded(
            `The server's log ends at ${formatLsn(goal)}, before the mirror's ${formatLsn(from)}`,
          );
        }
        await claimSlot(session, origin, from);
        const tables = matchTables(current, request.tables);
        if (shapeOf(current) !== lineage.shape) {
          throw new SnapshotNeeded('The tables or their publication have changed since they were copied');
        }
        signal.throwIfAborted();
        stoppable = running;
        const transactions = new Transactions(tables, { lineage, from, goal }, into);
        const consumer = { transactions, feedback, heartbeat, room: () => into.room() };
        const streaming = streamSlot(replication, origin, consumer, running.signal);
        try {
          await Promise.race([streaming, watchShape(session, origin, current, running.signal)]);
        } finally {
          running.abort();
          await streaming.catch(() => {});
        }
      });
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    signal.removeEventListener('abort', stop);
  }
}
