import type { Batch } from '../mirror/inbox.ts';
import { type Mirror, relationsOf } from '../mirror/mirror.ts';
import type { Learned } from '../models/compile/model.ts';
import { type CompiledModel, compileProject } from '../models/compile/project.ts';
import { StageCosts } from '../models/maintain/costs.ts';
import { Maintainer } from '../models/maintain/maintainer.ts';
import { searchPathSql } from '../models/names.ts';
import { mayReadClock } from '../models/stage.ts';
import type { Project } from '../project/project.ts';
import { setClockSql } from '../sql/clock.ts';
import { quoteName } from '../sql/quote.ts';
import { type Relation, relationLabel } from '../sql/table.ts';
import { plainMessage } from '../store/failing-row.ts';
import type { Session } from '../store/session.ts';
import { FreshetError, type Problem, toProblem } from '../support/errors.ts';
import { type Catalog, learnedAbout, mirrorRelations, saveProgress } from './catalog.ts';
import { PartFailed, Tick } from './tick.ts';
import { retire } from './tick-history.ts';
import { tickMirrors } from './tick-mirrors.ts';
import { ColumnsChanged, tickModels } from './tick-models.ts';

/** The store as of the last tick. */
export interface StoreState {
  catalog: Catalog;
  rowCounts: ReadonlyMap<string, number>;
}

/** A source's starting files could not be loaded. Nothing of that tick was stored. */
export class BatchRefused extends Error {
  readonly source: string;

  constructor(source: string, cause: FreshetError) {
    super(cause.message, { cause });
    this.source = source;
  }
}

export interface TickOutcome {
  readonly touched: ReadonlySet<string>;
  readonly failed: readonly string[];
  readonly changes: number;
}

/** Makes the functions that these texts call known to the store's sessions. */
export type ProvideFunctions = (sql: readonly string[], relations: readonly Relation[]) => Promise<unknown>;

/** Runs ticks on the one writing session. */
export class Ticker {
  /** Each source's tables, once it has described them. */
  readonly mirrors = new Map<string, readonly Mirror[]>();
  readonly #project: Project;
  readonly #session: Session;
  readonly #state: StoreState;
  readonly #now: () => number;
  readonly #provide: ProvideFunctions;
  readonly #costs = process.env.FRESHET_REFRESH === 'incremental' ? undefined : new StageCosts();
  readonly #learned: Map<string, Learned>;
  readonly #lastRun = new Map<string, number>();
  readonly #resuming = new Set<string>();
  readonly #problems = new Map<string, Problem>();
  #models: readonly CompiledModel[] = [];
  #maintainer = new Maintainer([], undefined);
  #compiledFor: string | undefined;
  #isFirstTick = true;

  constructor(project: Project, session: Session, state: StoreState, now: () => number, provide: ProvideFunctions) {
    this.#project = project;
    this.#session = session;
    this.#state = state;
    this.#now = now;
    this.#provide = provide;
    this.#learned = learnedAbout(project.models, state.catalog);
  }

  get models(): readonly CompiledModel[] {
    return this.#models;
  }

  /** Whether a tick has something to do even if no source does. */
  get hasRequests(): boolean {
    return this.#isFirstTick || this.#compiledFor === undefined || this.#resuming.size + this.#problems.size > 0;
  }

