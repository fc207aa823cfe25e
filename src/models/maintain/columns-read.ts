import { type ColumnId, columnsIn } from '../../sql/expression.ts';
import { allNodesOf, expressionsOf, nodesOf, type Query } from '../../sql/query.ts';
import { linkedInputs, type Stage } from '../stage.ts';
import { passesWholeRows } from './input-delta.ts';

/** A delta that is never netted only leads to the affected keys. By scan, the columns that it takes for that. */
function leadsOf({ method }: Stage): Map<Query, ReadonlySet<ColumnId>> {
  if (method.kind !== 'keyed') return new Map();
  const leads = linkedInputs(method.root)
    .filter(passesWholeRows)
    .flatMap(({ query, link }) => {
      const used = columnsIn(...nodesOf(query).flatMap(expressionsOf), ...link.map(({ own }) => own));
      const ids = new Set([...method.scope, ...used]);
      return nodesOf(query).map((node) => [node, ids] as const);
    });
  return new Map(leads);
}

/** By table, the columns of deleted rows that the stages read in its delta. */
export function columnsReadBy(stages: readonly Stage[]): Map<string, string[]> {
  const read = new Map<string, string[]>();
  for (const stage of stages) {
    if (typeof stage.body === 'string' || stage.method.kind === 'full') continue;
    const leads = leadsOf(stage);
    for (const node of allNodesOf(stage.body)) {
      if (node.kind !== 'scan') continue;
      const columns = Object.entries(node.columns).filter(([id]) => leads.get(node)?.has(id) ?? true);
      const { name } = node.table;
      read.set(name, [...new Set([...(read.get(name) ?? []), ...columns.map(([, stored]) => stored)])]);
    }
  }
  return read;
}
