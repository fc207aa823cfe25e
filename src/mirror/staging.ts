import { holdsDocuments } from '../documents/raw.ts';
import type { SourceTable } from '../sources/source.ts';

import type { CellGrid } from '../store/cell-grid.ts';
import type { Session } from '../store/session.ts';
import { WidthWatch } from '../store/wide-rows.ts';
import { present } from '../support/errors.ts';
import { inboxBytes } from '../support/memory.ts';
import { EventBuffer, type EventCounter, mayRepeatKey } from './event-buffer.ts';
import { type Events, eventColumnNames, eventColumnsSql, joinedHints } from './events.ts';
import { keepsHistory, type Mirror } from './mirror.ts';

/** Up to this many events of a transaction that is still open stay in the buffers, at the cost of copying them. */
const mostEventsLeft = 2048;

interface Staged extends Events {
  readonly firstSeq: number;
  /** Set while SQL reads them where they lie. */
  readonly shown?: CellGrid;
}

/** Gathers tables' events in memory. Those that one tick does not take whole go to temporary tables of its session. */
export class Staging {
  readonly counter: EventCounter = { seq: 0, bytes: 0, transaction: 0, committedAt: undefined, isCopy: false };
  readonly #prefix: string;
  readonly #tables: Map<SourceTable, { readonly mirror: Mirror; readonly buffer: EventBuffer }>;
  readonly #staged = new Map<Mirror, Staged>();
  readonly #created = new Set<Mirror>();
  readonly #widths: Map<Mirror, WidthWatch>;
  #flushedSeq = 0;
  #flushedBytes = 0;
  #stagedBytes = 0;

  /** `isNews` says whether a table's events are new to its history. */
  constructor(prefix: string, mirrors: readonly Mirror[], isNews: (mirror: Mirror) => boolean) {
    this.#prefix = prefix;
    this.#widths = new Map(mirrors.map((mirror) => [mirror, new WidthWatch()]));
    this.#tables = new Map(
      mirrors.map((mirror) => {
        const buffer = new EventBuffer(this.counter, mirror.source.columns.length, keepsHistory(mirror));
        buffer.isNews = isNews(mirror);
        return [mirror.source, { mirror, buffer }];
      }),
    );
  }

  find(table: SourceTable): { readonly mirror: Mirror; readonly buffer: EventBuffer } {
    return present(this.#tables.get(table), `the buffer of ${table.name}`);
  }

  /** A source then waits. The engine takes a larger transaction in parts, and spills them. */
  get isFull(): boolean {
    return this.counter.bytes >= inboxBytes();
  }

  /** Whether several buffers' worth have been flushed with none forgotten. */
  get isHuge(): boolean {
    return this.#stagedBytes > 3 * inboxBytes();
  }

  /** Call it outside any transaction. There is room again at once. A tick is about to take the events up to `dueSeq`. */
  async flush(session: Session, dueSeq?: number): Promise<void> {
    const { bytes, seq } = this.counter;
    const isDue = dueSeq !== undefined && dueSeq >= this.#flushedSeq && seq - dueSeq <= mostEventsLeft;
    this.#stagedBytes += bytes;
    this.#flushedBytes = bytes;
    [this.#flushedSeq, this.counter.bytes] = [isDue ? dueSeq : seq, 0];
    const taken = [...this.#tables.values()].map(
      ({ mirror, buffer }) => [mirror, buffer.take(this.#flushedSeq)] as const,
    );
    for (const [mirror, buffered] of taken) {
      if (!buffered) continue;
      const { grid, mayLack, ...rest } = buffered;
      await this.#widths.get(mirror)?.note(session, buffered.count, grid.longValueBytes);
      await this.#spill(session, mirror);
      const earlier = this.#staged.get(mirror);
      const mayRepeat = earlier !== undefined || mayRepeatKey(buffered, mirror.copied);
      const events = { ...rest, bytes, from: this.#nameOf(mirror), mayLack: [...mayLack], mayRepeat };
      // Tables are derived from new documents where they lie.
      const areNewDocuments = !events.mayReplace && holdsDocuments(mirror.source) && !keepsHistory(mirror);
      if (!earlier && (isDue || areNewDocuments)) {
        const names = eventColumnNames(mirror.copied, keepsHistory(mirror)).join(', ');
        const from = `(from ${session.show(events.from, grid, true)} g(${names}))`;
        this.#staged.set(mirror, { ...events, from, shown: grid, grid: areNewDocuments ? grid : undefined });
        continue;
      }
      await this.#append(session, mirror, grid);
      this.#staged.set(mirror, earlier ? { ...earlier, ...joinedHints(earlier, events) } : events);
    }
  }

  async #append(session: Session, mirror: Mirror, grid: CellGrid): Promise<void> {
    if (!this.#created.has(mirror)) await this.#empty(session, mirror);
    await session.append(this.#nameOf(mirror), grid);
  }

  async #spill(session: Session, mirror: Mirror): Promise<void> {
    const staged = this.#staged.get(mirror);
    if (!staged?.shown) return;
    await this.#append(session, mirror, staged.shown);
    session.hide(this.#nameOf(mirror));
    this.#staged.set(mirror, { ...staged, shown: undefined, grid: undefined, from: this.#nameOf(mirror) });
  }

  /** The flushed events up to a seq. */
  async through(session: Session, seq: number): Promise<Map<Mirror, Events>> {
    const events = new Map<Mirror, Events>();
    if (seq < this.#flushedSeq) for (const mirror of this.#staged.keys()) await this.#spill(session, mirror);
    for (const [mirror, staged] of this.#staged) {
      if (staged.firstSeq > seq) continue;
      const from = `(from ${staged.from} where seq <= ${seq})`;
      const part = seq < this.#flushedSeq && {
        from,
        count: Number(await session.value(`select count(*) from ${from}`)),
      };
      events.set(mirror, { ...staged, ...part });
    }
    return events;
  }

  /** Forgets what `through` gave for that seq. */
  async forget(session: Session, events: ReadonlyMap<Mirror, Events>, seq: number): Promise<void> {
    this.#stagedBytes = 0;
    for (const [mirror, { count }] of events) {
      const staged = present(this.#staged.get(mirror), 'staged events');
      if (count === staged.count) {
        this.#staged.delete(mirror);
        if (staged.shown) session.hide(this.#nameOf(mirror));
        else await this.#empty(session, mirror);
        continue;
      }
      await session.keep(staged.from, `from ${staged.from} where seq > ${seq}`);
      this.#staged.set(mirror, {
        ...staged,
        firstSeq: seq + 1,
        count: staged.count - count,
        bytes: this.#flushedBytes,
      });
    }
  }

  async drop(session: Session): Promise<void> {
    for (const mirror of this.#staged.keys()) session.hide(this.#nameOf(mirror));
    for (const mirror of this.#created) await session.run(`drop table if exists temp.main.${this.#nameOf(mirror)}`);
  }

  #nameOf({ copied }: Mirror): string {
    return `${this.#prefix}_${copied.name}`;
  }

  async #empty(session: Session, mirror: Mirror): Promise<void> {
    const columns = eventColumnsSql(mirror.copied, keepsHistory(mirror));
    await session.run(`create or replace temp table ${this.#nameOf(mirror)} (${columns})`);
    this.#created.add(mirror);
  }
}
