// Leaves only the joins whose left side keeps its own rows: inner, left, semi, anti and single.

import { column, constant, type NewId } from '../expression.ts';
import { reread, share } from '../lowering/share.ts';
import { project, type Query, type QueryOf, rewrite } from '../query.ts';
import { matchesOnce } from '../uniqueness.ts';
import { lowerMark } from './lower-mark.ts';

type Join = QueryOf<'join'>;

/** a FULL JOIN b  →  (a LEFT JOIN b) UNION ALL (b ANTI JOIN a) */
function lowerFull(join: Join, newId: NewId): Query {
  const [left, right] = [share(join.left), share(join.right)];
  const branches = (['left', 'anti'] as const).map((type) => {
    const [a, b] = [reread(left, newId), reread(right, newId)];
    const on = join.on.map((condition) => a.value(b.value(condition)));
    const [kept, other] = type === 'left' ? [a, b] : [b, a];
    const outputs = [
      ...left.columns.map((id) => (type === 'left' ? a.value(column(id)) : constant('null'))),
      ...right.columns.map((id) => b.value(column(id))),
    ];
    return project({ kind: 'join', type, left: kept.query, right: other.query, on }, outputs, newId);
  });
  const columns = [...left.columns, ...right.columns];
  return { kind: 'union', columns, branches };
}

export function lowerJoins(root: Query, newId: NewId): Query {
  return rewrite(root, (node) => {
    if (node.kind !== 'join') return node;
    if (node.type === 'full') return lowerFull(node, newId);
    if (node.type === 'mark') return lowerMark(node, newId);
    return node.type === 'single' && matchesOnce(node.right, node.on) ? { ...node, type: 'left' } : node;
  });
}
