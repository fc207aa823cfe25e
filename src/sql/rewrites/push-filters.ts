// FROM a, b WHERE a.id = b.a_id AND b.live  →  FROM a JOIN (b WHERE b.live) ON a.id = b.a_id
// Conditions move as low as they can, so that each join shows the equalities that link its two sides.

import { allOf, conjuncts, constant, type Expression, readsOnly } from '../expression.ts';
import { columnsOf, extend, filter, type Query, type QueryOf, rewrite } from '../query.ts';

/** (a AND b) OR (a AND c)  →  a AND (b OR c) */
function factor(condition: Expression): Expression[] {
  if (condition.kind !== 'or') return [condition];
  const alternatives = condition.args.map(conjuncts);
  const isIn = (list: readonly Expression[], wanted: Expression): boolean =>
    list.some((item) => JSON.stringify(item) === JSON.stringify(wanted));
  const common = alternatives[0]?.filter((item) => alternatives.every((list) => isIn(list, item))) ?? [];
  if (common.length === 0) return [condition];
  return [
    ...common,
    { kind: 'or', args: alternatives.map((list) => allOf(list.filter((item) => !isIn(common, item)))) },
  ];
}

function split(conditions: readonly Expression[], query: Query): [Expression[], Expression[]] {
  const ids = columnsOf(query);
  return [conditions.filter((it) => readsOnly(it, ids)), conditions.filter((it) => !readsOnly(it, ids))];
}

/** WHERE x IN (...) is a semi join, and WHERE NOT EXISTS (...) an anti join. NOT IN is neither, because of NULLs. */
function filterByMarker(join: QueryOf<'join'>, conditions: readonly Expression[]): Query | undefined {
  const isMarker = (expression?: Expression): boolean => expression?.kind === 'column' && expression.id === join.marker;
  const isNeverNull = join.on.every((it) => it.kind === 'compare' && it.operator === 'is not distinct from');
  const used = conditions.find((it) => isMarker(it) || (isNeverNull && it.kind === 'not' && isMarker(it.args[0])));
  if (!used || !join.marker) return undefined;
  const plain: Query = { ...join, type: isMarker(used) ? 'semi' : 'anti', marker: undefined };
  const marked = extend(plain, [{ id: join.marker, value: constant(String(isMarker(used))) }]);
  return push(
    marked,
    conditions.filter((it) => it !== used),
  );
}

function pushIntoJoin(join: QueryOf<'join'>, conditions: readonly Expression[]): Query {
  if (join.type === 'full') return filter(join, conditions);
  const converted = filterByMarker(join, conditions);
  if (converted) return converted;
  const isInner = join.type === 'inner' && !join.asof;
  const on = join.on.flatMap(factor);
  const [forLeft, rest] = split(isInner ? [...on, ...conditions] : conditions, join.left);
  const left = push(join.left, forLeft);
  if (join.asof || join.type === 'mark') return filter({ ...join, left }, rest);
  const [forRight, between] = split(isInner ? rest : on, join.right);
  return filter({ ...join, left, right: push(join.right, forRight), on: between }, isInner ? [] : rest);
}

function push(query: Query, conditions: readonly Expression[]): Query {
  if (conditions.length === 0) return query;
  switch (query.kind) {
    case 'filter':
      return push(query.input, [...query.conditions, ...conditions]);
    case 'join':
      return pushIntoJoin(query, conditions);
    case 'extend':
    case 'unnest':
    case 'lateral': {
      const [below, above] = split(conditions, query.input);
      return filter({ ...query, input: push(query.input, below) }, above);
    }
    default:
      return filter(query, conditions);
  }
}

export function pushFilters(root: Query): Query {
  return rewrite(root, (node) => {
    if (node.kind === 'filter') return push(node.input, node.conditions.flatMap(conjuncts).flatMap(factor));
    return node.kind === 'join' ? pushIntoJoin(node, []) : node;
  });
}
