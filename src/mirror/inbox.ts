import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ChangeWriter, Position, SnapshotWriter, SourceTable, TableWriter } from '../sources/source.ts';
import type { SourceView } from '../sources/view.ts';
import type { CellGrid } from '../store/cell-grid.ts';
import { relaxMemory, squeezeMemory } from '../store/memory.ts';
import type { Session } from '../store/session.ts';
import type { Problem } from '../support/errors.ts';
import { backlogBytes } from '../support/memory.ts';
import type { Batch, TableNews } from './batch.ts';
import { type Commit, Commits } from './commits.ts';
import type { Events } from './events.ts';
import { Gathering } from './gathering.ts';
import type { Mirror } from './mirror.ts';
import { Staging } from './staging.ts';

export interface InboxOptions extends Pick<Batch, 'replays' | 'canCopy'> {
  /** With `description`, no rows are written. */
  readonly kind: 'snapshot' | 'description' | 'changes';
  /** Where the source stands. */
  readonly from: Position | undefined;
  /** For each history that is ahead of its mirror, the position that it has reached. */
  readonly replayEnds: ReadonlyMap<Mirror, Position>;
  /** The tables that the source is to give from their beginning. */
  readonly anew: readonly Mirror[];
  /** The tables that the source had paused. */
  readonly paused: readonly Mirror[];
  readonly wake: () => void;
  readonly lookUp: (
    mirror: Mirror,
    columns: readonly number[],
    select: (rows: string) => string,
  ) => ReturnType<ChangeWriter['lookUp']>;
  readonly sweep: (view: SourceView, mirrors: readonly Mirror[]) => Promise<void>;
}

/** Takes what a source writes, and hands it to ticks as batches of whole transactions. */
export class Inbox implements ChangeWriter, SnapshotWriter {
  readonly mirrors: readonly Mirror[];
  readonly commits: Commits;
  readonly replay: ChangeWriter['replay'];
  readonly anew: ReadonlySet<SourceTable>;
  readonly #options: InboxOptions;
  readonly #staging: Staging;
  readonly #startedAt = Date.now();
  /** With the seq of the last event before each. */
  readonly #passedEnds = new Map<Position, number>();
  readonly #awaitingTruncation: Set<Mirror>;
  readonly #pausedEarlier: Set<Mirror>;
  #news: Commit['news'] = [];
  #beganAt: number | undefined;
  /** Until the source has caught up. */
  #gathering: Gathering | undefined;
  #isCaughtUp = false;
  #isAbandoned = false;
  #waiting: (() => void)[] = [];

  constructor(mirrors: readonly Mirror[], options: InboxOptions) {
    const { kind, replayEnds, anew } = options;
    this.mirrors = mirrors;
    this.#options = options;
    this.commits = new Commits(options.from);
    this.#staging = new Staging('events', mirrors, (mirror) => kind === 'changes' && !replayEnds.has(mirror));
    this.replay = { ends: [...replayEnds.values()], passed: (end) => this.#endReplay(end) };
    this.anew = new Set(anew.map(({ source }) => source));
    this.#awaitingTruncation = new Set(anew);
    this.#pausedEarlier = new Set(options.paused);
    if (kind === 'changes') this.#gathering = new Gathering();
    else this.#news = mirrors.map((mirror) => [mirror, { isCopy: kind === 'snapshot' }]);
  }

  #endReplay(passed: Position): void {
    for (const [{ source }, end] of this.#options.replayEnds)
      if (end === passed) this.#staging.find(source).buffer.isNews = true;
    this.#passedEnds.set(passed, this.#staging.counter.seq);
    this.commits.repeatPosition();
  }

  #tell(table: SourceTable, news: TableNews): void {
    this.#news = [...this.#news, [this.#staging.find(table).mirror, news]];
  }

  table(table: SourceTable): TableWriter {
    return this.#staging.find(table).buffer;
  }

  /** A table's buffered events, if each adds a row. */
  additions(table: SourceTable): CellGrid | undefined {
    return this.#staging.find(table).buffer.additions;
  }

  load(table: SourceTable, select: string, place: string): void {
    this.#tell(table, { isCopy: true, file: { select, place } });
  }

