import { createKept, type Kept, type KeptRows, mostRoutineRows, Routine, type Statements } from './routine.ts';

const altersCatalog = /(^|;)\s*(create|drop|alter|attach|detach|use|pragma|rollback|(re)?set (?!variable))/i;
/** A routine that is broken sooner has cost more than it saved, so the next waits twice as long as it did. */
const worthwhileTicks = 8;
const longestWaitTicks = 255;

/** The temporary tables that a session's transactions keep rows in, and the routine that small ticks fall into. */
export class Scratch {
  readonly #statements: Statements;
  /** With their counts of rows. */
  readonly #tables = new Map<string, number>();
  #routine: Routine | undefined;
  #isSmallTick = false;
  #isRepeating = false;
  #waitTicks = 0;
  #waitedTicks = 0;

  constructor(statements: Statements) {
    this.#statements = statements;
  }

  get #active(): Routine | undefined {
    return this.#isSmallTick && this.#isRepeating && !this.#routine?.isBroken ? this.#routine : undefined;
  }

  get keepsPlans(): boolean {
    return this.#active !== undefined;
  }

  /** Is told of each statement, and says what to run for it. */
  statementFor(sql: string): Promise<string> | string {
    if (this.#routine && altersCatalog.test(sql)) this.#breakRoutine();
    return this.#active?.statementFor(sql) ?? sql;
  }

  /** A table that is kept outside a transaction is its maker's to drop. */
  async keep(kept: Kept, isInTransaction: boolean): Promise<KeptRows> {
    if (isInTransaction) this.#tables.set(kept.name, 0);
    const routine = this.#active;
    if (!routine) this.#breakRoutine();
    const result = await (routine?.keep(kept) ?? createKept(this.#statements, kept));
    if (isInTransaction) this.#tables.set(kept.name, result.rows);
    return result;
  }

  #breakRoutine(): void {
    if (this.#routine) this.#routine.isBroken = true;
  }

  async repeating<T>(work: () => Promise<T>): Promise<T> {
    this.#isRepeating = true;
    try {
      return await work();
    } finally {
      this.#isRepeating = false;
    }
  }

  async beforeTick(isSmall: boolean): Promise<void> {
    if (this.#routine?.isBroken || !isSmall) await this.#endRoutine();
    this.#isSmallTick = isSmall;
    if (isSmall && !this.#routine && this.#waitedTicks++ >= this.#waitTicks)
      this.#routine = await Routine.start(this.#statements);
  }

  async #endRoutine(): Promise<void> {
    const routine = this.#routine;
    if (!routine) return;
    const wasWasted = routine.isBroken && routine.transactions < worthwhileTicks;
    this.#waitTicks = wasWasted ? Math.min(this.#waitTicks * 2 + 1, longestWaitTicks) : 0;
    this.#waitedTicks = 0;
    this.#routine = undefined;
    await routine.end();
  }

  /** Nothing reads a tick's scratch tables once it has committed. */
  async beforeTickCommits(): Promise<void> {
    await this.#drop((rows) => rows > mostRoutineRows);
    if (!this.#routine?.isBroken) await this.#routine?.beforeCommit();
  }

  afterTick(): void {
    this.#isSmallTick = false;
  }

  async dropAll(): Promise<void> {
    await this.#endRoutine();
    await this.#drop(() => true);
  }

  async #drop(isUnwanted: (rows: number) => boolean): Promise<void> {
    for (const [name, rows] of this.#tables) {
      if (!isUnwanted(rows)) continue;
      this.#breakRoutine();
      await this.#statements.run(`drop table if exists temp.main.${name}`);
      this.#tables.delete(name);
    }
  }
}
