import { idSequence, withoutCasts } from '../../sql/expression.ts';
import { noiseIn } from '../../sql/float-noise.ts';
import type { Syntax } from '../../sql/parse/syntax.ts';
import { printQuery } from '../../sql/print.ts';
import { allNodesOf, type Projected, type Query, type QueryOf, Unsupported } from '../../sql/query.ts';
import { normalise } from '../../sql/rewrites/normalise.ts';
import {
  dependsOnOrder,
  isArithmetic,
  type OperandTypes,
  operandTypes,
  settleFloats,
} from '../../sql/rewrites/settle-floats.ts';
import { hasRightAsof } from '../../sql/right-asof.ts';
import { standInSql } from '../../sql/table.ts';
import { hasTwins } from '../../sql/twins/keep-apart.ts';
import type { Field } from '../../store/session.ts';
import { present } from '../../support/errors.ts';
import { namingOf } from '../names.ts';
import type { ModelPlan } from '../stage.ts';
import type { Binder } from './binder.ts';
import { Cutter } from './cut.ts';
import type { ModelSource } from './source.ts';
import { StageList, typesOf } from './stage-list.ts';
import { makeLinear, storeRows } from './store-rows.ts';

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

/** Whether the operator may give other rows than the same part of the model's text, and be as right. */
function takesLatitude(node: Query, types: OperandTypes): boolean {
  if (node.kind !== 'aggregate') return node.kind === 'limit' || node.kind === 'window';
  return node.calls.some(
    (call) => call.order?.length || (call.name === 'sum' ? dependsOnOrder(call, types) : isArithmetic(call.name)),
  );
}

/** `watched` are more queries to maintain beside it. For each, `watches` has SQL that reads its rows from the stages. */
export async function stagedPlan(
  { file, sql, salt }: ModelSource,
  fields: readonly Field[],
  bound: Syntax,
  watched: readonly Syntax[],
  binder: Binder,
): Promise<ModelPlan> {
  const newId = idSequence();
  const prepare = async (syntax: Syntax): Promise<Projected & { normal: Query; types: OperandTypes }> => {
    const { query: normal, columns } = normalise(binder.parse(syntax, newId), newId);
    const types = await operandTypes(normal, (query, values) => typesOf(binder.session, query, values));
    return { query: settleFloats(normal, types, newId), columns, normal, types };
  };
  const { query, columns, normal, types } = await prepare(bound);
  // Putting a named constant in its place can make a pair that the text does not have.
  if (await hasTwins(printQuery(normal, columns, { table: standInSql }), binder.session))
    throw new Unsupported('a named constant in an interval that equals another, as 30 days does 1 month');
  const labels = new Map(columns.map((id, index) => [id, `${file.name}.${fields[index]?.name}`]));
  const list = new StageList({ model: file.name, salt, binder: binder.session, newId, labels });
  const cutter = new Cutter(list);
  const watches: string[] = [];
  for (const syntax of watched) {
    const own = await prepare(syntax);
    watches.push(
      printQuery(await makeLinear(list, await cutter.fragment(own.query, own.columns), own.columns), own.columns),
    );
  }
  const fragment = await cutter.fragment(query, columns);
  const stored =
    alreadyStored(list, { query: fragment, columns }, fields) ??
    alreadyStored(list, { query: await storeRows(list, fragment, columns), columns }, fields);
  if (!stored) throw new Unsupported('a result whose types change when it is taken apart');
  return {
    relation: {
      ...namingOf(file),
      table: present(list.stages.at(-1), 'the last stage').table,
      columns: fields.map((field, at) => ({ ...field, stored: stored[at] ?? '' })),
    },
    stages: list.stages,
    sql,
    settledSql: allNodesOf(normal).some((node) => takesLatitude(node, types)) ? printQuery(query, columns) : undefined,
    batchSql: hasRightAsof(bound) ? printQuery(query, columns) : undefined,
    noise: noiseIn(
      { query, columns },
      (call) => types.has(call.id) && dependsOnOrder(call, types) && !call.order?.length,
    ),
    watches,
  };
}
