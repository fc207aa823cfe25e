// Leaves only the joins whose left side keeps its own rows: inner, left, semi, anti and single.

import { present } from '../../support/errors.ts';
import {
  type Compare,
  column,
  compare,
  constant,
  type Expression,
  form,
  isEquality,
  type NewId,
  orient,
} from '../expression.ts';
import { type Reading, reread, share } from '../lowering/share.ts';
import { type AggregateCall, extend, project, type Query, type QueryOf, rewrite, Unsupported } from '../query.ts';
import { matchesOnce } from '../uniqueness.ts';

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

/**
 * x IN (subquery) is true on a match; else false if the subquery is empty; else NULL if x is NULL or the subquery has
 * a NULL; else false. So it joins the distinct values, and a summary that changes only when one of those facts does.
 */
function lowerMark(join: Join, newId: NewId): Query {
  const source = share(join.right);
  const pairs = join.on.map((condition) => {
    const sides = isEquality(condition) ? orient(condition, source.columns) : undefined;
    if (!sides) throw new Unsupported('a quantified comparison other than IN');
    return { ...sides, operator: (condition as Compare).operator };
  });
  const [tested, ...others] = pairs.filter(({ operator }) => operator === '=');
  if (others.length > 0) throw new Unsupported('IN over several columns, other than as a plain WHERE condition');

  const joinGroups = (
    left: Query,
    by: typeof pairs,
    calls: (reading: Reading) => AggregateCall[],
    facts: (query: Query) => Query,
  ): Query => {
    const reading = reread(source, newId);
    const keyed = project(
      reading.query,
      by.map(({ own }) => reading.value(own)),
      newId,
    );
    const on = by.map(({ other, operator }, index) =>
      compare(other, operator, column(present(keyed.columns[index], 'a key'))),
    );
    const right = facts({
      kind: 'aggregate',
      input: keyed.query,
      groups: [...new Set(keyed.columns)],
      calls: calls(reading),
    });
    return { kind: 'join', type: 'left', left, right, on };
  };
  const [found, rows, values, hasRows, hasNull] = [newId(), newId(), newId(), newId(), newId()];
  const marked = (query: Query, value: Expression): Query =>
    extend(query, [{ id: present(join.marker, 'the marker'), value }]);
  const matched = joinGroups(
    join.left,
    pairs,
    () => [],
    (groups) => extend(groups, [{ id: found, value: constant('true') }]),
  );
  if (!tested) return marked(matched, form`coalesce(${column(found)}, false)`);
  const summarised = joinGroups(
    matched,
    pairs.filter((pair) => pair !== tested),
    (reading) => [
      { id: rows, name: 'count_star', args: [] },
      { id: values, name: 'count', args: [reading.value(tested.own)] },
    ],
    (counts) =>
      extend(counts, [
        { id: hasRows, value: compare(column(rows), '>', constant('0')) },
        { id: hasNull, value: compare(column(rows), '>', column(values)) },
      ]),
  );
  const isUnknown = form`${column(hasRows)} and (${tested.other} is null or ${column(hasNull)})`;
  return marked(summarised, form`case when ${column(found)} then true when ${isUnknown} then null else false end`);
}

export function lowerJoins(root: Query, newId: NewId): Query {
  return rewrite(root, (node) => {
    if (node.kind !== 'join') return node;
    if (node.type === 'full') return lowerFull(node, newId);
    if (node.type === 'mark') return lowerMark(node, newId);
    return node.type === 'single' && matchesOnce(node.right, node.on) ? { ...node, type: 'left' } : node;
  });
}
