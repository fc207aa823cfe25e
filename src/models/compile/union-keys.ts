import { type ColumnId, column, constant } from '../../sql/expression.ts';
import { type Projected, project, type Query } from '../../sql/query.ts';
import { keyOf } from './shape.ts';
import type { StageList } from './stage-list.ts';

/** Unites linear branches, carrying their keys along. Key columns of one type share a column of the union. */
export async function uniteWithKey(
  list: StageList,
  columns: readonly ColumnId[],
  branches: readonly Projected[],
): Promise<Query> {
  const keys = branches.map(({ query }) => keyOf(query));
  const slots = new Map<string, ColumnId>();
  const filled: Map<string, ColumnId>[] = [];
  for (const [index, { query }] of branches.entries()) {
    const key = keys[index]?.columns;
    if (!key) return { kind: 'union', columns, branches };
    const types = branches.length > 1 ? await list.typesOf(query, key.map(column)) : [];
    const own = new Map(key.map((id, at) => [`${at} ${types[at]}`, id]));
    for (const slot of own.keys()) if (!slots.has(slot)) slots.set(slot, list.newId());
    filled.push(own);
  }
  const keyed = branches.map((branch, index) => {
    const own = [...slots.keys()].map((slot) => filled[index]?.get(slot));
    return project(
      branch.query,
      [...branch.columns, ...own].map((id) => (id ? column(id) : constant('null'))),
      list.newId,
    );
  });
  const key = {
    columns: [...slots.values()],
    isUnique: branches.length === 1 && keys[0]?.isUnique === true,
    isNullable: keys.some((it) => it?.isNullable || it?.columns.length !== slots.size),
  };
  return { kind: 'union', columns: [...columns, ...key.columns], branches: keyed, key };
}
