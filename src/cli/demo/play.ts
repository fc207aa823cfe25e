import { setTimeout as sleep } from 'node:timers/promises';
import type { Addresses, Warehouse } from '../../index.ts';
import { rest } from '../../support/abort.ts';
import { Boards } from './board.ts';
import { Meter } from './meter.ts';
import type { Feed, Scenario } from './scenario.ts';
import type { Screen } from './screen.ts';

const WRITE_INTERVAL_MS = 20;
/** The simulation waits when it is this far ahead, so that a slow machine builds no endless backlog. */
const MAX_BACKLOG_SECONDS = 5;

export interface Play {
  readonly scenario: Scenario;
  readonly feed: Feed;
  readonly warehouse: Warehouse;
  readonly screen: Screen;
  /** Changes a second. */
  readonly rate: number;
  readonly seconds: number | undefined;
  readonly signal: AbortSignal;
  readonly onListening: (addresses: Addresses) => void;
}

/** Feeds and follows changes until the time is up or `signal` aborts, then lets the warehouse catch up. */
export async function play(options: Play): Promise<{ meter: Meter; boards: Boards }> {
  const { scenario, feed, warehouse, screen, rate, seconds = Number.POSITIVE_INFINITY, signal, onListening } = options;
  const meter = new Meter();
  const boards = new Boards();
  const onTick = meter.add.bind(meter);
  const readBoards = async (): Promise<void> =>
    boards.update((await warehouse.query(scenario.boardQuery(feed.schema))).rows);
  const ending = new AbortController();

  async function write(): Promise<void> {
    let due = 0;
    let dueAt = 0;
    while (!signal.aborted && !ending.signal.aborted && meter.elapsedMs < seconds * 1000) {
      await sleep(WRITE_INTERVAL_MS);
      const now = meter.elapsedMs;
      const most = Math.min(scenario.changeCount + rate, meter.changes + rate * MAX_BACKLOG_SECONDS + 10);
      due = Math.min(due + ((now - dueAt) * rate) / 1000, most);
      dueAt = now;
      if (due > scenario.changeCount) await feed.write(due - scenario.changeCount, meter.changes);
    }
  }

  async function watch(): Promise<void> {
    while (!ending.signal.aborted) {
      await readBoards();
      screen.show(meter, boards);
      await rest(screen.intervalMs, ending.signal);
    }
  }

  // The first to end, well or badly, ends the others.
  const parts = [warehouse.run({ signal: ending.signal, serve: true, onListening, onTick }), write(), watch()];
  await Promise.allSettled(parts.map((part) => part.finally(() => ending.abort())));
  screen.clear();
  await Promise.all(parts);
  await warehouse.run({ once: true, onTick });
  await readBoards();
  return { meter, boards };
}
