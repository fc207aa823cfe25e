// WITH p AS (SELECT now() - INTERVAL 7 DAY AS since) FROM t, p WHERE t.at > since  →  FROM t WHERE t.at > now() - INTERVAL 7 DAY
// A join to one constant row is only more columns, and a comparison that shows its clock can be maintained as one.

import { type ColumnId, cast, columnsIn, constant, type Expression, readsClock, substitute } from '../expression.ts';
import { childrenOf, extend, filter, mapExpressions, type Query, rewrite } from '../query.ts';

type Values = Map<ColumnId, Expression>;

/** The values of a query that gives exactly one row and reads no table. */
function constantRow(query: Query): Values | undefined {
  if (query.kind === 'values') {
    const [row, ...more] = query.rows;
    return row && more.length === 0
      ? new Map(row.map((value, index) => [query.columns[index] ?? '', value]))
      : undefined;
  }
  if (query.kind === 'shared') {
    const inner = constantRow(query.source.query);
    return (
      inner && new Map(Object.entries(query.columns).map(([id, source]) => [id, inner.get(source) ?? constant('null')]))
    );
  }
  const inner = query.kind === 'extend' || query.kind === 'aggregate' ? constantRow(query.input) : undefined;
  if (inner && query.kind === 'extend')
    return new Map([...inner, ...query.definitions.map(({ id, value }) => [id, substitute(value, inner)] as const)]);
  if (!inner || query.kind !== 'aggregate' || query.groups.length > 0) return undefined;
  // What a scalar subquery is bound to.
  if (query.calls.some((call) => call.filter || !['first', 'count_star'].includes(call.name))) return undefined;
  return new Map(
    query.calls.map(({ id, args: [value] }) => [id, value ? substitute(value, inner) : cast(constant('1'), 'BIGINT')]),
  );
}

function joinAsColumns(query: Query): Query {
  if (query.kind !== 'join' || query.type !== 'inner' || query.asof) return query;
  for (const [side, other] of [
    [query.right, query.left],
    [query.left, query.right],
  ] as const) {
    const values = constantRow(side);
    if (values)
      return filter(
        extend(
          other,
          [...values].map(([id, value]) => ({ id, value })),
        ),
        query.on.map((it) => substitute(it, values)),
      );
  }
  return query;
}

/** The query's columns that hold the same reading of the clock in every row. */
function clockColumns(query: Query): [ColumnId, Expression][] {
  if (query.kind === 'join')
    return query.type === 'full'
      ? []
      : (query.type === 'inner' ? childrenOf(query) : [query.left]).flatMap(clockColumns);
  if (query.kind === 'filter') return clockColumns(query.input);
  if (query.kind !== 'extend') return [];
  const readings = query.definitions.filter(({ value }) => readsClock(value) && columnsIn(value).length === 0);
  return [...clockColumns(query.input), ...readings.map(({ id, value }): [ColumnId, Expression] => [id, value])];
}

export function inlineConstants(root: Query): Query {
  return rewrite(root, (node) => {
    const values = new Map(childrenOf(node).flatMap(clockColumns));
    // A bare column may stand where only a column can, as in GROUP BY.
    const shown =
      values.size > 0 ? mapExpressions(node, (it) => (it.kind === 'column' ? it : substitute(it, values))) : node;
    return joinAsColumns(shown);
  });
}
