import { type ColumnId, columnsIn } from './expression.ts';
import { type AggregateCall, allNodesOf, type Projected, type Query } from './query.ts';
import type { Table } from './table.ts';

/** A stored column. */
export interface Origin {
  readonly table: Table;
  readonly column: string;
}

function readBy({ args, filter, order = [] }: AggregateCall): ColumnId[] {
  return columnsIn(...args, ...(filter ? [filter] : []), ...order.map(({ by }) => by));
}

/** The columns that a node adds, each with those that its value is made of. */
export function definitionsIn(node: Query): (readonly [ColumnId, readonly ColumnId[]])[] {
  switch (node.kind) {
    case 'shared':
      return Object.entries(node.columns).map(([id, inner]) => [id, [inner]]);
    case 'extend':
    case 'unnest':
      return node.definitions.map(({ id, value }) => [id, columnsIn(value)]);
    case 'values':
      return node.columns.map((id, at) => [id, columnsIn(...node.rows.flatMap((row) => row[at] ?? []))]);
    case 'lateral':
      return node.columns.map((id) => [id, columnsIn(node.call)]);
    case 'aggregate':
      return node.calls.map((call) => [call.id, readBy(call)]);
    case 'window':
      return node.calls.map((call) => [call.id, [...readBy(call), ...node.partition, ...orderedBy(call.over)]]);
    case 'join':
      return node.marker ? [[node.marker, columnsIn(...node.on)]] : [];
    case 'union':
    case 'recursive':
      return node.columns.map((id, at) => [id, node.branches.flatMap(({ columns }) => columns[at] ?? [])]);
    default:
      return [];
  }
}

function orderedBy(order: NonNullable<AggregateCall['order']>): ColumnId[] {
  return columnsIn(...order.map(({ by }) => by));
}

/** For each of a query's columns, the stored columns that its value is made of. Those that only choose rows are not. */
export function columnOrigins({ query, columns }: Projected): Origin[][] {
  const nodes = allNodesOf(query);
  const parts = new Map(nodes.flatMap(definitionsIn));
  const stored = new Map<ColumnId, Origin>();
  for (const node of nodes) {
    if (node.kind === 'scan')
      for (const [id, column] of Object.entries(node.columns)) stored.set(id, { table: node.table, column });
    if (node.kind !== 'recurring') continue;
    const rounds = nodes.find((it) => it.kind === 'recursive' && it.name === node.name);
    for (const [at, id] of node.columns.entries())
      if (rounds?.kind === 'recursive') parts.set(id, rounds.columns.slice(at, at + 1));
  }
  return columns.map((column) => {
    const reached = new Set([column]);
    for (const id of reached) for (const part of parts.get(id) ?? []) reached.add(part);
    const origins = [...reached].flatMap((id) => stored.get(id) ?? []);
    return [...new Map(origins.map((it) => [`${it.table.label} ${it.column}`, it])).values()];
  });
}
