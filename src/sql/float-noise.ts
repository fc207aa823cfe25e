import { definitionsIn } from './column-origins.ts';
import { type ColumnId, columnsIn } from './expression.ts';
import { type AggregateCall, allNodesOf, expressionsOf, type Projected, type Query } from './query.ts';

/** What may differ between two runs of a query: these columns of its result, or even which rows it has. */
export type Noise = readonly number[] | 'rows';

/** The columns that decide which rows the node gives. */
function deciders(node: Query): readonly ColumnId[] {
  if (node.kind === 'aggregate') return node.groups;
  return ['extend', 'union', 'window'].includes(node.kind) ? [] : columnsIn(...expressionsOf(node));
}

/** Follows the results of the calls that are `isNoisy` to the query's result. Undefined if none gets there. */
export function noiseIn({ query, columns }: Projected, isNoisy: (call: AggregateCall) => boolean): Noise | undefined {
  const nodes = allNodesOf(query);
  const noisy = new Set(
    nodes.flatMap((node) => ('calls' in node ? node.calls.filter(isNoisy) : [])).map(({ id }) => id),
  );
  if (noisy.size === 0) return undefined;
  const steps = nodes.flatMap(definitionsIn);
  for (const id of noisy) for (const [made, from] of steps) if (from.includes(id)) noisy.add(made);
  if (nodes.flatMap(deciders).some((id) => noisy.has(id))) return 'rows';
  const reached = columns.flatMap((id, index) => (noisy.has(id) ? [index] : []));
  return reached.length > 0 ? reached : undefined;
}
