import { type ColumnId, type Expression, isEquality, orient } from './expression.ts';
import { columnsOf, type Query } from './query.ts';

/** Whether at most one row has any given values of `ids`. False when unsure. */
export function isUniqueOn(query: Query, ids: readonly ColumnId[]): boolean {
  switch (query.kind) {
    case 'scan':
      return query.table.keyIsUnique && query.table.key.every((name) => ids.some((id) => query.columns[id] === name));
    case 'shared':
      return isUniqueOn(
        query.source.query,
        ids.flatMap((id) => query.columns[id] ?? []),
      );
    case 'union': {
      const [only, ...others] = query.branches;
      if (!only || others.length > 0) return false;
      return isUniqueOn(
        only.query,
        only.columns.filter((_, index) => ids.includes(query.columns[index] ?? '')),
      );
    }
    case 'values':
      return query.rows.length <= 1;
    case 'aggregate':
      return query.groups.every((id) => ids.includes(id));
    case 'limit':
      return query.count === 1 || isUniqueOn(query.input, ids);
    case 'filter':
      return isUniqueOn(query.input, [...ids, ...pinnedBy(query.conditions, columnsOf(query))]);

    case 'extend':
    case 'window':
      return isUniqueOn(query.input, ids);
    case 'join':
      if (query.type === 'full' || !isUniqueOn(query.left, ids)) return false;
      return !['inner', 'left'].includes(query.type) || matchesOnce(query.right, query.on);
    default:
      return false;
  }
}

/** The columns among `own` that conditions equate with something from elsewhere. */
function pinnedBy(conditions: readonly Expression[], own: readonly ColumnId[]): ColumnId[] {
  const sides = conditions.filter(isEquality).map((equality) => orient(equality, own)?.own);
  return sides.flatMap((side) => (side?.kind === 'column' ? [side.id] : []));
}

/** Whether join conditions find at most one row of `query` for each row of the other side. */
export function matchesOnce(query: Query, on: readonly Expression[]): boolean {
  return isUniqueOn(query, pinnedBy(on, columnsOf(query)));
}
