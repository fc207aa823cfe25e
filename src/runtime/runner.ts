import type { Batch, Inbox } from '../mirror/inbox.ts';
import type { Project } from '../project/project.ts';
import type { Session } from '../store/session.ts';
import { describeProblem } from '../support/errors.ts';
import type { Reporter } from '../support/reporter.ts';
import { Follower } from './follower.ts';
import { Recovery } from './recovery.ts';
import { createSource } from './sources.ts';
import { BatchRefused, type ProvideFunctions, type StoreState, Ticker } from './ticker.ts';
import type { RunOptions } from './warehouse.ts';

/** How often a tick runs when only a position or the clock has moved. */
const idleTickMs = 1000;
/** After this long with no changes, the write-ahead log is folded into the database file. */
const quietMs = 5000;

export interface RunnerOptions extends RunOptions {
  readonly project: Project;
  readonly storeId: string;
  readonly state: StoreState;
  readonly writer: Session;
  readonly connectReader: () => Promise<Session>;
  readonly provideFunctions: ProvideFunctions;
  readonly reporter: Reporter;
  readonly now: () => number;
}

/** The main loop: a tick starts as soon as the last has ended, with whatever the sources wrote meanwhile. */
export class Runner {
  readonly followers: Follower[] = [];
  readonly #options: RunnerOptions;
  readonly #ticker: Ticker;
  readonly #recovery: Recovery;
  readonly #caughtUp = new Set<string>();
  #interruptSleep: (() => void) | undefined;
  #isWoken = false;
  #isStopping = false;
  #stepStarted = 0;
  #lastTickAt = 0;
  #lastChangeAt: number | undefined;

  constructor(options: RunnerOptions) {
    const { project, writer, state, now, reporter, connectReader } = options;
    this.#options = options;
    this.#ticker = new Ticker(project, writer, state, now, options.provideFunctions);
    this.#recovery = new Recovery({ ticker: this.#ticker, state, reporter, connect: connectReader, wake: this.#wake });
  }

