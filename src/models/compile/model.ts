import type { SqlFunction } from '../../functions/function.ts';
import type { ModelFile } from '../../project/project.ts';
import { clockMarker } from '../../sql/clock.ts';
import { idSequence, withoutCasts } from '../../sql/expression.ts';
import { pureTableFunctions } from '../../sql/parse/statement.ts';
import { allSyntax, type Syntax, textTableFunctions } from '../../sql/parse/syntax.ts';
import { printQuery } from '../../sql/print.ts';
import { allNodesOf, type Projected, type Query, type QueryOf, Unsupported } from '../../sql/query.ts';
import { normalise } from '../../sql/rewrites/normalise.ts';
import type { Relation, Table } from '../../sql/table.ts';
import type { Field } from '../../store/session.ts';
import { present } from '../../support/errors.ts';
import type { ModelPlan, Stage } from '../stage.ts';
import type { Binder } from './binder.ts';
import { Cutter } from './cut.ts';
import { StageList, stageTableName } from './stage-list.ts';
import { storeRows } from './store-rows.ts';

/** What running a model has shown, which its text does not. */
export interface Learned {
  /** Set when it must be maintained as `full`. */
  readonly whyFull?: string;
  /** The columns that the data last gave it, if they depend on the data. */
  readonly fields?: readonly Field[];
}

export interface ModelSource extends Learned {
  readonly file: ModelFile;
  /** One SELECT, fit to stand in parentheses. */
  readonly sql: string;
  readonly syntax: Syntax | undefined;
  readonly inputs: readonly Relation[];
  /** The macros that it calls, directly or not. */
  readonly functions: readonly SqlFunction[];
  /** Whatever else decides its rows, such as the time zone. */
  readonly salt: string;
}

const clockWords =
  /\b(now|today|ago|age|current_(date|time|timestamp|localtime|localtimestamp)|local(time|timestamp)|get_current_time(stamp)?|transaction_timestamp)\b/i;

function namesClock({ sql, functions }: ModelSource): boolean {
  return clockWords.test(sql) || functions.some(({ bodies, definition }) => bodies && clockWords.test(definition));
}

function volatilityOf(syntax: readonly Syntax[], binder: Binder): string | undefined {
  for (const node of syntax.flatMap((root) => allSyntax(root))) {
    if (node.sample) return 'it takes a sample';
    if (binder.volatileNames.has(node.function_name) || node.function_name === 'reservoir_quantile')
      return `${node.function_name}() gives another value each time`;
    if (node.type === 'TABLE_FUNCTION' && binder.macroNames.has(node.function.function_name)) continue;
    if (
      node.type === 'TABLE_FUNCTION' &&
      ![...pureTableFunctions, ...textTableFunctions].includes(node.function.function_name)
    ) {
      return `${node.function.function_name}() reads from outside the warehouse`;
    }
  }
  return undefined;
}

/** One `full` stage that runs the model's own text. */
export function wholePlan(
  source: ModelSource,
  fields: readonly Field[],
  reason: string,
  readsClock: boolean,
): ModelPlan {
  const { file, sql, salt } = source;
  const inputs = source.inputs.map(({ table }) => table);
  const table: Table = {
    name: stageTableName([
      salt,
      file.name,
      sql,
      fields,
      source.inputs.map((input) => [input.table.name, input.columns]),
    ]),
    label: `${file.name}#1`,
    columns: fields.map(({ name, type }, index) => ({ name: `c${index}`, type, label: `${file.name}.${name}` })),
    key: [],
    keyIsUnique: false,
    keyIsNullable: true,
    size: 'rows',
  };
  const clock = readsClock ? [{ reading: { kind: 'clock' } } as const] : [];
  const stage: Stage = {
    table,
    operation: 'whole model',
    inputs,
    body: sql,
    outputs: [],
    method: { kind: 'full', reason },
    clock,
  };
  const columns = fields.map((field, index) => ({ ...field, stored: `c${index}` }));
  return { relation: { schema: 'main', name: file.name, table, columns }, stages: [stage], sql };
}

