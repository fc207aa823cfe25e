import { functionsOf } from '../../functions/library.ts';
import type { Session } from '../../store/session.ts';
import { resultsBytes } from '../../support/memory.ts';
import type { Readers } from '../readers.ts';
import type { StoreState } from '../state.ts';
import type { Audience } from './audience.ts';
import { type Grant, Refusal, type ServeSettings, type StatementOptions } from './contract.ts';
import { HeldResults } from './held-results.ts';
import { KeptQueries } from './kept-queries.ts';
import { MemoryWatch, QueryMemory, unspillableSql } from './memory-watch.ts';
import { Pool } from './pool.ts';
import { checkStatement, type Statement } from './statement.ts';
import { Visibilities, type Visibility } from './visibility.ts';

const mostCheckedCharacters = 1_000_000;

/** What all the readers of one warehouse share. */
export class Reading {
  readonly readers: Readers;
  readonly state: StoreState;
  readonly audience: Audience;
  readonly storeDir: string;
  readonly owner: Grant;
  readonly pool: Pool;
  /** The project's own user has only the process's limit on memory. */
  readonly ownersPool: Pool;
  readonly queryMemory: QueryMemory;
  readonly memory: MemoryWatch;
  readonly results = new HeldResults();
  readonly queries = new KeptQueries();
  readonly counters = { sessions: 0, subscribers: 0, queries: 0, lookUps: 0, lookUpMisses: 0 };
  readonly #visibilities = new Visibilities();
  readonly #provided = new WeakSet<Visibility>();
  readonly #checked = new WeakMap<Visibility, { statements: Map<string, Statement>; characters: number }>();

  constructor({
    readers,
    state,
    audience,
    storeDir,
    owner,
  }: Pick<Reading, 'readers' | 'state' | 'audience' | 'storeDir' | 'owner'>) {
    this.readers = readers;
    this.state = state;
    this.audience = audience;
    this.storeDir = storeDir;
    this.owner = owner;
    this.queryMemory = new QueryMemory(this.limits.query_memory_mb);
    this.pool = new Pool(readers, state, this.queries, this.queryMemory.bytes);
    const measure = async (): Promise<number> =>
      Number(await this.pool.using(readers.asHelper, (session) => session.value(unspillableSql)));
    this.memory = new MemoryWatch(measure, this.queryMemory);
    this.ownersPool = new Pool(readers, state, this.queries);
  }

  get limits(): ServeSettings['limits'] {
    return this.readers.project.serve.limits;
  }

  get lookUpBytes(): number {
    return Math.min(this.limits.look_up_memory_mb * 2 ** 20, resultsBytes() / 3);
  }

  visibility(grant: Grant): Visibility {
    return this.#visibilities.of(grant, this.state.catalog, this.readers.project);
  }

  /** A snapshot does not see a macro that is defined after it began, so one that outlasts a statement needs them all first. */
  async provideAllFunctions(): Promise<void> {
    const visibility = this.visibility(this.owner);
    if (this.#provided.has(visibility)) return;
    await this.readers.withFunctions((await functionsOf(this.readers.project)).names, async () => {});
    this.#provided.add(visibility);
  }

  /** Dashboards repeat their statements, and the check costs more than a small query. */
  async check(
    session: Session,
    visibility: Visibility,
    sql: string,
    parameters: StatementOptions['parameters'],
  ): Promise<Statement> {
    const { sql_length } = this.limits;
    if (sql.length > sql_length && visibility.grant.role !== 'owner')
      throw new Refusal('too-large', `The statement is longer than ${sql_length} characters.`, {
        hint: 'Pass long values as parameters, or raise serve.limits.sql_length.',
      });
    let cache = this.#checked.get(visibility);
    const known = cache?.statements.get(sql);
    if (known && (known.holdsFor?.(parameters ?? []) ?? true)) return known;
    const functions = await functionsOf(this.readers.project);
    const statement = await checkStatement(sql, { session, visibility, functions, parameters });
    if (!cache || cache.characters > mostCheckedCharacters) cache = { statements: new Map(), characters: 0 };
    cache.statements.set(sql, statement);
    cache.characters += sql.length + statement.sql.length;
    this.#checked.set(visibility, cache);
    return statement;
  }
}