  /** Whether the passing of time alone can change a model. */
  get followsClock(): boolean {
    const { entries } = this.#state.catalog;
    return this.#models.some((model) => {
      const halt = entries.get(model.file.name)?.halt;
      return halt
        ? halt.cause === 'lag' && this.#isDue(model)
        : model.plan?.stages.some(({ clock }) => clock.length > 0);
    });
  }

  resume(label: string): void {
    this.#resuming.add(label);
  }

  /** Puts a better account in the place of a paused part's problem. */
  explainPause(label: string, problem: Problem): void {
    this.#problems.set(label, problem);
  }

  /** Has a model planned again, with what running it has shown. */
  replan(model: string, learned: Learned): void {
    this.#learned.set(model, learned);
    this.#compiledFor = undefined;
  }

  #isDue({ file }: CompiledModel): boolean {
    return this.#now() - (this.#lastRun.get(file.name) ?? Number.NEGATIVE_INFINITY) >= (file.config.lagMs ?? 0);
  }

  async #compile(batches: ReadonlyMap<string, Batch>): Promise<void> {
    const copied = new Map([...batches].filter(([, { isSnapshot }]) => isSnapshot));
    if (this.#compiledFor !== undefined && copied.size === 0) return;
    const kept = [...this.#state.catalog.entries].filter(
      ([, { source = '' }]) => source in this.#project.sources && !copied.has(source),
    );
    const tables: Relation[] = [
      ...mirrorRelations({ entries: new Map(kept) }),
      ...[...copied.values()].flatMap(({ mirrors }) => mirrors.flatMap(relationsOf)),
    ];
    const sources = Object.keys(this.#project.sources);
    const isEarly =
      sources.length > 0 && sources.every((name) => !copied.has(name) && !(name in this.#state.catalog.positions));
    const shape = JSON.stringify([isEarly, tables.map(({ table }) => table.name).sort()]);
    if (shape === this.#compiledFor) return;
    this.#compiledFor = shape;
    this.#models = isEarly
      ? this.#project.models.map((file) => ({ file, inputs: [] }))
      : await compileProject(this.#project, tables, this.#learned);
    const plans = this.#models.flatMap(({ plan }) => plan ?? []);
    await this.#provide(
      plans.map(({ sql }) => sql),
      [...tables, ...plans.map(({ relation }) => relation)],
    );
    this.#maintainer = new Maintainer(plans, this.#costs);
    for (const schema of new Set(tables.map((table) => table.schema)))
      await this.#session.run(`create schema if not exists ${quoteName(schema)}`);
    await this.#session.run(searchPathSql(tables));
  }

  /** Applies the batches and all that follows from them, in one transaction. With `isLast`, no model is left lagging. */
  async run(batches: ReadonlyMap<string, Batch>, isLast = false): Promise<TickOutcome> {
    const { catalog, rowCounts } = this.#state;
    const instant = new Date(Math.max(this.#now(), Date.parse(catalog.instant))).toISOString();
    const failures = new Map<string, unknown>();
    const [resuming, problems] = [new Set(this.#resuming), new Map(this.#problems)];

    for (;;) {
      await this.#compile(batches);
      if (this.#models.some(({ plan }) => plan?.stages.some(mayReadClock)))
        await this.#session.run(setClockSql(instant));
      const tick = new Tick({
        session: this.#session,
        maintainer: this.#maintainer,
        catalog,
        rowCounts,
        instant,
        failures,
        resuming,
      });
      try {
        this.#state.catalog = await this.#session.transaction(() => this.#attempt(tick, batches, problems, isLast));
      } catch (error) {
        if (error instanceof PartFailed && error.cause instanceof ColumnsChanged) {
          this.replan(error.label, { fields: error.cause.fields });
          continue;
        }
        if (!(error instanceof PartFailed) || failures.has(error.label))
          throw error instanceof PartFailed ? error.cause : error;
        this.#refuseBadFile(error, batches);
        failures.set(error.label, error.cause);
        continue;
      }
      this.#state.rowCounts = tick.rowCounts;
      for (const label of resuming) this.#resuming.delete(label);
      for (const [label, problem] of problems) if (this.#problems.get(label) === problem) this.#problems.delete(label);
      this.#isFirstTick = false;
      for (const { file, plan } of this.#models) {
        if (plan?.stages.some(({ table }) => table.name in tick.recomputed)) this.#lastRun.set(file.name, this.#now());
      }
      return { touched: tick.touched, failed: [...failures.keys()], changes: countChanges(tick, batches) };
    }
  }

  async #attempt(
    tick: Tick,
    batches: ReadonlyMap<string, Batch>,
    problems: ReadonlyMap<string, Problem>,
    isLast: boolean,
  ): Promise<Catalog> {
    const { catalog, instant } = tick.start;
    const { sources } = this.#project;
    for (const [label, entry] of catalog.entries) {
      if (entry.source !== undefined && !(entry.source in sources)) await retire(tick, label);
      else if (entry.halt?.cause === 'rows' && problems.has(label))
        await tick.halt(label, { ...entry.halt, problem: problems.get(label) });
    }
    const positions: Record<string, string> = {};
    for (const name of Object.keys(sources)) {
      const batch = batches.get(name);
      await tickMirrors(tick, name, batch?.mirrors ?? this.mirrors.get(name) ?? [], batch);
      const position = batch?.position ?? catalog.positions[name];
      if (position !== undefined) positions[name] = position;
    }
    await tickModels(tick, this.#models, {
      awaitsSources: Object.keys(sources).some((name) => !(name in positions)),
      isDue: (model) => isLast || this.#isDue(model),
      stale: new Set(
        this.#models.flatMap(({ file, plan }) => (this.#isFirstTick && plan?.volatility ? [file.name] : [])),
      ),
      learned: this.#learned,
    });
    const progress = {
      tick: catalog.tick + 1,
      timeZone: this.#project.timeZone,
      instant,
      positions,
      recomputed: tick.touched.size > 0 ? tick.recomputed : catalog.recomputed,
    };
    await saveProgress(this.#session, progress);
    return { ...progress, entries: tick.entries };
  }

  /** Events can be held while their table is paused. A file that cannot be read has none to hold. */
  #refuseBadFile({ label, cause }: PartFailed, batches: ReadonlyMap<string, Batch>): void {
    for (const [source, { files }] of batches) {
      const place = [...files].find(([{ relation }]) => relationLabel(relation) === label)?.[1].place;
      if (place === undefined) continue;
      this.#compiledFor = undefined;
      throw new BatchRefused(
        source,
        new FreshetError(plainMessage(cause), {
          place,
          hint: toProblem(cause).hint ?? 'Correct the file, or the schema.',
        }),
      );
    }
  }
}

function countChanges(tick: Tick, batches: ReadonlyMap<string, Batch>): number {
  const counts = [...batches.values()].flatMap(({ events, files }) => [
    ...[...events.values()].map(({ count }) => count),
    ...[...files.keys()].map(({ relation }) => tick.rowCount(relation.table)),
  ]);
  return counts.reduce((sum, count) => sum + count, 0);
}
