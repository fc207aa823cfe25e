import { setClockSql } from '../../sql/clock.ts';
import { parseSyntax, type Syntax } from '../../sql/parse/syntax.ts';
import { quoteName } from '../../sql/quote.ts';
import { type Relation, selectRelationSql, standInSql } from '../../sql/table.ts';
import { type Dialect, Engine } from '../../store/engine.ts';
import type { Session } from '../../store/session.ts';
import { searchPathSql } from '../names.ts';

/** Two instants that no query spells by chance, unlike in every field. */
const clockInstants = ['2001-02-03 04:05:06.789012+00', '2012-11-25 17:43:31.210987+00'] as const;

export interface Bound {
  readonly syntax: Syntax;
  readonly clockInstant: string;
  /** The clock was folded into something else, such as the bounds of a series. */
  readonly hidesClock: boolean;
}

/** An engine with an empty table for each relation, in which DuckDB resolves models' names and types. */
export class Binder {
  readonly session: Session;
  readonly aggregateNames: ReadonlySet<string>;
  readonly volatileNames: ReadonlySet<string>;
  readonly relations: Relation[] = [];
  readonly #engine: Engine;

  private constructor(engine: Engine, session: Session, aggregates: readonly string[], volatile: readonly string[]) {
    this.#engine = engine;
    this.session = session;
    this.aggregateNames = new Set(aggregates);
    // error() is marked volatile only to keep it from being folded.
    this.volatileNames = new Set(volatile.filter((name) => name !== 'error'));
  }

  static async open(dialect: Dialect, tables: readonly Relation[]): Promise<Binder> {
    // The optimiser would bake the tables' emptiness into the bound SQL.
    const engine = await Engine.start({ threads: '1', enable_optimizer: 'false' });
    const session = await engine.connectWithClock(dialect);
    const functions =
      await session.rows(`select distinct function_name, function_type = 'aggregate' from duckdb_functions()
      where function_type = 'aggregate' or stability = 'VOLATILE'`);
    const named = (isAggregate: boolean): string[] =>
      functions.filter((row) => row[1] === isAggregate).map(([name]) => String(name));
    const binder = new Binder(engine, session, named(true), named(false));
    for (const table of tables) await binder.define(table);
    await session.run(`${searchPathSql(tables)}; ${setClockSql(clockInstants[0])}`);
    return binder;
  }

  async define(relation: Relation): Promise<void> {
    await this.session.run(`create schema if not exists ${quoteName(relation.schema)};
      create table ${quoteName(relation.schema, relation.name)} as ${selectRelationSql(relation, standInSql(relation.table))}`);
    this.relations.push(relation);
  }

  /** The query with its stars, aliases, macros and subqueries resolved; undefined if DuckDB cannot print that. */
  async bind(sql: string): Promise<Bound | undefined> {
    const print = async (instant: string): Promise<string | undefined> => {
      await this.session.run(setClockSql(instant));
      const rows = await this.session.rows(`explain (sql) ${sql}`).catch(() => undefined);
      return rows && String(rows[0]?.[1]);
    };
    const [first, second] = [await print(clockInstants[0]), await print(clockInstants[1])];
    const [syntax] = (first && (await parseSyntax(first, this.session).catch(() => undefined))) || [];
    if (!first || !syntax) return undefined;
    const hidesClock = first.replaceAll(clockInstants[0], clockInstants[1]) !== second;
    return { syntax, clockInstant: clockInstants[0], hidesClock };
  }

  close(): void {
    this.session.close();
    this.#engine.close();
  }
}
