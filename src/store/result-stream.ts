import { blobValue, type DuckDBPreparedStatement, type DuckDBResult } from '@duckdb/node-api';
import { Chunk } from './chunk.ts';
import { noteChunksRead } from './garbage.ts';
import { rethrowExplained } from './out-of-memory.ts';
import type { Field } from './session.ts';
import type { Value } from './values.ts';

export type Bindable = string | number | boolean | null | bigint | Uint8Array;

/** A name that comes again gets a number, as in a:1. The driver's own can be the name of another column. */
export function readFields(result: DuckDBResult): Field[] {
  const names = result.columnNames();
  const taken = new Set(names);
  const repeats = new Map<string, number>();
  return names.map((given, index) => {
    let name = given;
    let repeat = repeats.get(given);
    if (repeat !== undefined) while (taken.has(name)) name = `${given}:${++repeat}`;
    repeats.set(given, repeat ?? 0);
    taken.add(name);
    const type = result.columnType(index);
    return { name, type: type.alias ?? type.toString() };
  });
}

/** With `mayHaveSpare`, values that the statement does not use are left out. */
function bindAll(statement: DuckDBPreparedStatement, values: readonly Bindable[], mayHaveSpare: boolean): void {
  const { parameterCount } = statement;
  const names = Array.from({ length: parameterCount }, (_, index) => statement.parameterName(index + 1));
  const needed = Math.max(0, ...names.map((name, index) => Number(name) || index + 1));
  if (values.length < needed || (values.length > needed && !mayHaveSpare))
    throw new Error(`Invalid Input Error: The statement takes ${needed} parameters, and was given ${values.length}.`);
  const bound = names.map((name, index) => {
    const value = values[(Number(name) || index + 1) - 1] ?? null;
    return [name, value instanceof Uint8Array ? blobValue(value) : value];
  });
  statement.bind(Object.fromEntries(bound));
}

interface QueryHost {
  during(start: () => Promise<ResultStream>): Promise<ResultStream>;
  interrupt(): void;
}

/**
 * DuckDB plans it anew at each start only if it reads a table. Any other goes on with the views, macros and time zone
 * of when it was prepared.
 */
export class PreparedQuery {
  readonly #statement: DuckDBPreparedStatement;
  readonly #host: QueryHost;

  constructor(statement: DuckDBPreparedStatement, host: QueryHost) {
    this.#statement = statement;
    this.#host = host;
  }

  async stream(values: readonly Bindable[], mayHaveSpare = false): Promise<ResultStream> {
    bindAll(this.#statement, values, mayHaveSpare);
    const start = async (): Promise<ResultStream> =>
      new ResultStream(await this.#statement.stream(), this.#host.interrupt);
    return this.#host.during(start).catch(rethrowExplained);
  }

  /** A result that it has started goes on. */
  close(): void {
    this.#statement.destroySync();
  }
}

/** A result that is computed as it is read. Until it ends or is closed, its session can run nothing else. */
export class ResultStream {
  readonly columns: readonly Field[];
  readonly #result: DuckDBResult;
  #interrupt: (() => void) | undefined;
  #chunks = 0;
  #sampledBytes = 0;

  constructor(result: DuckDBResult, interrupt: () => void) {
    this.#interrupt = interrupt;
    this.#result = result;
    this.columns = readFields(result);
  }

  async next(): Promise<Chunk | undefined> {
    const native = await this.#result.fetchChunk().catch((error: unknown) => {
      this.#end();
      return rethrowExplained(error);
    });
    if (native && native.rowCount > 0) return this.#noted(new Chunk(native));
    this.#end();
    return undefined;
  }

  /** To measure takes time, so small results are spared it, and large ones are sampled. */
  #noted(chunk: Chunk): Chunk {
    if (this.#chunks % 8 === 1 || (this.#chunks === 0 && chunk.rowCount > 1000)) this.#sampledBytes = chunk.size;
    this.#chunks++;
    noteChunksRead(this.#sampledBytes);
    return chunk;
  }

  async rows(): Promise<Value[][]> {
    const chunks: Value[][][] = [];
    for (let chunk = await this.next(); chunk; chunk = await this.next()) chunks.push(chunk.rows());
    return chunks.flat();
  }

  get isOpen(): boolean {
    return this.#interrupt !== undefined;
  }

  /** Stops DuckDB from computing ahead. The result must still be closed or abandoned. */
  stop(): void {
    this.#interrupt?.();
  }

  /** Blocks this thread until DuckDB notices, which it does not inside one call of a function. */
  close(): void {
    this.stop();
    this.#end();
  }

  /** Closes it without blocking, but fails the transaction. */
  async abandon(): Promise<void> {
    this.stop();
    while (this.isOpen) await this.next().catch(() => {});
  }

  #end(): void {
    this.#interrupt = undefined;
    this.#result.closeSync();
  }
}
