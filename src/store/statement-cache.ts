import type { DuckDBConnection, DuckDBPreparedStatement } from '@duckdb/node-api';

const mostStatements = 4096;

/**
 * Ticks run the same texts again and again. DuckDB plans a prepared statement anew each time, but does not parse it,
 * which saves an eighth of a small tick.
 */
export class StatementCache {
  readonly #connection: DuckDBConnection;
  /** In order of last use. A text is prepared only when it comes a second time. */
  readonly #statements = new Map<string, DuckDBPreparedStatement | undefined>();

  constructor(connection: DuckDBConnection) {
    this.#connection = connection;
  }

  async get(sql: string): Promise<DuckDBPreparedStatement | undefined> {
    // Only a single statement can be prepared, and a user's PIVOT may expand to several.
    if (/;|\bpivot/i.test(sql)) return undefined;
    const statement = this.#statements.has(sql)
      ? (this.#statements.get(sql) ?? (await this.#connection.prepare(sql)))
      : undefined;
    this.#statements.delete(sql);
    this.#statements.set(sql, statement);
    for (const [oldest, unused] of this.#statements) {
      if (this.#statements.size <= mostStatements) break;
      unused?.destroySync();
      this.#statements.delete(oldest);
    }
    return statement;
  }
}
