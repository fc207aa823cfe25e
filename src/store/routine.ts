import { engineBytes } from '../support/memory.ts';
import { KeptPlans } from './kept-plans.ts';
import type { Field } from './session.ts';
import type { Value } from './values.ts';

/** Past this many rows, planning costs little beside the work, and a plan made for few rows may be a bad one. */
export const mostRoutineRows = 4096;
/** A plan holds on to the hash tables of its last run, which take about this much. */
const planBytes = 3e6;
const mostPlans = 128;
const tablesEmptiedTogether = 8;
const mostSelects = 256;

/** What a routine needs of its session. It is not told of these statements. */
export interface Statements {
  run(sql: string): Promise<number>;
  rows(sql: string): Promise<Value[][]>;
  /** The names and types that a query would give, found without running it. */
  columnsOf(query: string): Promise<Field[]>;
}

/** A query, and the CTEs before it that write. Those must stand at the top of whatever statement it goes into. */
export interface Kept {
  readonly name: string;
  readonly select: string;
  readonly ctes: string;
  /** A condition on its columns. It cannot go with CTEs. */
  readonly sought?: string;
}

export interface KeptRows {
  readonly rows: number;
  /** Whether one of them meets the condition that was sought. */
  readonly isFound: boolean;
}

export async function createKept(statements: Statements, { name, select, ctes, sought }: Kept): Promise<KeptRows> {
  const rows = await statements.run(`create or replace temp table ${name} as ${ctes}${select}`);
  const found = sought && rows > 0 ? await statements.rows(`select 1 from ${name} where ${sought} limit 1`) : [];
  return { rows, isFound: found.length > 0 };
}

function areAlike(given: readonly Field[], stored: readonly Field[]): boolean {
  const fits = ({ name, type }: Field, at: number): boolean =>
    name === stored[at]?.name && (type === stored[at].type || type === '"NULL"');
  return given.length === stored.length && given.every(fits);
}

/**
 * A run of small transactions that leave the catalog alone, so that their plans can be kept. Their scratch tables are
 * filled again rather than replaced, and emptied before each commit, so that no row of theirs is ever stored.
 */
export class Routine {
  readonly #statements: Statements;
  readonly #plans: KeptPlans;
  /** With the queries that are known to give each table's own columns. */
  readonly #tables = new Map<string, Set<string>>();
  readonly #filled = new Set<string>();
  #hasCreated = false;
  /** How many have committed. */
  transactions = 0;
  isBroken = false;

  private constructor(statements: Statements, plans: KeptPlans) {
    this.#statements = statements;
    this.#plans = plans;
  }

  static async start(statements: Statements): Promise<Routine> {
    const plans = Math.min(mostPlans, Math.floor(engineBytes() / 8 / planBytes));
    return new Routine(statements, await KeptPlans.start((sql) => statements.run(sql), plans));
  }

  /** A plan that is made after its own transaction has changed the catalog is outdated from the start. */
  statementFor(sql: string): Promise<string> | string {
    return this.#hasCreated ? sql : this.#plans.statementFor(sql);
  }

  async #run(sql: string): Promise<number> {
    return this.#statements.run(await this.statementFor(sql));
  }

  async keep(kept: Kept): Promise<KeptRows> {
    const result = (await this.#fits(kept)) ? await this.#refill(kept) : await this.#create(kept);
    this.#filled.add(kept.name);
    this.isBroken ||= result.rows > mostRoutineRows;
    return result;
  }

  /** An INSERT would cast other columns in silence. */
  async #fits({ name, select, ctes }: Kept): Promise<boolean> {
    const [known, query] = [this.#tables.get(name), ctes + select];
    if (!known || known.has(query)) return known !== undefined;
    const statements = this.#statements;
    if (!areAlike(await statements.columnsOf(query), await statements.columnsOf(`from ${name}`))) return false;
    if (known.size >= mostSelects) known.clear();
    known.add(query);
    return true;
  }

  async #refill({ name, select, ctes, sought }: Kept): Promise<KeptRows> {
    if (this.#filled.has(name)) await this.#run(`delete from ${name}`);
    const insert = `insert into ${name} ${select}`;
    if (!sought) return { rows: await this.#run(ctes + insert), isFound: false };
    const tally = `with kept as (${insert} returning ${sought} as is_sought) select count(*), bool_or(is_sought) from kept`;
    const [[rows, isFound] = []] = await this.#statements.rows(await this.statementFor(tally));
    return { rows: Number(rows), isFound: isFound === true };
  }

  #create(kept: Kept): Promise<KeptRows> {
    // What reads it may now give other columns too.
    this.isBroken ||= this.#tables.has(kept.name);
    this.#hasCreated = true;
    this.#tables.set(kept.name, new Set([kept.ctes + kept.select]));
    return createKept(this.#statements, kept);
  }

  /** Tables are emptied in fixed groups, which takes few statements and few texts. */
  async beforeCommit(): Promise<void> {
    const names = [...this.#tables.keys()];
    for (let start = 0; start < names.length; start += tablesEmptiedTogether) {
      const group = names.slice(start, start + tablesEmptiedTogether);
      if (group.some((name) => this.#filled.has(name)))
        await this.#run(`with ${group.map((name, at) => `emptied${at} as (delete from ${name})`).join(', ')} select 1`);
    }
    if (this.#hasCreated) this.#plans.outdate();
    this.#filled.clear();
    this.#hasCreated = false;
    this.transactions++;
  }

  end(): Promise<void> {
    return this.#plans.release();
  }
}
