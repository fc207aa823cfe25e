// GROUP BY ROLLUP (a)  →  (GROUP BY a) UNION ALL (GROUP BY (), with NULL for a)

import { type ColumnId, cast, column, constant, type NewId } from '../expression.ts';
import { type AggregateCall, type Definition, extend, type Projected, project, type Query } from '../query.ts';
import { reread, share } from './share.ts';

export interface Grouping {
  readonly groups: readonly Definition[];
  readonly sets: readonly (readonly ColumnId[])[];
  /** Calls of GROUPING(). */
  readonly groupings: readonly { readonly id: ColumnId; readonly of: readonly ColumnId[] }[];
  readonly calls: readonly AggregateCall[];
}

export function groupBySets(input: Query, { groups, sets, groupings, calls }: Grouping, newId: NewId): Query {
  const flags = (set: readonly ColumnId[]): Definition[] =>
    groupings.map(({ id, of }) => {
      const bits = of.reduce((sum, group) => sum * 2 + (set.includes(group) ? 0 : 1), 0);
      return { id, value: cast(constant(String(bits)), 'BIGINT') };
    });
  const [only] = sets;
  if (only && sets.length === 1) {
    return extend({ kind: 'aggregate', input: extend(input, groups), groups: [...new Set(only)], calls }, flags(only));
  }
  const source = share(input);
  const branches = sets.map((set): Projected => {
    const reading = reread(source, newId);
    const keyed = project(
      reading.query,
      groups.map(({ value }) => reading.value(value)),
      newId,
    );
    const keys = groups.map(({ id }, index) => (set.includes(id) ? keyed.columns[index] : undefined));
    const own = calls.map((call) => ({ ...call, id: newId() }));
    const aggregate = reading.over({
      kind: 'aggregate',
      input: keyed.query,
      groups: keys.flatMap((id) => id ?? []),
      calls: own,
    });
    const outputs = [...keys.map((id) => (id ? column(id) : constant('null'))), ...own.map(({ id }) => column(id))];
    return project(aggregate, [...outputs, ...flags(set).map(({ value }) => value)], newId);
  });
  return { kind: 'union', columns: [...groups, ...calls, ...groupings].map(({ id }) => id), branches };
}
