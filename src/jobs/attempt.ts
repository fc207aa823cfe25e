import { unlessAborted } from '../support/abort.ts';
import { Database } from './database.ts';
import type { JobContext, JobDatabase, StepFunction, WindowContext } from './define.ts';
import { JobFault, refuse } from './faults.ts';
import type { Job } from './job.ts';
import type { Journal } from './journal.ts';
import type { Fence, Receipt } from './ledger.ts';
import type { Lines, Targets } from './lines.ts';
import type { RunSettings } from './progress.ts';
import type { Known } from './units.ts';

/** What a run notes of a frozen copy or an export. */
interface Closed {
  readonly rows?: number;
  readonly files?: readonly { readonly rows: number }[];
  readonly notices?: readonly string[];
}

type Closing = {
  readonly [Call in 'freeze' | 'export']: (...args: Parameters<JobContext[Call]>) => Promise<Closed>;
};

/** What lies around a run. */
export interface Surroundings extends RunSettings {
  readonly targets: Targets;
  readonly journal: Journal;
  readonly signal: AbortSignal;
  /** The project's name. */
  readonly scope?: string;
  readonly fence?: Fence;
  readonly receipt?: Receipt;
  readonly warehouse?: Closing;
}

export interface Occasion {
  /** What the step is called in logs. */
  readonly label: string;
  readonly isInTransaction: boolean;
  readonly isWindow?: boolean;
  /** Its statements are only tallied. */
  readonly isQuiet?: boolean;
  /** In a dry run, tables are made and then rolled back, so that later queries find them. */
  readonly triesCreating?: boolean;
}

/**
 * One try at a step. A statement that fails dooms it even if the error is caught, because the database may have
 * rolled back all that came before, and the step must not then be marked as done.
 */
export class Attempt {
  readonly db: JobDatabase;
  readonly isDryRun: boolean;
  readonly isWindow: boolean;
  readonly triesCreating: boolean;
  /** How many rows it has written. */
  rows = 0;
  readonly #job: Job;
  readonly #around: Surroundings;
  readonly #lines: Lines;
  readonly #occasion: Occasion;
  readonly #pending = new Set<Promise<unknown>>();
  #failure: { readonly error: unknown } | undefined;

  constructor(job: Job, around: Surroundings, lines: Lines, occasion: Occasion) {
    this.#job = job;
    this.#around = around;
    this.#lines = lines;
    this.#occasion = occasion;
    this.isDryRun = around.dryRun === true;
    this.isWindow = occasion.isWindow === true;
    this.triesCreating = occasion.triesCreating === true;
    this.db = new Database(lines.to(job.connection), this, occasion.isInTransaction);
  }

  #context(): JobContext {
    return {
      connection: this.#connection.bind(this),
      freeze: this.#freeze.bind(this),
      export: this.#export.bind(this),
      log: this.#log.bind(this),
      signal: this.#around.signal,
      isDryRun: this.isDryRun,
    };
  }

  #connection(name: string): JobDatabase {
    return name === this.#job.connection ? this.db : new Database(this.#lines.to(name), this, false);
  }

  #freeze(...[model, options]: Parameters<Closing['freeze']>): Promise<unknown> {
    return this.track(this.#close(`freeze ${model} as ${options?.as}`, (it) => it.freeze(model, options)));
  }

  #export(...[what, options]: Parameters<Closing['export']>): Promise<unknown> {
    // A URL may hold a secret.
    const to = String(options?.to).replace(/(?<=:\/\/)[^/]*@|\?.*/g, '');
    return this.track(this.#close(`export to ${to}`, (it) => it.export(what, options)));
  }

  #log(message: string): void {
    this.#around.journal.log(String(message));
  }

  async #close(summary: string, work: (warehouse: Closing) => Promise<Closed>): Promise<unknown> {
    const { warehouse = refuse('Only a job in a project can freeze or export.') } = this.#around;
    this.throwIfFailed();
    if (this.isDryRun) return this.note(`would ${summary}`);
    const startedAt = performance.now();
    const result = await work(warehouse);
    const rows = result.rows ?? result.files?.reduce((sum, file) => sum + file.rows, 0) ?? 0;
    this.tally(summary, rows, performance.now() - startedAt, false);
    for (const notice of result.notices ?? []) this.warnOnce(notice);
    return result;
  }

  /** The step ends only when this has, whether or not it awaits it. */
  track<T>(working: Promise<T>): Promise<T> {
    this.#pending.add(working);
    working.then(
      () => this.#pending.delete(working),
      (error: unknown) => {
        this.#failure ??= { error };
        this.#pending.delete(working);
      },
    );
    return working;
  }

  throwIfFailed(): void {
    this.#around.signal.throwIfAborted();
    if (this.#failure) throw this.#failure.error;
  }

  /** Runs the user's code, and waits for the statements that it started. A cancel does not wait for the code itself. */
  async perform(work: StepFunction<WindowContext>, known: Known = {}): Promise<unknown> {
    const { signal } = this.#around;
    let result: unknown;
    try {
      signal.throwIfAborted();
      const context = Object.assign(this.#context(), known) as WindowContext;
      result = await unlessAborted(Promise.resolve(work(this.db, context)), signal);
    } catch (error) {
      this.#failure ??= { error };
    }
    while (this.#pending.size > 0) await Promise.allSettled(this.#pending);
    this.throwIfFailed();
    return result;
  }

  end(): void {
    this.#failure ??= ended;
  }

  note(text: string): void {
    this.#around.journal.log(`  ${text}`);
  }

  warnOnce(text: string): void {
    this.#around.journal.warnOnce(text);
  }

  tally(summary: string, rows: number, ms: number, writes: boolean): void {
    if (writes) this.rows += rows;
    this.#around.journal.tally(this.#occasion.label, summary, rows, ms);
    if (this.#occasion.isQuiet) return;
    const text = summary.length > 200 ? `${summary.slice(0, 200)}…` : summary;
    this.note(`${text} (${rows} row${rows === 1 ? '' : 's'}, ${ms.toFixed(1)} ms)`);
  }
}

const ended = {
  error: new JobFault('A connection was used after its step had ended.', { hint: 'Await all that a step starts.' }),
};
