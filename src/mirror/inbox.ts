import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ChangeWriter, Position, SnapshotWriter, SourceTable, TableWriter } from '../sources/source.ts';
import type { Session } from '../store/session.ts';
import { present } from '../support/errors.ts';
import { EventBuffer, type EventCounter, mayRepeatKey } from './event-buffer.ts';
import { type Events, eventColumnsSql } from './events.ts';
import { keepsHistory, type Mirror } from './mirror.ts';

/** A source waits when this much is in memory. The engine takes a larger transaction in parts, and spills them. */
const mostBufferedBytes = 48 * 2 ** 20;

/** Whole transactions of one source, ready for a tick. */
export interface Batch {
  readonly mirrors: readonly Mirror[];
  /** The tables are described anew. */
  readonly isSnapshot: boolean;
  /** It is a new copy of them too. Otherwise their rows stay as they are. */
  readonly isCopy: boolean;
  /** As `Source.replays`. */
  readonly replays: boolean;
  /** The ends of replays that lie in it or before it. */
  readonly replayed: ReadonlySet<Position>;
  /** When the source began to write to the inbox, in milliseconds since 1970. */
  readonly startedAt: number;
  readonly events: ReadonlyMap<Mirror, Events>;
  readonly files: ReadonlyMap<Mirror, { readonly select: string; readonly place: string }>;
  readonly position: Position;
  /** When its first transaction was committed, in milliseconds since 1970. */
  readonly committedAt: number | undefined;
  readonly throughSeq: number;
}

interface Staged {
  firstSeq: number;
  count: number;
  mayTruncate: boolean;
  mayCopy: boolean;
  mayReplace: boolean;
  mayRepeat: boolean;
  mayLack: number[];
}

export interface InboxOptions {
  /** With `description`, no rows are written: only what is kept beside the mirrors changes. */
  readonly kind: 'snapshot' | 'description' | 'changes';
  readonly replays: boolean;
  /** For each history that is ahead of its mirror, the position that it has reached. */
  readonly replayEnds: ReadonlyMap<Mirror, Position>;
  readonly wake: () => void;
}

function stagingName({ relation }: Mirror): string {
  return `events_${relation.table.name}`;
}

/** Takes what a source writes, and stages it in the writing session for ticks. */
export class Inbox implements ChangeWriter, SnapshotWriter {
  readonly #mirrors: readonly Mirror[];
  readonly replay: ChangeWriter['replay'];
  readonly #options: InboxOptions;
  readonly #startedAt = Date.now();
  /** With the seq of the last event before each. */
  readonly #passedEnds = new Map<Position, number>();
  readonly #isSnapshot: boolean;
  readonly #wake: () => void;
  readonly #counter: EventCounter = { seq: 0, bytes: 0, transaction: 0, committedAt: undefined, isCopy: false };
  readonly #buffers: Map<SourceTable, EventBuffer>;
  readonly #staged = new Map<Mirror, Staged>();
  readonly #created = new Set<Mirror>();
  readonly #files = new Map<Mirror, { select: string; place: string }>();
  #position: Position | undefined;
  #committedSeq = 0;
  #takenSeq = 0;
  #hasNewPosition = false;
  #beganAt: number | undefined;
  #oldestCommit: number | undefined;
  #isCaughtUp = false;
  #isAbandoned = false;
  #waiting: (() => void)[] = [];

