// Turns one model's resolved query into a plan or a view.

import { versionOf } from '../../functions/function.ts';
import type { ModelFile } from '../../project/project.ts';
import { hasRightAsof, rightAsofFault } from '../../sql/right-asof.ts';
import { selectRelationSql, standInSql } from '../../sql/table.ts';
import { verdictSql } from '../../sql/test-verdict.ts';
import { plainMessage } from '../../store/failing-row.ts';
import { FreshetError } from '../../support/errors.ts';
import { fullStageReasons } from '../explain.ts';
import { namingOf } from '../names.ts';
import type { ModelPlan } from '../stage.ts';
import type { Binder } from './binder.ts';
import { stampOf } from './cache.ts';
import type { View } from './compiled.ts';
import { compileModel, compilePivots, type Learned, volatilityOf } from './model.ts';
import { readText } from './read.ts';
import { type Remember, type Resolved, versionsOf } from './resolver.ts';
import { type InlinedReadable, isInlined, type Readable, withAllBeneath } from './scope.ts';
import type { ModelSource } from './source.ts';
import { stageTableName } from './stage-list.ts';

/** Past this a view is stored, or plans would grow with the length of a chain, and double at each diamond. */
const mostViewsInlined = 50;

export type Outcome =
  | { readonly plan: ModelPlan; readonly learned: Learned; readonly readable: Readable }
  | { readonly view: View; readonly readable: Readable };

function weightOf({ inputs }: Resolved): number {
  return inputs.filter(isInlined).reduce((sum, { weight }) => sum + weight, 1);
}

/** DuckDB has no view whose columns come from the data, and `refresh` and `lag` are about stored rows. */
export function staysInlined({ isView, test, config }: ModelFile, query: Resolved): boolean {
  const asksForRows = test || config.refresh === 'full' || config.lagMs;
  return isView === true && !asksForRows && !query.hasOpenPivots && weightOf(query) <= mostViewsInlined;
}

function saltOf({ generation }: ModelFile, { functions, inputs }: Resolved, timeZone: string): string {
  const views = [...new Set(inputs.filter(isInlined).map(({ view }) => view.version))].sort();
  return [timeZone, ...versionsOf(functions), ...views, ...(generation ? [generation] : [])].join();
}

async function sourceOf(file: ModelFile, query: Resolved, salt: string, binder: Binder): Promise<ModelSource> {
  const beneath = withAllBeneath(query.inputs);
  const views = beneath.filter(isInlined);
  for (const each of views) each.syntax ??= (await readText(each.view.sql, binder.session)).syntax;
  return {
    ...(await query.text()),
    file,
    salt,
    meaning: query.meaning,
    inputs: beneath.flatMap((input) => (isInlined(input) ? [] : input.relation)),
    views: views.map(({ view, syntax }) => ({ sql: view.sql, syntax })),
    functions: [...new Set([query, ...views].flatMap(({ functions }) => functions))],
  };
}

async function viewOf(file: ModelFile, query: Resolved, salt: string, remember: Remember): Promise<InlinedReadable> {
  const { sql, stamp, meaning, inputs, functions } = query;
  const naming = namingOf(file);
  const describe = async (): Promise<{ columns: View['columns']; isVolatile: boolean }> => {
    if (hasRightAsof((await query.text()).syntax))
      throw new FreshetError(`${rightAsofFault}, so a view cannot have one.`, { hint: 'Materialize it as a table.' });
    const binder = await query.binder();
    await binder.defineView({ ...naming, sql });
    const columns = await binder.columnsOf(naming);
    return {
      columns,
      isVolatile: !!volatilityOf({ ...(await query.text()), functions, views: [] }, undefined, binder),
    };
  };
  const { columns } = await remember(['view', stamp, naming], describe, ({ isVolatile }) => !!stamp && !isVolatile);
  const tables = inputs.flatMap((it) => (isInlined(it) ? [] : [[it.relation.table.name, it.relation.columns]]));
  const calls = functions.length > 0 ? functions.map(({ name }) => name) : undefined;
  const view = { ...naming, sql, columns, version: versionOf(salt, meaning, columns, tables), calls };
  const own = stampOf(
    naming,
    view.version,
    inputs.map((input) => input.stamp),
  );
  return { view, inputs, functions, weight: weightOf(query), stamp: own };
}

function stillTrue({ whyFull, fallback, fields }: Learned, query: Resolved, salt: string): Learned {
  const tables = query.inputs.flatMap((input) => (isInlined(input) ? [] : input.relation.table.name));
  const foundWith = stageTableName([salt, query.meaning, tables.sort()]);
  const pivoted = query.hasOpenPivots ? fields : undefined;
  if (whyFull) return { fields: pivoted, fallback: { whyFull, foundWith } };
  return { fields: pivoted, fallback: fallback?.foundWith === foundWith ? fallback : undefined };
}

async function planOf(file: ModelFile, query: Resolved, salt: string, learned: Learned): Promise<ModelPlan> {
  const binder = await query.binder();
  const source = await sourceOf(file, query, salt, binder);
  const { open } = await query.text();
  const whyFull = file.config.refresh === 'full' ? "config(refresh='full') asks for it" : learned.fallback?.whyFull;
  const plan = await (open
    ? compilePivots(source, open, binder, whyFull, learned.fields)
    : compileModel(source, binder, whyFull));
  if (plan.pivots?.lacksColumns) return plan;
  const [reason] = file.config.refresh === 'incremental' ? fullStageReasons(plan) : [];
  if (reason) {
    throw new FreshetError(`It has config(refresh='incremental'), but ${reason}.`, {
      hint: 'Change the query, or drop that setting.',
    });
  }
  if (file.test) {
    const rows = selectRelationSql(plan.relation, standInSql(plan.relation.table));
    await binder.session.describe(verdictSql(file.test, rows)).catch((error: unknown) => {
      throw new FreshetError(`Its failures cannot be counted: ${plainMessage(error)}`, {
        hint: 'Correct its fail_calc, error_if or warn_if.',
      });
    });
  }
  return plan;
}

export async function outcomeOf(
  file: ModelFile,
  query: Resolved,
  { timeZone, known, remember }: { readonly timeZone: string; readonly known: Learned; readonly remember: Remember },
): Promise<Outcome> {
  const salt = saltOf(file, query, timeZone);
  if (staysInlined(file, query)) {
    const readable = await viewOf(file, query, salt, remember);
    return { view: readable.view, readable };
  }
  const learned = stillTrue(known, query, salt);
  const cached = await remember(
    ['plan', query.stamp, salt, namingOf(file), file.config.refresh, file.test, learned],
    () => planOf(file, query, salt, learned),
    ({ volatility }) => query.stamp !== undefined && !volatility,
  );
  // The cache keeps no methods, and a tick knows the values that it has just read by their identity.
  const open = cached.pivots && (await query.text()).open;
  const plan = open ? { ...cached, pivots: { ...cached.pivots, open, values: learned.fields ?? [] } } : cached;
  return { plan, learned, readable: { relation: plan.relation, stamp: stampOf(plan.relation) } };
}