  invalidate(table: SourceTable, reason: string): void {
    // It may be said for each of a million rows.
    if (!this.#news.some(([{ source }, news]) => source === table && news.invalidation))
      this.#tell(table, { invalidation: reason });
  }

  pause(table: SourceTable, problem: Problem | undefined): void {
    this.#pausedEarlier.delete(this.#staging.find(table).mirror);
    this.#tell(table, { pause: problem ?? 'ended' });
  }

  sweep(view: SourceView, tables: readonly SourceTable[]): Promise<void> {
    return this.#options.sweep(
      view,
      tables.map((table) => this.#staging.find(table).mirror),
    );
  }

  lookUp(
    table: SourceTable,
    columns: readonly number[],
    select: (rows: string) => string,
  ): ReturnType<ChangeWriter['lookUp']> {
    return this.#options.lookUp(this.#staging.find(table).mirror, columns, select);
  }

  remember(table: SourceTable, memo: string): void {
    this.#tell(table, { memo });
  }

  begin(committedAt: number | undefined, isCopy = false): void {
    const { counter } = this.#staging;
    if (committedAt !== undefined) this.#beganAt ??= committedAt / 1000;
    counter.transaction++;
    counter.committedAt = committedAt;
    counter.isCopy = isCopy;
  }

  commit(position: Position): void {
    for (const mirror of this.#awaitingTruncation) {
      if (!this.#staging.find(mirror.source).buffer.hasTruncated) continue;
      this.#awaitingTruncation.delete(mirror);
      this.#tell(mirror.source, { isCopy: true });
    }
    const wasIdle = !this.commits.hasTransactions;
    const isForced = this.#options.kind !== 'changes';
    this.commits.add(
      { position, seq: this.#staging.counter.seq, news: this.#news, committedAt: this.#beganAt },
      isForced,
    );
    this.#beganAt = undefined;
    this.#gathering?.noteCommit();
    if (this.#news.length > 0) this.#news = [];
    if (wasIdle) this.#options.wake();
  }

  caughtUp(): void {
    this.commits.addNews([...this.#pausedEarlier].map((mirror) => [mirror, { pause: 'ended' }]));
    this.#pausedEarlier.clear();
    this.#isCaughtUp = true;
    this.#gathering = undefined;
    this.#options.wake();
  }

  async room(): Promise<void> {
    this.#gathering?.noteMore();
    if (!this.isFull || this.#isAbandoned) return nextTurn();
    this.#options.wake();
    await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  /** Lets the source run on to its end, since nothing will be taken any more. */
  abandon(): void {
    this.#isAbandoned = true;
    this.#release();
  }

  #release(): void {
    for (const resume of this.#waiting.splice(0)) resume();
  }

  /** The room for it may have grown since its source began to wait, which only a tick ends. */
  get isFull(): boolean {
    if (this.#waiting.length > 0) return true;
    const isBacklog = this.#gathering !== undefined && this.commits.hasTransactions;
    return isBacklog ? this.#staging.counter.bytes >= backlogBytes() : this.#staging.isFull;
  }

  /** Whether a tick had better wait for more. */
  get isGathering(): boolean {
    return this.#gathering?.isPouring === true && !this.isFull;
  }

  /** How long ago the transaction that is being written committed at its source, if that says. */
  get behindMs(): number {
    return this.#beganAt === undefined ? 0 : Date.now() - this.#beganAt;
  }

  /** It has events whose commit has yet to arrive. */
  get isInTransaction(): boolean {
    return this.#staging.counter.seq > this.commits.seq;
  }

  get isCaughtUp(): boolean {
    return this.#isCaughtUp;
  }

  /** Whether the source has invalidated a table, and no tick has heard of it yet. */
  hasInvalidated(mirror: Mirror): boolean {
    return [...this.commits.news, ...this.#news].some(
      ([subject, { invalidation }]) => subject === mirror && invalidation,
    );
  }

  /** A table's events that no tick has had, committed or not. Call it between ticks. */
  async pending(session: Session, mirror: Mirror): Promise<Events | undefined> {
    await this.#staging.flush(session);
    return (await this.#staging.through(session, Number.POSITIVE_INFINITY)).get(mirror);
  }

  /** A batch of nothing, which leaves the source where it is. */
  emptyBatch(): Batch {
    const { kind, replays, canCopy } = this.#options;
    return {
      mirrors: this.mirrors,
      isDescription: kind !== 'changes',
      canCopy,
      replays,
      replayed: new Set(),
      startedAt: this.#startedAt,
      events: new Map(),
      news: new Map(),
      position: undefined,
      committedAt: undefined,
    };
  }

  /**
   * Moves the buffered events into the session, outside any transaction, and returns those that are committed. Call
   * `settle` once they are durable.
   */
  async stage(session: Session): Promise<{ batch: Batch; settle: () => Promise<void> } | undefined> {
    const taken = this.commits.take();
    this.#gathering?.noteTaken();
    const flushing = this.#staging.flush(session, taken?.seq);
    const replayed = new Set([...this.#passedEnds].flatMap(([end, seq]) => (taken && seq <= taken.seq ? [end] : [])));
    this.#release();
    await flushing;
    const isHuge = this.#options.kind === 'changes' && this.#staging.isHuge;
    if (isHuge) await squeezeMemory(session);
    // The source has started again, perhaps from the middle of a huge transaction.
    if (this.#options.kind !== 'changes') await relaxMemory(session);
    if (!taken) return undefined;
    const { seq, ...rest } = taken;
    const events = await this.#staging.through(session, seq);
    // A snapshot's keys do not repeat, so it needs no folding.
    if (this.#options.kind === 'snapshot')
      for (const [mirror, all] of events) events.set(mirror, { ...all, mayReplace: false });
    return {
      batch: { ...this.emptyBatch(), ...rest, replayed, events },
      settle: async (): Promise<void> => {
        await this.#staging.forget(session, events, seq);
        if (!isHuge) return;
        await session.dropScratch();
        await relaxMemory(session);
      },
    };
  }
}
