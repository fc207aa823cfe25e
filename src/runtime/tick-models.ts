import type { Learned } from '../models/compile/model.ts';
import type { CompiledModel } from '../models/compile/project.ts';
import { strategyOf } from '../models/explain.ts';
import type { ModelPlan } from '../models/stage.ts';
import { quoteName } from '../sql/quote.ts';
import { plainMessage } from '../store/failing-row.ts';
import type { Field } from '../store/session.ts';
import type { Entry, Halt } from './catalog.ts';
import type { Tick } from './tick.ts';

export interface ModelSchedule {
  /** Some source has not been copied yet, so a model that does not compile may only be early. */
  readonly awaitsSources: boolean;
  /** Whether a model with a `lag` must run now. */
  isDue(model: CompiledModel): boolean;
  /** Models to build again even if nothing changed. */
  readonly stale: ReadonlySet<string>;
  readonly learned: ReadonlyMap<string, Learned>;
}

/** The data now gives a model other columns than it was planned with. */
export class ColumnsChanged extends Error {
  readonly fields: readonly Field[];

  constructor(fields: readonly Field[]) {
    super('The columns changed');
    this.fields = fields;
  }
}

async function checkColumns({ session }: Tick, { sql, relation }: ModelPlan): Promise<void> {
  // Each run of such a PIVOT leaves a type behind.
  for (const [name] of await session.rows(
    "select type_name from duckdb_types() where starts_with(type_name, '__pivot_enum')",
  )) {
    await session.run(`drop type temp.main.${quoteName(String(name))}`);
  }
  const fields = await session.describe(`from (${sql}\n)`);
  const planned = relation.columns.map(({ name, type }) => ({ name, type }));
  if (JSON.stringify(fields) !== JSON.stringify(planned)) throw new ColumnsChanged(fields);
}

function currentEntry(
  { file }: CompiledModel,
  { relation, stages, ...query }: ModelPlan,
  learned: Learned | undefined,
): Entry {
  return {
    relation,
    tables: stages.map(({ table }) => table.name),
    stages: stages.map((stage) => ({ table: stage.table.name, name: stage.table.label, strategy: strategyOf(stage) })),
    query,
    learned: learned && { ...learned, sql: file.sql },
  };
}

function haltByInput(tick: Tick, { inputs }: CompiledModel): Omit<Halt, 'positions'> | undefined {
  const behind = inputs.flatMap((input) => {
    const state = tick.entries.get(input)?.halt?.state;
    return state ? [{ input, state }] : [];
  });
  const worst = behind.find(({ state }) => state !== 'lagged') ?? behind[0];
  return (
    worst && {
      cause: 'input',
      state: worst.state,
      problem: { message: `It reads ${worst.input}, which is ${worst.state}.` },
    }
  );
}

async function tickModel(tick: Tick, model: CompiledModel, schedule: ModelSchedule): Promise<void> {
  const { file, plan, problem, inputs } = model;
  const label = file.name;
  if (!plan)
    return tick.halt(
      label,
      schedule.awaitsSources ? { cause: 'input', state: 'pending' } : { cause: 'definition', state: 'paused', problem },
    );
  const version = plan.relation.table.name;
  const failure = tick.start.failures.get(label);
  if (failure)
    return tick.halt(label, { cause: 'rows', state: 'paused', problem: { message: plainMessage(failure) }, version });
  const entry = tick.entries.get(label);
  if (entry?.halt?.version === version && !tick.start.resuming.has(label)) return;

  const isIntact =
    entry !== undefined && !entry.halt && entry.relation?.table.name === version && !schedule.stale.has(label);
  const blocked = haltByInput(tick, model);
  if (blocked) return tick.halt(label, blocked);
  const isReached =
    inputs.some((input) => tick.touched.has(input)) || plan.stages.some(({ clock }) => clock.length > 0);
  const isWaiting = (isIntact && isReached) || (entry?.halt?.cause === 'lag' && entry.relation?.table.name === version);
  if (isWaiting && !schedule.isDue(model)) return tick.halt(label, { cause: 'lag', state: 'lagged' });

  const { maintainer } = tick.start;
  await tick.as(label, async () => {
    if (isIntact && !isReached) return;
    if (plan.hasOpenColumns) await checkColumns(tick, plan);
    for (const stage of plan.stages) {
      const { change, recomputed } = await (isIntact
        ? maintainer.maintain(stage, tick)
        : maintainer.build(stage, tick));
      tick.record(stage.table === plan.relation.table ? label : stage.table.label, stage.table, change);
      if (recomputed > 0) tick.recomputed[stage.table.name] = recomputed;
    }
  });
  // An edit, to it or to what it reads, may rename its columns and leave the stored tables as they are.
  const isAsSaved =
    entry?.query?.sql === plan.sql && JSON.stringify(entry.relation?.columns) === JSON.stringify(plan.relation.columns);
  if (!isIntact || !isAsSaved) await tick.save(label, currentEntry(model, plan, schedule.learned.get(label)));
}

/** Brings every model that can go on up to date with the mirror, in dependency order. */
export async function tickModels(tick: Tick, models: readonly CompiledModel[], schedule: ModelSchedule): Promise<void> {
  const names = new Set(models.map(({ file }) => file.name));
  for (const [label, { source }] of [...tick.entries])
    if (source === undefined && !names.has(label)) await tick.save(label, undefined);
  for (const model of models) await tickModel(tick, model, schedule);
}