/** The stored columns of the result, if the last stage holds them all just as the model gives them. */
function alreadyStored(list: StageList, { query, columns }: Projected, fields: readonly Field[]): string[] | undefined {
  const definitions: QueryOf<'extend'>['definitions'][number][] = [];
  let scan: Query = query;
  for (; scan.kind === 'extend'; scan = scan.input) definitions.push(...scan.definitions);
  if (scan.kind !== 'scan' || scan.table !== list.stages.at(-1)?.table) return undefined;
  const { table, columns: stored } = scan;
  const find = (id: string, type: string): string | undefined => {
    const defined = definitions.find((it) => it.id === id)?.value;
    if (!defined) return table.columns.find((it) => it.name === stored[id] && it.type === type)?.name;
    // The binder restates an aggregate's type with a cast. A cast through another type would not be harmless.
    const bare = withoutCasts(defined);
    const isPlain = defined === bare || (defined.kind === 'cast' && defined.args[0] === bare && columns.includes(id));
    return isPlain && bare.kind === 'column' ? find(bare.id, type) : undefined;
  };
  const names = columns.flatMap((id, index) => find(id, fields[index]?.type ?? '') ?? []);
  return names.length === columns.length ? names : undefined;
}

async function stagedPlan(
  source: ModelSource,
  fields: readonly Field[],
  bound: Syntax,
  binder: Binder,
): Promise<ModelPlan> {
  const { file, sql, salt } = source;
  const newId = idSequence();
  const parsed = binder.parse(bound, newId);
  const { query, columns } = normalise(parsed, newId);
  const labels = new Map(columns.map((id, index) => [id, `${file.name}.${fields[index]?.name}`]));
  const list = new StageList({ model: file.name, salt, binder: binder.session, newId, labels });
  const fragment = await new Cutter(list).fragment(query, columns);
  let stored = alreadyStored(list, { query: fragment, columns }, fields);
  if (!stored) {
    const scan = await storeRows(list, fragment, columns);
    stored = alreadyStored(list, { query: scan, columns }, fields);
  }
  if (!stored) throw new Unsupported('a result whose types change when it is taken apart');
  const { table } = present(list.stages.at(-1), 'the last stage');
  const hasTies = allNodesOf(query).some(
    (node) =>
      node.kind === 'limit' ||
      node.kind === 'window' ||
      (node.kind === 'aggregate' && node.calls.some((it) => it.order?.length)),
  );
  return {
    relation: {
      schema: 'main',
      name: file.name,
      table,
      columns: fields.map((field, at) => ({ ...field, stored: stored[at] ?? '' })),
    },
    stages: list.stages,
    sql,
    settledSql: hasTies ? printQuery(query, columns) : undefined,
  };
}

/** A PIVOT with no IN list has no syntax tree, and no known columns until it has met the data. */
async function openPivotPlan(source: ModelSource, binder: Binder): Promise<ModelPlan> {
  const fields = await binder.session.describe(`from (${source.sql}\n)`).catch((error: Error) => {
    // The columns that it names may be among those that only the data can give.
    if (!/\bpivot/i.test(source.sql) || !error.message.includes('Binder Error')) throw error;
    return [{ name: 'none', type: 'BOOLEAN' }];
  });
  const reason = 'its PIVOT takes its columns from the data; list the values with IN (...) to make it incremental';
  const call = [...source.sql.toLowerCase().matchAll(/(\w+)\s*\(/g)].find(([, name = '']) =>
    binder.volatileNames.has(name),
  );
  const volatility = call && `${call[1]}() gives another value each time`;
  return {
    ...wholePlan(source, source.fields ?? fields, reason, namesClock(source)),
    hasOpenColumns: true,
    volatility,
  };
}

/** Plans any SELECT that binds: as stages where it can be taken apart, and else whole. */
export async function compileModel(source: ModelSource, binder: Binder): Promise<ModelPlan> {
  if (!source.syntax) return openPivotPlan(source, binder);
  const fields = await binder.session.describe(`from (${source.sql}\n)`);
  const bound = await binder.bind(source.sql);
  const readsClock = bound ? JSON.stringify(bound).includes(clockMarker) : namesClock(source);
  const whole = (reason: string): ModelPlan => wholePlan(source, fields, reason, readsClock);
  const macros = source.functions.flatMap(({ bodies = [] }) => bodies.flatMap((body) => body ?? []));
  const volatility = volatilityOf([source.syntax, macros, bound ?? []].flat(), binder);
  if (volatility) return { ...whole(volatility), volatility };
  if (source.whyFull) return whole(source.whyFull);
  if (!bound) {
    const remedy = readsClock
      ? 'if the clock bounds a series, filter a fixed series by it instead'
      : 'put the unusual part in a model of its own';
    return whole(`DuckDB cannot print its bound form; ${remedy}`);
  }
  try {
    return await stagedPlan(source, fields, bound, binder);
  } catch (error) {
    const cause =
      error instanceof Unsupported
        ? `it uses ${error.message}`
        : `its stages do not bind (${(error as Error).message.split('\n')[0]})`;
    return whole(`${cause}; put that part in a model of its own to keep the rest incremental`);
  }
}
