import { type ColumnId, column, columnsIn, type Expression, type NewId, readsOnly } from './expression.ts';
import type { Table } from './table.ts';

export interface Order {
  readonly by: Expression;
  /** Such as "desc nulls last". */
  readonly direction: string;
}

export interface Definition {
  readonly id: ColumnId;
  readonly value: Expression;
}

export interface AggregateCall {
  readonly id: ColumnId;
  readonly name: string;
  readonly args: readonly Expression[];
  readonly distinct?: boolean;
  readonly filter?: Expression;
  /** The order in which it takes its arguments. */
  readonly order?: readonly Order[];
}

export interface WindowCall extends AggregateCall {
  readonly over: readonly Order[];
  /** Such as "rows between 1 preceding and current row". */
  readonly frame?: Expression;
  readonly ignoreNulls?: boolean;
}

export type JoinType = 'inner' | 'left' | 'full' | 'semi' | 'anti' | 'single' | 'mark';

/** A query together with the order of its result's columns. */
export interface Projected {
  readonly query: Query;
  readonly columns: readonly ColumnId[];
}

/** A query that is read in more than one place. */
export interface Shared extends Projected {
  /** Set for the distinct outer values that a decorrelated subquery runs over. */
  readonly isDomain?: boolean;
}

/** Columns that find a row or a small group of rows. */
export interface Key {
  readonly columns: readonly ColumnId[];
  readonly isUnique: boolean;
  readonly isNullable: boolean;
}

interface Nodes {
  /** `columns` gives each id's stored column. */
  scan: { table: Table; columns: Readonly<Record<ColumnId, string>> };
  /** `columns` gives each id's column in the source. */
  shared: { source: Shared; columns: Readonly<Record<ColumnId, ColumnId>> };
  /** Constant rows. */
  values: { columns: readonly ColumnId[]; rows: readonly (readonly Expression[])[] };
  /** Each input row, with every row that a table function gives for it. */
  lateral: { input: Query; call: Expression; columns: readonly ColumnId[]; withOrdinality: boolean };
  filter: { input: Query; conditions: readonly Expression[] };
  /** Adds columns. Nothing ever hides one: whoever reads a query says which it needs. */
  extend: { input: Query; definitions: readonly Definition[] };
  /** Adds the elements of lists, side by side. The definition of `position` only numbers them. */
  unnest: { input: Query; definitions: readonly Definition[]; position?: ColumnId };
  /** A `mark` join adds `marker`: whether the left row is IN the right rows. */
  join: { type: JoinType; asof?: boolean; marker?: ColumnId; left: Query; right: Query; on: readonly Expression[] };
  /** UNION ALL. With one branch, it only renames. `key` carries the keys of the branches. */
  union: { columns: readonly ColumnId[]; branches: readonly Projected[]; key?: Key };
  aggregate: { input: Query; groups: readonly ColumnId[]; calls: readonly AggregateCall[] };
  window: { input: Query; partition: readonly ColumnId[]; calls: readonly WindowCall[] };
  limit: { input: Query; order: readonly Order[]; count: number | undefined; offset: number };
  recursive: { name: string; all: boolean; columns: readonly ColumnId[]; branches: readonly Projected[] };
  /** Inside `recursive`, the rows of the round before. */
  recurring: { name: string; columns: readonly ColumnId[] };
}

/** A bound query as a tree of relational operators. */
export type Query = { [Kind in keyof Nodes]: Readonly<{ kind: Kind } & Nodes[Kind]> }[keyof Nodes];
export type QueryOf<Kind extends Query['kind']> = Extract<Query, { kind: Kind }>;

/** SQL that Freshet runs but cannot take apart. The message says what it is. */
export class Unsupported extends Error {}

export function ascending(id: ColumnId): Order {
  return { by: column(id), direction: 'asc nulls last' };
}

export const oneRow: Query = { kind: 'values', columns: [], rows: [[]] };

export function filter(input: Query, conditions: readonly Expression[]): Query {
  return conditions.length > 0 ? { kind: 'filter', input, conditions } : input;
}

export function extend(input: Query, definitions: readonly Definition[]): Query {
  return definitions.length > 0 ? { kind: 'extend', input, definitions } : input;
}

/** Gives each value a column, adding only those that are not one already. */
export function project(input: Query, values: readonly Expression[], newId: NewId): Projected {
  const definitions: Definition[] = [];
  const columns = values.map((value) => {
    if (value.kind === 'column') return value.id;
    const id = newId();
    definitions.push({ id, value });
    return id;
  });
  return { query: extend(input, definitions), columns };
}

/** One more reading of a shared query, under ids of its own. */
export function readShared(source: Shared, ids: readonly ColumnId[]): Projected {
  const columns = Object.fromEntries(source.columns.map((inner, index) => [ids[index], inner]));
  return { query: { kind: 'shared', source, columns }, columns: ids };
}

export function childrenOf(query: Query): Query[] {
  if ('input' in query) return [query.input];
  if ('branches' in query) return query.branches.map((branch) => branch.query);
  return query.kind === 'join' ? [query.left, query.right] : [];
}

