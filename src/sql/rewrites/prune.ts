// Drops every column that nothing reads, so that no stage stores it or reacts to it.

import { present } from '../../support/errors.ts';
import type { ColumnId } from '../expression.ts';
import { extend, mapChildren, neededFrom, type Projected, type Query, type Shared, sharedIn } from '../query.ts';

/** Rewrites each node, parents first, given the columns that are needed of it. */
export function rewriteByNeed(root: Projected, rule: (query: Query, needed: readonly ColumnId[]) => Query): Projected {
  const order = sharedIn(root.query).reverse();
  const rewritten = new Map<Shared, { query: Query; columns: ColumnId[] }>(
    order.map((it) => [it, { ...it, columns: [] }]),
  );
  const visit = (query: Query, needed: readonly ColumnId[]): Query => {
    const node = rule(query, needed);
    if (node.kind === 'shared') {
      const source = present(rewritten.get(node.source), 'a shared query');
      source.columns = [...new Set([...source.columns, ...Object.values(node.columns)])];
      return { ...node, source };
    }
    return mapChildren(node, (child) => visit(child, neededFrom(child, node, needed)));
  };
  const query = visit(root.query, root.columns);
  for (const source of rewritten.values()) source.query = visit(source.query, source.columns);
  return { query, columns: root.columns };
}

function pruneNode(query: Query, needed: readonly ColumnId[]): Query {
  const isNeeded = ({ id }: { id: ColumnId }): boolean => needed.includes(id);
  const kept = (columns: Readonly<Record<ColumnId, string>>, always: readonly string[]): Record<ColumnId, string> =>
    Object.fromEntries(Object.entries(columns).filter(([id, inner]) => needed.includes(id) || always.includes(inner)));
  switch (query.kind) {
    case 'scan': {
      // A stage needs some column of its root to go by.
      const spare = needed.length === 0 ? Object.values(query.columns).slice(0, 1) : [];
      return { ...query, columns: kept(query.columns, query.table.key.length > 0 ? query.table.key : spare) };
    }
    case 'shared':
      return { ...query, columns: kept(query.columns, []) };
    case 'extend': {
      const definitions = query.definitions.filter(isNeeded);
      return definitions.length > 0 ? extend(query.input, definitions) : pruneNode(query.input, needed);
    }
    case 'unnest':
      return { ...query, definitions: query.definitions.filter((it) => it.id !== query.position || isNeeded(it)) };
    case 'lateral':
      if (!query.withOrdinality || needed.includes(query.columns.at(-1) ?? '')) return query;
      return { ...query, columns: query.columns.slice(0, -1), withOrdinality: false };
    case 'aggregate':
      return { ...query, calls: query.calls.filter(isNeeded) };
    case 'window': {
      const calls = query.calls.filter(isNeeded);
      return calls.length > 0 ? { ...query, calls } : pruneNode(query.input, needed);
    }
    case 'union': {
      const only = (ids: readonly ColumnId[]): ColumnId[] =>
        ids.filter((_, at) => needed.includes(query.columns[at] ?? ''));
      return {
        ...query,
        columns: only(query.columns),
        branches: query.branches.map((it) => ({ ...it, columns: only(it.columns) })),
      };
    }
    default:
      return query;
  }
}

export function prune(root: Projected): Projected {
  return rewriteByNeed(root, pruneNode);
}
