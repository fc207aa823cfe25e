// A join is rooted at one input, whose key scopes the stage, and the rest hang from it by equalities. A change to any
// input is followed up that tree, through current rows, to the keys that it may affect. That finds them all because,
// on the path of any output row old or new, the changed row nearest the root has only unchanged rows above it. It holds if:
//  - the root is never null-extended;
//  - a left, semi, anti, single or ASOF input hangs by its own ON, and that ON links nothing else;
//  - an equality with a parent that may be null-extended rejects its NULLs.

import {
  type ColumnId,
  columnsIn,
  compare,
  type Expression,
  isEquality,
  orient,
  withoutCasts,
} from '../../sql/expression.ts';
import { childrenOf, columnsOf, neededFrom, type Query, supplies } from '../../sql/query.ts';
import { matchesOnce } from '../../sql/uniqueness.ts';
import type { Equality, Input, LinkedInput } from '../stage.ts';
import { isLinear, keyOf, sizeOf, sizes } from './shape.ts';

export interface JoinInput extends Input {
  /** The ON that it must hang by. */
  readonly on?: readonly Expression[];
  readonly isNullExtended: boolean;
}

interface JoinParts {
  readonly inputs: JoinInput[];
  /** Those that every output row meets. */
  readonly conditions: Expression[];
}

export function joinParts(
  query: Query,
  needed: readonly ColumnId[],
  parts: JoinParts = { inputs: [], conditions: [] },
): JoinParts {
  if (isLinear(query)) {
    parts.inputs.push({ query, columns: needed, isNullExtended: false });
    return parts;
  }
  if (query.kind === 'join' && (query.type !== 'inner' || query.asof)) {
    joinParts(query.left, neededFrom(query.left, query, needed), parts);
    const columns = neededFrom(query.right, query, needed);
    parts.inputs.push({ query: query.right, columns, on: query.on, isNullExtended: query.type !== 'inner' });
    return parts;
  }
  if (query.kind === 'join') parts.conditions.push(...query.on);
  if (query.kind === 'filter') parts.conditions.push(...query.conditions);
  for (const child of childrenOf(query)) joinParts(child, neededFrom(child, query, needed), parts);
  return parts;
}

/** The equalities by which `child` may hang from `parent`. */
export function linkBetween(child: JoinInput, parent: JoinInput, conditions: readonly Expression[]): Equality[] {
  return (child.on ?? conditions).filter(isEquality).flatMap((equality) => {
    const sides = orient(equality, columnsOf(child.query));
    if (!sides || columnsIn(sides.other).length === 0 || !supplies(parent.query, sides.other)) return [];
    const rejectsNull = equality.operator === '=' && withoutCasts(sides.other).kind === 'column';
    return parent.isNullExtended && !rejectsNull ? [] : [{ ...sides, operator: equality.operator }];
  });
}

interface Edge {
  readonly child: JoinInput;
  readonly parent: JoinInput;
  readonly link: readonly Equality[];
  readonly findsOneChild: boolean;
  readonly findsOneParent: boolean;
}

function allEdges({ inputs, conditions }: JoinParts): Edge[] {
  return inputs.flatMap((child) =>
    inputs.flatMap((parent) => {
      const link = child === parent ? [] : linkBetween(child, parent, conditions);
      const on = link.map(({ own, operator, other }) => compare(own, operator, other));
      if (link.length === 0) return [];
      return [
        {
          child,
          parent,
          link,
          findsOneChild: matchesOnce(child.query, on),
          findsOneParent: matchesOnce(parent.query, on),
        },
      ];
    }),
  );
}

/** Grows a tree from the root, taking look-ups by key before links that fan out. */
function span(root: JoinInput, edges: readonly Edge[]): Edge[] {
  const tree: Edge[] = [];
  const reached = [root];
  for (;;) {
    const open = reached.flatMap((input) =>
      edges.filter(({ child, parent }) => parent === input && !reached.includes(child)),
    );
    const next = open.find((edge) => edge.findsOneChild) ?? open.find((edge) => edge.findsOneParent) ?? open[0];
    if (!next) return tree;
    tree.push(next);
    reached.push(next.child);
  }
}

export interface JoinTree {
  readonly root: LinkedInput;
  /** Inputs with no path to the root. */
  readonly unlinked: readonly Input[];
}

/** Picks the root that leaves the least unlinked and, among those, the one with the finest grain. */
export function joinTree(parts: JoinParts): JoinTree {
  const edges = allEdges(parts);
  const weight = ({ query }: Input): number => 100 ** sizes.indexOf(sizeOf(query));
  const candidates = parts.inputs
    .filter(({ on }) => !on)
    .map((root) => {
      const tree = span(root, edges);
      const unlinked = parts.inputs.filter((input) => input !== root && !tree.some(({ child }) => child === input));
      const loss = unlinked.reduce((sum, input) => sum + weight(input), 0);
      return { root, tree, unlinked, loss, lookups: tree.filter((edge) => edge.findsOneChild).length };
    });
  const hasKey = ({ query }: Input): number => Number(keyOf(query) !== undefined);
  const [best] = candidates.sort(
    (a, b) =>
      a.loss - b.loss || b.lookups - a.lookups || weight(b.root) - weight(a.root) || hasKey(b.root) - hasKey(a.root),
  );
  if (!best) throw new Error('Internal fault: a join has no root');
  const linked = (input: JoinInput, link: readonly Equality[]): LinkedInput => ({
    query: input.query,
    columns: input.columns,
    link,
    children: best.tree.filter(({ parent }) => parent === input).map((edge) => linked(edge.child, edge.link)),
  });
  return { root: linked(best.root, []), unlinked: best.unlinked };
}