export function mapChildren(query: Query, map: (child: Query, index: number) => Query): Query {
  if ('input' in query) return { ...query, input: map(query.input, 0) };
  if ('branches' in query) {
    return { ...query, branches: query.branches.map((branch, at) => ({ ...branch, query: map(branch.query, at) })) };
  }
  return query.kind === 'join' ? { ...query, left: map(query.left, 0), right: map(query.right, 1) } : query;
}

/** The node and all below it, without entering shared queries. */
export function nodesOf(query: Query): Query[] {
  return [query, ...childrenOf(query).flatMap(nodesOf)];
}

export function columnsOf(query: Query): ColumnId[] {
  const ids = (items: readonly { id: ColumnId }[]): ColumnId[] => items.map(({ id }) => id);
  switch (query.kind) {
    case 'scan':
    case 'shared':
      return Object.keys(query.columns);
    case 'values':
    case 'union':
    case 'recursive':
    case 'recurring':
      return [...query.columns];
    case 'filter':
    case 'limit':
      return columnsOf(query.input);
    case 'lateral':
      return [...columnsOf(query.input), ...query.columns];
    case 'extend':
    case 'unnest':
      return [...columnsOf(query.input), ...ids(query.definitions)];
    case 'window':
      return [...columnsOf(query.input), ...ids(query.calls)];
    case 'aggregate':
      return [...query.groups, ...ids(query.calls)];
    case 'join':
      if (query.marker) return [...columnsOf(query.left), query.marker];
      return [...columnsOf(query.left), ...(['semi', 'anti'].includes(query.type) ? [] : columnsOf(query.right))];
  }
}

/** Maps the node's own expressions, and the ids that it reads, which `map` must turn into columns again. */
export function mapExpressions(query: Query, map: (expression: Expression) => Expression): Query {
  const ids = (list: readonly ColumnId[]): ColumnId[] => columnsIn(...list.map((id) => map(column(id))));
  const orders = (list: readonly Order[]): Order[] => list.map((order) => ({ ...order, by: map(order.by) }));
  const call = <Call extends AggregateCall>(it: Call): Call => ({
    ...it,
    args: it.args.map(map),
    filter: it.filter && map(it.filter),
    order: it.order && orders(it.order),
  });
  switch (query.kind) {
    case 'values':
      return { ...query, rows: query.rows.map((row) => row.map(map)) };
    case 'lateral':
      return { ...query, call: map(query.call) };
    case 'filter':
      return { ...query, conditions: query.conditions.map(map) };
    case 'extend':
    case 'unnest':
      return { ...query, definitions: query.definitions.map(({ id, value }) => ({ id, value: map(value) })) };
    case 'join':
      return { ...query, on: query.on.map(map) };
    case 'union':
    case 'recursive':
      return { ...query, branches: query.branches.map((branch) => ({ ...branch, columns: ids(branch.columns) })) };
    case 'aggregate':
      return { ...query, groups: [...new Set(ids(query.groups))], calls: query.calls.map(call) };
    case 'window': {
      const calls = query.calls.map((it) => ({ ...call(it), over: orders(it.over), frame: it.frame && map(it.frame) }));
      return { ...query, partition: [...new Set(ids(query.partition))], calls };
    }
    case 'limit':
      return { ...query, order: orders(query.order) };
    default:
      return query;
  }
}

export function expressionsOf(query: Query): Expression[] {
  const found: Expression[] = [];
  mapExpressions(query, (expression) => {
    found.push(expression);
    return expression;
  });
  return found;
}

/** The columns that `child` must supply, for `query` to give the `needed` ones. */
export function neededFrom(child: Query, query: Query, needed: readonly ColumnId[]): ColumnId[] {
  if ('branches' in query) return query.branches.flatMap((branch) => (branch.query === child ? branch.columns : []));
  const wanted = new Set([...needed, ...columnsIn(...expressionsOf(query))]);
  return columnsOf(child).filter((id) => wanted.has(id));
}

/** Rewrites every node, children first, and each shared query once. */
export function rewrite(root: Query, rule: (query: Query) => Query): Query {
  const rewritten = new Map<Shared, Shared>();
  const visit = (query: Query): Query => {
    if (query.kind !== 'shared') return rule(mapChildren(query, visit));
    const source = rewritten.get(query.source) ?? { ...query.source, query: visit(query.source.query) };
    rewritten.set(query.source, source);
    return rule({ ...query, source });
  };
  return visit(root);
}

/** Every shared query under `root`, each after those that it reads. */
export function sharedIn(root: Query, found: Set<Shared> = new Set()): Shared[] {
  for (const node of nodesOf(root)) {
    if (node.kind !== 'shared' || found.has(node.source)) continue;
    sharedIn(node.source.query, found);
    found.add(node.source);
  }
  return [...found];
}

/** Every node under `root`, those of shared queries once. */
export function allNodesOf(root: Query): Query[] {
  return [root, ...sharedIn(root).map((shared) => shared.query)].flatMap(nodesOf);
}

export function tablesIn(root: Query): Table[] {
  const tables = allNodesOf(root).flatMap((node) => (node.kind === 'scan' ? [node.table] : []));
  return [...new Map(tables.map((table) => [table.name, table])).values()];
}

/** Whether the query has every column that the expression reads. */
export function supplies(query: Query, expression: Expression): boolean {
  return readsOnly(expression, columnsOf(query));
}
