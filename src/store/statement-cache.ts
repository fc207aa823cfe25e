import type { DuckDBConnection, DuckDBMaterializedResult, DuckDBPreparedStatement } from '@duckdb/node-api';

const mostStatements = 4096;

/** A prepared EXECUTE holds on to the plan that its name had then, and would run that in the place of a later one. */
function plansReplacedBy(sql: string): string[] {
  const prepared = /^explain analyze prepare (\w+)/.exec(sql)?.[1];
  if (prepared) return [prepared];
  return sql.startsWith('deallocate') ? (sql.match(/(?<=deallocate )\w+/g) ?? []) : [];
}

/**
 * Ticks run the same texts again and again. DuckDB plans a prepared statement anew each time, but does not parse it,
 * which saves an eighth of a small tick.
 */
export class StatementCache {
  readonly #connection: DuckDBConnection;
  /** In order of last use. A text is prepared only when it comes a second time, and only if it is one statement. */
  readonly #statements = new Map<string, DuckDBPreparedStatement | 'seen once' | 'several'>();

  constructor(connection: DuckDBConnection) {
    this.#connection = connection;
  }

  async run(sql: string): Promise<DuckDBMaterializedResult> {
    if (/^\s*rollback/i.test(sql)) this.#forget();
    for (const name of plansReplacedBy(sql)) this.#drop(`execute ${name}`);
    try {
      return await ((await this.#get(sql))?.run() ?? this.#connection.run(sql));
    } catch (error) {
      this.#forget();
      throw error;
    }
  }

  /** A prepared CREATE is used up by running. Once that is undone, DuckDB may run it again as it is, with no columns. */
  #forget(): void {
    for (const sql of this.#statements.keys()) this.#drop(sql);
  }

  #drop(sql: string): void {
    const statement = this.#statements.get(sql);
    if (typeof statement === 'object') statement.destroySync();
    this.#statements.delete(sql);
  }

  async #get(sql: string): Promise<DuckDBPreparedStatement | undefined> {
    // Run again as it was prepared, it would put back the plan that it is to replace.
    if (plansReplacedBy(sql).length > 0) return undefined;
    const known = this.#statements.get(sql);
    const statement = known === 'seen once' ? await this.#prepare(sql) : (known ?? 'seen once');
    this.#statements.delete(sql);
    this.#statements.set(sql, statement);
    for (const oldest of this.#statements.keys()) {
      if (this.#statements.size <= mostStatements) break;
      this.#drop(oldest);
    }
    return typeof statement === 'string' ? undefined : statement;
  }

  /** Only the parser can count statements: it makes several of some SELECTs. */
  async #prepare(sql: string): Promise<DuckDBPreparedStatement | 'several'> {
    const extracted = await this.#connection.extractStatements(sql);
    return extracted.count === 1 ? extracted.prepare(0) : 'several';
  }
}
