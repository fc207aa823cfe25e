import { quoteText } from '../../sql/quote.ts';
import type { ResultStream } from '../../store/result-stream.ts';
import type { Session } from '../../store/session.ts';
import { type Cursor, type Description, type Grant, Refusal } from './contract.ts';
import { StreamCursor } from './cursor.ts';
import { Budget, type CallOptions, type Gate, type Line, refusalOf } from './line.ts';
import type { Pool } from './pool.ts';
import type { Reading } from './reading.ts';
import type { Visibility } from './visibility.ts';

/** A pooled connection while one reader has it: its limits, its snapshot, and the results that take turns on it. */
export class ReaderConnection {
  readonly line: Line;
  readonly isOwner: boolean;
  /** While it is set, statements share one snapshot. Names keep the meaning that they had in it. */
  held: Visibility | undefined;
  readonly #reading: Reading;
  readonly #grant: Grant;
  readonly #pool: Pool;
  readonly #closing = new AbortController();
  /** The cursor that has the connection, and those that have given way. */
  #streaming: StreamCursor | undefined;
  #keeping: StreamCursor[] = [];
  /** A half-read result that has no reader any more, but still has the connection. */
  #unwanted: ResultStream | undefined;
  #isInTransaction = false;
  #hasOwnZone = false;
  #calls = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  private constructor(reading: Reading, grant: Grant, pool: Pool, line: Line) {
    [this.#reading, this.#grant, this.#pool, this.line] = [reading, grant, pool, line];
    this.isOwner = grant.role === 'owner';
    grant.signal.addEventListener('abort', this.#onRevoked);
    if (grant.signal.aborted) this.#onRevoked();
  }

  static async open(reading: Reading, grant: Grant, gate: Gate): Promise<ReaderConnection> {
    grant.signal.throwIfAborted();
    const pool = grant.role === 'owner' ? reading.ownersPool : reading.pool;
    return new ReaderConnection(reading, grant, pool, await pool.take(gate));
  }

  /** Use it only within a call. */
  get session(): Session {
    return this.line.session;
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  readonly #onRevoked = (): void => this.close(this.#grant.signal.reason);

  /** For the calls of one statement, which share its time. */
  timed(signal?: AbortSignal): CallOptions {
    return { signal, budget: this.isOwner ? undefined : new Budget(this.#reading.limits.query_time) };
  }

  async call<T>(work: () => Promise<T>, options: CallOptions): Promise<T> {
    this.signal.throwIfAborted();
    clearTimeout(this.#idleTimer);
    this.#calls++;
    try {
      const stop = (reason: Refusal): void => this.line.stop(reason);
      return await this.line.call(() => this.#reading.memory.during(work, stop, !this.isOwner), options);
    } catch (error) {
      throw refusalOf(error, this.isOwner);
    } finally {
      if (--this.#calls === 0) this.#watchIdleness();
    }
  }

  /** An old snapshot keeps every row that has since been deleted. */
  #watchIdleness(): void {
    if (this.isOwner || this.signal.aborted || !(this.held || this.#streaming)) return;
    const { idle_time } = this.#reading.limits;
    const expire = (): void => {
      const message = `A transaction or an unfinished result was left waiting for ${idle_time / 1000} s.`;
      const hint = 'End it sooner, or raise serve.limits.idle_time.';
      if (this.held || this.#streaming) this.close(new Refusal('timeout', message, { hint }));
    };
    this.#idleTimer = setTimeout(expire, Math.min(idle_time, 2 ** 31 - 1)).unref();
  }

  async #free(): Promise<void> {
    const cursor = this.#streaming;
    if (cursor) {
      this.#keeping = this.#keeping.filter(({ keptBytes }) => keptBytes > 0);
      const kept = this.#keeping.reduce((sum, { keptBytes }) => sum + keptBytes, 0);
      this.#keeping.push(cursor);
      await cursor.giveWay(kept);
    }
    if (!this.#unwanted?.isOpen) return;
    if (this.held) this.#unwanted.close();
    else await this.#unwanted.abandon();
  }

  async #leaveSnapshot(): Promise<void> {
    if (!this.#isInTransaction || this.held || this.#streaming) return;
    const unwanted = this.#unwanted;
    if (unwanted?.isOpen) await this.line.inTurn(() => unwanted.abandon());
    this.#isInTransaction = false;
    await this.session.run('rollback');
  }

  /** Unless it is held, or a cursor still reads it. */
  leaveSnapshotSoon(): void {
    if (!this.signal.aborted) void this.line.after(() => this.#leaveSnapshot()).catch(() => this.close());
  }

  /** Readies it for a statement, on a new snapshot unless one is held. Call it within a call. */
  async enterSnapshot(): Promise<void> {
    await this.#free();
    if (this.held) return;
    await this.#leaveSnapshot();
    await this.#pool.refresh(this.session);
    await this.session.run('begin read only');
    this.#isInTransaction = true;
  }

  /** Gives the connection to a result. `veil` hides what its reader may not be told of a failure. */
  cursor(
    stream: ResultStream,
    description: Description,
    options: CallOptions,
    veil = (error: unknown): unknown => error,
  ): Cursor {
    this.#streaming = new StreamCursor(stream, description, {
      memory: this.#reading.queryMemory,
      results: this.isOwner ? undefined : this.#reading.results,
      call: (work) => this.call(work, options),
      explain: (error) => refusalOf(veil(error), this.isOwner),
      release: (cursor) => {
        if (this.#streaming === cursor) this.#streaming = undefined;
        this.#unwanted = stream;
        stream.stop();
        this.leaveSnapshotSoon();
      },
    });
    return this.#streaming;
  }

  setTimeZone(zone: string): Promise<void> {
    this.#hasOwnZone = true;
    return this.call(async () => {
      await this.#free();
      await this.session.run(`set TimeZone = ${quoteText(zone)}`);
    }, this.timed());
  }

  close(reason: unknown = new Refusal('closed', 'This session is closed.')): void {
    if (this.signal.aborted) return;
    this.#closing.abort(reason);
    this.#grant.signal.removeEventListener('abort', this.#onRevoked);
    clearTimeout(this.#idleTimer);
    this.line.stop(reason);
    for (const cursor of this.#keeping) cursor.fail(reason);
    this.#pool.release(this.line, async () => {
      this.#streaming?.fail(reason);
      this.held = undefined;
      await this.#leaveSnapshot();
      return !this.#hasOwnZone;
    });
  }
}