  constructor(mirrors: readonly Mirror[], options: InboxOptions) {
    const { kind, replayEnds, wake } = options;
    this.#options = options;
    this.#mirrors = mirrors;
    this.#isSnapshot = kind !== 'changes';
    this.#wake = wake;
    this.#buffers = new Map(
      mirrors.map((mirror) => {
        const buffer = new EventBuffer(this.#counter, mirror.source.columns.length, keepsHistory(mirror));
        buffer.isNews = kind === 'changes' && !replayEnds.has(mirror);
        return [mirror.source, buffer];
      }),
    );
    this.replay = { ends: [...replayEnds.values()], passed: (end) => this.#endReplay(end) };
  }

  #endReplay(passed: Position): void {
    for (const [{ source }, end] of this.#options.replayEnds)
      if (end === passed) present(this.#buffers.get(source), 'a buffer').isNews = true;
    this.#passedEnds.set(passed, this.#counter.seq);
    this.#hasNewPosition ||= this.#position !== undefined;
  }

  table(table: SourceTable): TableWriter {
    return present(this.#buffers.get(table), `the buffer of ${table.name}`);
  }

  load(table: SourceTable, select: string, place: string): void {
    this.#files.set(
      present(
        this.#mirrors.find(({ source }) => source === table),
        `the mirror of ${table.name}`,
      ),
      { select, place },
    );
  }

  begin(committedAt: number | undefined, isCopy = false): void {
    const counter = this.#counter;
    if (committedAt !== undefined) this.#beganAt ??= committedAt / 1000;
    counter.transaction++;
    counter.committedAt = committedAt;
    counter.isCopy = isCopy;
  }

  commit(position: Position): void {
    const wasIdle = !this.hasTransactions;
    if (this.#counter.seq > this.#committedSeq) this.#oldestCommit ??= this.#beganAt ?? Date.now();
    this.#beganAt = undefined;
    this.#committedSeq = this.#counter.seq;
    this.#hasNewPosition ||= position !== this.#position;
    this.#position = position;
    if (wasIdle) this.#wake();
  }

  caughtUp(): void {
    this.#isCaughtUp = true;
    this.#wake();
  }

  async room(): Promise<void> {
    if (!this.isFull || this.#isAbandoned) return nextTurn();
    this.#wake();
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

  get isFull(): boolean {
    return this.#counter.bytes >= mostBufferedBytes;
  }

  get isCaughtUp(): boolean {
    return this.#isCaughtUp;
  }

  get hasTransactions(): boolean {
    return this.#committedSeq > this.#takenSeq || (this.#isSnapshot && this.#hasNewPosition);
  }

  get hasNewPosition(): boolean {
    return this.#hasNewPosition;
  }

  /** Moves the buffered events into the session, outside any transaction, and returns those that are committed. */
  async stage(session: Session): Promise<Batch | undefined> {
    const buffered = this.#mirrors.map((mirror) => [mirror, this.#buffers.get(mirror.source)?.take()] as const);
    const [position, throughSeq, committedAt] = [this.#position, this.#committedSeq, this.#oldestCommit];
    const [isReady, hasTail] = [this.hasTransactions || this.#hasNewPosition, this.#counter.seq > throughSeq];
    [this.#takenSeq, this.#hasNewPosition, this.#oldestCommit, this.#counter.bytes] = [throughSeq, false, undefined, 0];
    const replayed = new Set([...this.#passedEnds].flatMap(([end, seq]) => (seq <= throughSeq ? [end] : [])));
    this.#release();

    for (const [mirror, events] of buffered) {
      if (!events) continue;
      const earlier = this.#staged.get(mirror);
      if (!this.#created.has(mirror)) await this.#empty(session, mirror);
      await session.append(stagingName(mirror), events.grid);
      this.#staged.set(mirror, {
        firstSeq: earlier?.firstSeq ?? events.firstSeq,
        count: (earlier?.count ?? 0) + events.count,
        mayTruncate: earlier?.mayTruncate || events.mayTruncate,
        mayCopy: earlier?.mayCopy || events.mayCopy,
        mayReplace: earlier?.mayReplace || events.mayReplace,
        mayRepeat: earlier !== undefined || mayRepeatKey(events, mirror.relation.table),
        mayLack: [...new Set([...(earlier?.mayLack ?? []), ...events.mayLack])],
      });
    }
    if (!isReady || position === undefined) return undefined;
    const events = new Map<Mirror, Events>();
    for (const [mirror, staged] of this.#staged) {
      if (staged.firstSeq > throughSeq) continue;
      const from = hasTail ? `(from ${stagingName(mirror)} where seq <= ${throughSeq})` : stagingName(mirror);
      events.set(mirror, {
        ...staged,
        from,
        count: hasTail ? Number(await session.value(`select count(*) from ${from}`)) : staged.count,
      });
    }
    return {
      mirrors: this.#mirrors,
      isSnapshot: this.#isSnapshot,
      isCopy: this.#options.kind === 'snapshot',
      replays: this.#options.replays,
      replayed,
      startedAt: this.#startedAt,
      events,
      files: this.#files,
      position,
      committedAt,
      throughSeq,
    };
  }

  async #empty(session: Session, mirror: Mirror): Promise<void> {
    await session.run(
      `create or replace temp table ${stagingName(mirror)} (${eventColumnsSql(mirror.relation.table, keepsHistory(mirror))})`,
    );
    this.#created.add(mirror);
  }

  /** Forgets the events of a batch that is durable, keeping those of a transaction that has not ended. */
  async settle(session: Session, { events, throughSeq }: Batch): Promise<void> {
    for (const [mirror, { count }] of events) {
      const staged = present(this.#staged.get(mirror), 'staged events');
      if (count === staged.count) {
        this.#staged.delete(mirror);
        await this.#empty(session, mirror);
        continue;
      }
      await session.keep(stagingName(mirror), `from ${stagingName(mirror)} where seq > ${throughSeq}`);
      this.#staged.set(mirror, { ...staged, firstSeq: throughSeq + 1, count: staged.count - count });
    }
  }
}
