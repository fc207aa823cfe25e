import type { ResultStream } from '../../store/result-stream.ts';
import { readAheadBytes } from '../../store/thrift.ts';
import { type Chunk, type Cursor, type Description, type Field, Refusal } from './contract.ts';
import type { HeldResults } from './held-results.ts';
import type { QueryMemory } from './memory-watch.ts';

/** A server copies a chunk a few times over as it encodes it. */
const copies = 4;

export interface CursorHost {
  readonly memory: QueryMemory;
  /** Absent for the project's own user, whose chunks may have any size. */
  readonly results: HeldResults | undefined;
  /** Runs work in the session's turn, within the statement's time. */
  call<T>(work: () => Promise<T>): Promise<T>;
  /** What the reader may be told of a failure. */
  explain(error: unknown): unknown;
  /** It needs the connection no longer. The host closes the stream. */
  release(cursor: StreamCursor): void;
}

export class StreamCursor implements Cursor {
  readonly columns: readonly Field[];
  readonly notices: readonly string[];
  readonly #host: CursorHost;
  readonly #kept: { readonly chunk: Chunk; readonly size: number }[] = [];
  #stream: ResultStream | undefined;
  #failure: unknown;
  #readBytes = 0;
  /** The memory that its rows take since it gave way to another statement. */
  keptBytes = 0;

  constructor(stream: ResultStream, { columns, notices }: Description, host: CursorHost) {
    this.#stream = stream;
    this.columns = columns;
    this.notices = notices;
    this.#host = host;
  }

  async next(): Promise<Chunk | undefined> {
    try {
      return this.#stream ? await this.#host.call(() => this.#fetch()) : this.#takeKept();
    } catch (error) {
      this.fail(error);
      throw error;
    }
  }

  #takeKept(): Chunk | undefined {
    if (this.#failure) throw this.#failure;
    const { chunk, size = 0 } = this.#kept.shift() ?? {};
    this.keptBytes -= size;
    if (!chunk) this.#host.results?.release(this);
    return chunk;
  }

  async #fetch(): Promise<Chunk | undefined> {
    // Another statement may have had its turn first.
    if (!this.#stream) return this.#takeKept();
    const chunk = await this.#read();
    if (!chunk) this.#release();
    else if (this.#stream && this.#host.results) this.#count(chunk, this.#host.results);
    return chunk;
  }

  #count({ size }: Chunk, results: HeldResults): void {
    const { memory } = this.#host;
    if (size * copies > memory.bytes) throw memory.refusal(memory.bytes / copies);
    this.#readBytes += size;
    // Only a result that has proved large is taken to have more waiting in DuckDB.
    results.hold(this, size * copies + Math.min(this.#readBytes * copies, readAheadBytes()), true);
  }

  async #read(): Promise<Chunk | undefined> {
    return this.#stream?.next().catch((error: unknown) => Promise.reject(this.#host.explain(error)));
  }

  /** Reads the rest into memory, to free the connection. Call it in the session's turn. */
  async giveWay(keptByOthers: number): Promise<void> {
    const { memory, results } = this.#host;
    try {
      for (let chunk = await this.#read(); chunk && this.#stream; chunk = await this.#read()) {
        const { size } = chunk;
        this.#kept.push({ chunk, size });
        this.keptBytes += size;
        if (keptByOthers + this.keptBytes > memory.bytes)
          throw new Refusal('too-large', 'An unfinished result is too large to keep while another statement runs.', {
            hint: `Read it to its end first, use a second connection, or raise ${memory.setting}.`,
          });
        results?.hold(this, this.keptBytes, false);
      }
      this.#release();
    } catch (error) {
      this.fail(error);
      throw error;
    }
  }

  #release(): void {
    const stream = this.#stream;
    this.#stream = undefined;
    if (stream) this.#host.release(this);
    if (this.#kept.length === 0) this.#host.results?.release(this);
  }

  /** So that a result that was cut short never seems complete. */
  fail(error: unknown): void {
    this.#failure ??= error;
    this.#release();
    this.close();
  }

  close(): void {
    this.#kept.length = 0;
    this.keptBytes = 0;
    this.#release();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Chunk> {
    try {
      for (let chunk = await this.next(); chunk; chunk = await this.next()) yield chunk;
    } finally {
      this.close();
    }
  }
}
