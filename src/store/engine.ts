import { DuckDBInstance } from '@duckdb/node-api';
import { shadowClockSql } from '../sql/clock.ts';
import { quoteText } from '../sql/quote.ts';
import { Session } from './session.ts';

/** What gives a query's text its meaning, wherever it runs. */
export interface Dialect {
  readonly timeZone: string;
  /** Relative paths in SQL start here. */
  readonly dir: string;
}

/** An in-memory DuckDB. It never fetches an extension. */
export class Engine {
  readonly #instance: DuckDBInstance;

  private constructor(instance: DuckDBInstance) {
    this.#instance = instance;
  }

  static async start(settings: Readonly<Record<string, string>>): Promise<Engine> {
    const offline = { autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' };
    return new Engine(await DuckDBInstance.create(':memory:', { ...offline, ...settings }));
  }

  /** With `clock`, the session's clock functions all give that expression. */
  async connect({ timeZone, dir }: Dialect, clock?: string): Promise<Session> {
    const session = new Session(await this.#instance.connect());
    const settings = { TimeZone: timeZone, Calendar: 'gregorian', file_search_path: dir };
    const statements = Object.entries(settings).map(([name, value]) => `set ${name} = ${quoteText(value)}`);
    await session.run([...statements, clock ? shadowClockSql(clock) : ''].join(';'));
    return session;
  }

  /** Close its sessions first. */
  close(): void {
    this.#instance.closeSync();
  }
}

/** Runs statements in an engine of their own, and returns the rows of the last as text. */
export async function scratchQuery(dialect: Dialect, sql: string): Promise<(string | null)[][]> {
  const engine = await Engine.start({ threads: '1' });
  const session = await engine.connect(dialect);
  try {
    const text = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value));
    return (await session.rows(sql)).map((row) => row.map((value) => (value === null ? null : text(value))));
  } finally {
    session.close();
    engine.close();
  }
}
