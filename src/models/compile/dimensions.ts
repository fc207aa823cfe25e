// orders JOIN offers JOIN merchants JOIN categories  →  orders JOIN (a stage of offers JOIN merchants JOIN categories)
// A tick pays for every join in a stage that it touches. Facts change all the time and their dimensions seldom, so a
// dimension that is looked up by key is stored already joined to its own.

import { type ColumnId, columnsIn, compare, type Expression, readsClock, readsOnly } from '../../sql/expression.ts';
import { columnsOf, filter, type Query, type QueryOf } from '../../sql/query.ts';
import { pushFilters } from '../../sql/rewrites/push-filters.ts';
import { matchesOnce } from '../../sql/uniqueness.ts';
import { type LinkedInput, linkedInputs } from '../stage.ts';
import { joinParts, joinTree } from './join-tree.ts';
import { isLinear } from './shape.ts';

/** Below this, a join is quick enough as it is. */
const leastInputs = 6;

type Store = (body: Query, columns: readonly ColumnId[]) => Promise<Query>;

/** An input, with the join that brings it in unless that is a plain inner one. */
interface Step {
  readonly query: Query;
  readonly join?: QueryOf<'join'>;
}

/** Takes apart a tree of nothing but joins and filters. False if it holds anything else. */
function flatten(query: Query, steps: Step[], conditions: Expression[]): boolean {
  if (isLinear(query)) steps.push({ query });
  else if (query.kind === 'filter') {
    conditions.push(...query.conditions);
    return flatten(query.input, steps, conditions);
  } else if (query.kind !== 'join' || !flatten(query.left, steps, conditions)) return false;
  else if (query.type === 'inner' && !query.asof) {
    conditions.push(...query.on);
    return flatten(query.right, steps, conditions);
  } else steps.push({ query: query.right, join: query });
  return true;
}

function assemble(steps: readonly Step[], conditions: readonly Expression[]): Query {
  const [first, ...rest] = steps;
  if (!first) throw new Error('Internal fault: a join has no inputs');
  const joined = rest.reduce<Query>(
    (left, { query: right, join }) => ({ kind: 'join', type: 'inner', on: [], ...join, left, right }),
    first.query,
  );
  return pushFilters(filter(joined, conditions));
}

function isLookUp({ query, link }: LinkedInput): boolean {
  return matchesOnce(
    query,
    link.map(({ own, operator, other }) => compare(own, operator, other)),
  );
}

/** Returns the join with each such dimension replaced by what `store` makes of it. */
export async function storeDimensions(body: Query, needed: readonly ColumnId[], store: Store): Promise<Query> {
  if (body.kind === 'extend') {
    const reads = [...needed, ...columnsIn(...body.definitions.map(({ value }) => value))];
    return { ...body, input: await storeDimensions(body.input, reads, store) };
  }
  let steps: Step[] = [];
  let conditions: Expression[] = [];
  if (!flatten(body, steps, conditions) || steps.length < leastInputs) return body;
  const before = steps;
  for (const dimension of joinTree(joinParts(body, needed)).root.children) {
    const inputs = linkedInputs(dimension);
    const own = steps.filter(({ query }) => inputs.some((input) => input.query === query));
    const ids = own.flatMap(({ query }) => columnsOf(query));
    const isInside = (condition: Expression): boolean => readsOnly(condition, ids) && !readsClock(condition);
    const standsAlone = !own[0]?.join && own.every(({ join }) => !join || join.on.every(isInside));
    if (inputs.length === 1 || !inputs.every(isLookUp) || !standsAlone) continue;

    const others = steps.filter((step) => !own.includes(step));
    const outside = conditions.filter((condition) => !isInside(condition));
    const reads = [...needed, ...columnsIn(...outside, ...others.flatMap(({ join }) => join?.on ?? []))];
    const query = await store(
      assemble(own, conditions.filter(isInside)),
      ids.filter((id) => reads.includes(id)),
    );
    steps = steps.flatMap((step) => (step === own[0] ? [{ query }] : others.includes(step) ? [step] : []));
    conditions = outside;
  }
  return steps === before ? body : assemble(steps, conditions);
}
