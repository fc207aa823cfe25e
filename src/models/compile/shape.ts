import { type ColumnId, readsClock } from '../../sql/expression.ts';
import { childrenOf, expressionsOf, type Key, type Query } from '../../sql/query.ts';
import type { Table } from '../../sql/table.ts';
import { isUniqueOn } from '../../sql/uniqueness.ts';

const rowOperators: readonly Query['kind'][] = ['filter', 'extend', 'unnest', 'lateral'];

/** Whether the query's delta is the query itself, run on the deltas of its tables. */
export function isLinear(query: Query): boolean {
  if (query.kind === 'scan') return true;
  if (query.kind !== 'union' && !rowOperators.includes(query.kind)) return false;
  return !expressionsOf(query).some(readsClock) && childrenOf(query).every(isLinear);
}

/** The lowest operator that looks at whole groups of rows, if only row-by-row operators and windows lie above it. */
export function groupingIn(query: Query): Query | undefined {
  if (query.kind === 'window') return groupingIn(query.input) ?? query;
  if (query.kind === 'aggregate' || query.kind === 'limit' || query.kind === 'recursive') return query;
  return 'input' in query ? groupingIn(query.input) : undefined;
}

/** The columns that split a grouping's rows into parts that can be computed apart. */
export function scopeOf(grouping: Query): readonly ColumnId[] {
  if (grouping.kind === 'window') return grouping.partition;
  return grouping.kind === 'aggregate' ? grouping.groups : [];
}

/** The key of a linear query. */
export function keyOf(query: Query): Key | undefined {
  if (query.kind === 'union') return query.key;
  if ('input' in query) {
    const key = keyOf(query.input);
    return key && { ...key, isUnique: key.isUnique && (query.kind === 'filter' || query.kind === 'extend') };
  }
  if (query.kind !== 'scan' || query.table.key.length === 0) return undefined;
  const ids = Object.keys(query.columns);
  const columns = query.table.key.flatMap((name) => ids.find((id) => query.columns[id] === name) ?? []);
  return { columns, isUnique: query.table.keyIsUnique, isNullable: query.table.keyIsNullable };
}

export const sizes: readonly Table['size'][] = ['fixed', 'few', 'groups', 'rows'];

/** The size of the largest table that the query reads, unless it picks one row of it by key. */
export function sizeOf(query: Query): Table['size'] {
  if (query.kind === 'scan') return query.table.size;
  const largest = sizes[Math.max(0, ...childrenOf(query).map((child) => sizes.indexOf(sizeOf(child))))] ?? 'rows';
  return query.kind === 'filter' && largest !== 'fixed' && isLinear(query) && isUniqueOn(query, []) ? 'few' : largest;
}

export function isBounded(size: Table['size']): boolean {
  return size === 'fixed' || size === 'few';
}