  readonly #wake = (): void => {
    this.#isWoken = true;
    this.#interruptSleep?.();
  };

  readonly stop = (): void => {
    this.#isStopping = true;
    this.#wake();
  };

  async run(): Promise<void> {
    const { project, storeId, state, reporter, once = false, signal } = this.#options;
    if (signal?.aborted) return;
    signal?.addEventListener('abort', this.stop);
    for (const name of Object.keys(state.catalog.positions).filter((source) => !(source in project.sources))) {
      reporter.warn(
        `Source ${name} is no longer in freshet.yaml, so its tables are dropped. If it was PostgreSQL, drop its slot, which has ${storeId} in its name: until then the server keeps its log.`,
      );
    }
    for (const name of Object.keys(project.sources)) {
      const source = await createSource(project, name, storeId, reporter);
      const onFollow = this.#ticker.mirrors.set.bind(this.#ticker.mirrors, name);
      this.followers.push(
        new Follower({ name, source, state, reporter, isImpatient: once, wake: this.#wake, onFollow }),
      );
    }
    const following = Promise.allSettled(this.followers.map((follower) => follower.run().finally(this.stop)));
    try {
      while (!this.#isStopping && !(once && this.#caughtUp.size === this.followers.length)) await this.#step();
      if (!this.#isStopping) await this.#finishCatchingUp();
    } finally {
      signal?.removeEventListener('abort', this.stop);
      for (const follower of this.followers) follower.stop();
      await Promise.all([following, this.#recovery.stop()]);
    }
    for (const result of await following) if (result.status === 'rejected') throw result.reason;
  }

  async #step(): Promise<void> {
    const { once, writer } = this.#options;
    this.#isWoken = false;
    this.#stepStarted = performance.now();
    const isIdleTickDue = Date.now() - this.#lastTickAt >= idleTickMs;
    const batches = new Map<string, Batch>();
    const inboxes = new Map<Batch, Inbox>();
    const caughtUp = this.followers.filter(({ inbox }) => inbox?.isCaughtUp);
    for (const { name, inbox, isDraining } of this.followers) {
      const isPositionDue = isIdleTickDue || isDraining || (once && inbox?.isCaughtUp);
      if (!inbox || !(inbox.hasTransactions || inbox.isFull || (inbox.hasNewPosition && isPositionDue))) continue;
      const batch = await inbox.stage(writer);
      if (!batch) continue;
      batches.set(name, batch);
      inboxes.set(batch, inbox);
    }
    if (batches.size > 0 || this.#ticker.hasRequests || (isIdleTickDue && this.#ticker.followsClock)) {
      await this.#tickUnlessRefused(batches);
      for (const batch of batches.values()) await inboxes.get(batch)?.settle(writer, batch);
    } else if (this.#lastChangeAt !== undefined && Date.now() - this.#lastChangeAt >= quietMs) await this.#checkpoint();
    for (const { name } of caughtUp) this.#caughtUp.add(name);
    for (const follower of this.followers) follower.notice();
    await this.#recovery.examine();
    if (batches.size === 0 && !(once && this.#caughtUp.size === this.followers.length)) await this.#sleep();
  }

  /** A batch that is refused is taken out, and handed back to its source as an error. */
  async #tickUnlessRefused(batches: Map<string, Batch>): Promise<void> {
    try {
      await this.#tick(batches);
    } catch (error) {
      if (!(error instanceof BatchRefused)) throw error;
      this.followers.find(({ name }) => name === error.source)?.notice(error.cause);
      batches.delete(error.source);
      await this.#tickUnlessRefused(batches);
    }
  }

  async #tick(batches: ReadonlyMap<string, Batch>, isLast = false): Promise<void> {
    const { state, onTick, reporter } = this.#options;

    const before = state.catalog.entries;
    const outcome = await this.#ticker.run(batches, isLast);
    const { tick, positions, entries } = state.catalog;
    const now = Date.now();
    this.#lastTickAt = now;
    for (const follower of this.followers) {
      const batch = batches.get(follower.name);
      if (batch && !batch.isSnapshot) follower.acknowledge(batch.position);
      if (batch) follower.lagMs = Math.max(0, now - (batch.committedAt ?? now));
    }
    if (outcome.touched.size > 0) this.#lastChangeAt = now;
    if (outcome.changes > 0) {
      const lagMs = Math.max(
        ...this.followers.map((follower) => (batches.has(follower.name) ? (follower.lagMs ?? 0) : 0)),
      );
      onTick?.({ tick, changes: outcome.changes, durationMs: performance.now() - this.#stepStarted, lagMs, positions });
    }
    for (const [label, { halt }] of entries) {
      if (halt?.cause === 'definition' && halt.problem && halt !== before.get(label)?.halt)
        reporter.warn(`${label} is paused: ${describeProblem(halt.problem)}`);
    }
    await this.#recovery.afterTick(outcome);
  }

  /** Leaves no part paused that could resume, and none lagging. A part that resumes may let another. */
  async #finishCatchingUp(): Promise<void> {
    const { entries } = this.#options.state.catalog;
    let isLagging = [...entries.values()].some(({ halt }) => halt?.cause === 'lag');
    for (let round = 0; round <= entries.size + 2; round++) {
      await this.#recovery.finished();
      await this.#recovery.examine(true);
      await this.#recovery.finished();
      if (!isLagging && !this.#ticker.hasRequests) return;
      await this.#tick(new Map(), true);
      isLagging = false;
    }
  }

  async #checkpoint(): Promise<void> {
    this.#lastChangeAt = undefined;
    await this.#options.writer.dropScratch();
    await this.#options.writer.run('checkpoint');
  }

  async #sleep(): Promise<void> {
    if (this.#isWoken) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#interruptSleep = resolve;
      timer = setTimeout(resolve, this.#recovery.isWaiting ? 100 : idleTickMs / 4);
    });
    clearTimeout(timer);
  }
}
