// DuckDB runs a correlated subquery over its domain, the distinct outer values, and joins the result back by them.
// That join discards any other values, so a domain can give way to whatever its columns are equated with:
//   b JOIN domain d ON b.a_id = d.id  →  b WHERE b.a_id IS NOT NULL, with d.id := b.a_id
// A domain that stays is only one more stage, so each rule declines when unsure.

import { type ColumnId, type Expression, form, isEquality, orient, substitute } from '../expression.ts';
import { columnsOf, type Definition, extend, filter, type Query, type QueryOf, rewrite, supplies } from '../query.ts';
import { matchesOnce } from '../uniqueness.ts';

type Join = QueryOf<'join'>;

/** A domain, and the operators that are applied to each of its rows. */
interface Spine {
  readonly domain: Query;
  readonly keepsEachRowOnce: boolean;
  readonly over: (replacement: Query) => Query;
}

function isDomain(query: Query): boolean {
  return query.kind === 'shared' && query.source.isDomain === true;
}

function spineOf(query: Query): Spine | undefined {
  if (isDomain(query)) return { domain: query, keepsEachRowOnce: true, over: (replacement) => replacement };
  const above = (child: Query, keeps: boolean, rebuild: (child: Query) => Query): Spine | undefined => {
    const spine = spineOf(child);
    return (
      spine && { ...spine, keepsEachRowOnce: spine.keepsEachRowOnce && keeps, over: (it) => rebuild(spine.over(it)) }
    );
  };
  if (query.kind === 'extend' || query.kind === 'filter' || query.kind === 'unnest' || query.kind === 'lateral') {
    return above(query.input, query.kind === 'extend', (input) => ({ ...query, input }));
  }
  if (query.kind !== 'join' || query.type === 'full') return undefined;
  const keeps =
    query.type === 'single' || query.type === 'mark' || (query.type === 'left' && matchesOnce(query.right, query.on));
  return above(query.left, keeps, (left) => ({ ...query, left }));
}

interface Binding {
  readonly definitions: readonly Definition[];
  /** What the equalities still demand of the other side. */
  readonly notNull: readonly Expression[];
  readonly rest: readonly Expression[];
}

/** Finds, for every column of the domain, an expression over `other` that it is equated with. */
function bind(domain: Query, other: Query, on: readonly Expression[]): Binding | undefined {
  const ids = columnsOf(domain);
  const values = new Map<ColumnId, Expression>();
  const notNull: Expression[] = [];
  const rest = on.filter((condition) => {
    if (!isEquality(condition)) return true;
    const sides = orient(condition, ids);
    if (sides?.own.kind !== 'column' || values.has(sides.own.id) || !supplies(other, sides.other)) return true;
    values.set(sides.own.id, sides.other);
    if (condition.operator === '=') notNull.push(form`(${sides.other} is not null)`);
    return false;
  });
  if (values.size < ids.length) return undefined;
  return { definitions: [...values].map(([id, value]) => ({ id, value })), notNull, rest };
}

/** Runs the operators of one side on the rows of the other, in place of its domain. */
function replaceDomain(join: Join, side: Query, other: Query): Query | undefined {
  const spine = spineOf(side);
  const binding = spine && bind(spine.domain, other, join.on);
  if (!spine || !binding) return undefined;
  if (join.type !== 'inner' && !(spine.keepsEachRowOnce && binding.notNull.length + binding.rest.length === 0))
    return undefined;
  return filter(spine.over(extend(filter(other, binding.notNull), binding.definitions)), binding.rest);
}

/** a SEMI JOIN (b JOIN domain d ON b.y > d.x) ON a.x = d.x  →  a SEMI JOIN b ON b.y > a.x */
function correlateAgain(join: Join): Query | undefined {
  const valuesOf = (definitions: readonly Definition[]): Map<ColumnId, Expression> =>
    new Map(definitions.map(({ id, value }) => [id, value]));
  const { right } = join;
  if (right.kind === 'extend') {
    return correlateAgain({
      ...join,
      right: right.input,
      on: join.on.map((it) => substitute(it, valuesOf(right.definitions))),
    });
  }
  if (right.kind !== 'join' || right.type !== 'inner' || right.asof) return undefined;
  const [domain, inner] = isDomain(right.left) ? [right.left, right.right] : [right.right, right.left];
  const binding = isDomain(domain) ? bind(domain, join.left, join.on) : undefined;
  if (!binding) return undefined;
  const on = [...right.on, ...binding.rest].map((it) => substitute(it, valuesOf(binding.definitions)));
  return { ...join, right: inner, on: [...on, ...binding.notNull] };
}

export function dropDomains(root: Query): Query {
  return rewrite(root, (node) => {
    if (node.kind !== 'join' || node.asof) return node;
    if (node.type === 'semi' || node.type === 'anti') return correlateAgain(node) ?? node;
    if (node.type === 'full' || node.type === 'mark') return node;
    const replaced = replaceDomain(node, node.right, node.left);
    return replaced ?? (node.type === 'inner' ? replaceDomain(node, node.left, node.right) : undefined) ?? node;
  });
}
