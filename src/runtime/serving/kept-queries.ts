// DuckDB parses and plans a query to prepare it, and plans it again to start it. One that is kept skips the first half.

import type { Bindable, PreparedQuery, ResultStream } from '../../store/result-stream.ts';
import type { Session } from '../../store/session.ts';
import { bufferBytes } from '../../support/memory.ts';
import type { Statement } from './statement.ts';

/** DuckDB does not count what a prepared query holds, which includes its last values. This is a rough guess. */
function bytesOf({ sql }: Statement, values: readonly Bindable[], { columns }: ResultStream): number {
  const lengths = values.map((it) => (typeof it === 'string' || it instanceof Uint8Array ? it.length : 0));
  return 30_000 + 100 * sql.length + 4000 * columns.length + 2 * lengths.reduce((sum, it) => sum + it, 0);
}

const mostBytes = 32e6;
const shareOfOneConnection = 1 / 4;

/** In order of last use. */
type Kept = Map<Statement, { readonly query: PreparedQuery; readonly bytes: number }>;

/** The statements that readers repeat, each prepared on the connections that ran it. */
export class KeptQueries {
  readonly #bySession = new WeakMap<Session, Kept>();
  readonly #seen = new WeakSet<Statement>();
  #bytes = 0;

  /** A statement is known by its check, so none outlives the grant and the relations that it was checked against. */
  async stream(session: Session, statement: Statement, values: readonly Bindable[]): Promise<ResultStream> {
    const isRepeated = this.#seen.has(statement);
    this.#seen.add(statement);
    if (!isRepeated || !statement.isPlannedEachTime) return session.stream(statement.sql, values);
    const kept: Kept = this.#bySession.get(session) ?? new Map();
    this.#bySession.set(session, kept);
    const query = this.#take(kept, statement) ?? (await session.prepare(statement.sql));
    const stream = await query.stream(values).catch((error: unknown) => {
      query.close();
      throw error;
    });
    const bytes = bytesOf(statement, values, stream);
    kept.set(statement, { query, bytes });
    this.#bytes += bytes;
    this.#shrink(kept);
    return stream;
  }

  #take(kept: Kept, statement: Statement): PreparedQuery | undefined {
    const { query, bytes = 0 } = kept.get(statement) ?? {};
    kept.delete(statement);
    this.#bytes -= bytes;
    return query;
  }

  /** A connection gives up only its own, since another may be busy. */
  #shrink(kept: Kept): void {
    const most = bufferBytes(mostBytes);
    let own = [...kept.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    for (const [oldest, { bytes }] of kept) {
      if (this.#bytes <= most && own <= most * shareOfOneConnection) return;
      this.#take(kept, oldest)?.close();
      own -= bytes;
    }
  }

  /** Call it before the connection closes. */
  forget(session: Session): void {
    const kept: Kept = this.#bySession.get(session) ?? new Map();
    for (const statement of kept.keys()) this.#take(kept, statement)?.close();
  }
}
