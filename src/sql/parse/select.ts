import { present } from '../../support/errors.ts';
import {
  type ColumnId,
  column,
  columnsIn,
  compare,
  conjuncts,
  constant,
  type Expression,
  form,
  integerIn,
  listed,
  type NewId,
} from '../expression.ts';
import { groupBySets } from '../lowering/grouping-sets.ts';
import {
  type AggregateCall,
  ascending,
  type Definition,
  filter,
  type Order,
  type Projected,
  project,
  type Query,
  Unsupported,
  type WindowCall,
} from '../query.ts';
import { orderAggregate, orderWindow } from '../rewrites/break-ties.ts';
import { parseAggregateCall, parseWindowCall } from './calls.ts';
import { parseExpression, parseOrder, type Resolver } from './expression.ts';
import type { Syntax } from './syntax.ts';

export interface Rows {
  readonly query: Query;
  /** The order that DuckDB gives them in, as columns. A LIMIT, window or list that is applied to them follows it. */
  readonly order?: readonly Order[];
}

export type Result = Rows & Projected;

export interface SelectContext {
  readonly newId: NewId;
  readonly aggregateNames: ReadonlySet<string>;
  /** Resolves the columns of the FROM clause. */
  readonly resolveInput: Resolver;
}

/** The same for two nodes that spell the same expression. */
function spelling(node: Syntax): string {
  return JSON.stringify({ ...node, alias: '' }, (key, value) => (key.startsWith('query_location') ? undefined : value));
}

/** Takes one SELECT apart into the operators that it applies to its FROM clause, in the order that SQL gives them. */
class SelectParser {
  readonly #node: Syntax;
  readonly #context: SelectContext;
  readonly #lifted = new Map<string, ColumnId>();
  readonly #groups: Definition[] = [];
  readonly #groupings: { id: ColumnId; of: ColumnId[] }[] = [];
  readonly #aggregates: AggregateCall[] = [];
  readonly #windows: { partition: Expression[]; call: WindowCall }[] = [];
  readonly #unnests: Definition[] = [];

  constructor(node: Syntax, context: SelectContext) {
    this.#node = node;
    this.#context = context;
  }

  parse(from: Rows): Result {
    const node = this.#node;
    const { newId, resolveInput } = this.#context;
    const conditions = (clause: Syntax | null, resolve: Resolver): Expression[] =>
      clause ? conjuncts(parseExpression(clause, resolve)) : [];
    for (const group of node.group_expressions) {
      this.#lift(group, (id) => this.#groups.push({ id, value: parseExpression(group, resolveInput) }));
    }
    const modifier = (type: string): Syntax | undefined => node.modifiers.find((it) => it.type === type);
    const outputs = node.select_list.map((item) => parseExpression(item, this.#resolve));
    const having = conditions(node.having, this.#resolve);
    const qualify = conditions(node.qualify, this.#resolve);
    const order = parseOrder(modifier('ORDER_MODIFIER')?.orders ?? [], this.#resolve);
    const distinct = modifier('DISTINCT_MODIFIER');
    const distinctOn = distinct?.distinct_on_targets.map((target) => parseExpression(target, this.#resolve)) ?? [];

    const filtered = filter(from.query, conditions(node.where_clause, resolveInput));
    const grouped = this.#aggregate(filtered, from.order ?? []);
    const inherited = grouped === filtered ? (from.order ?? []) : [];
    const rows = this.#unnest(filter(this.#window(filter(grouped, having), inherited), qualify), inherited);
    const result = project(rows.query, outputs, newId);
    const keys = project(
      result.query,
      order.map(({ by }) => by),
      newId,
    );
    const own = order.map(({ direction }, index) => ({ by: column(keys.columns[index] ?? ''), direction }));
    const all = { query: keys.query, columns: result.columns, order: [...own, ...(rows.order ?? [])] };
    const kept = distinct
      ? this.#distinct(all, distinctOn.length > 0 ? distinctOn : result.columns.map(column), own)
      : all;
    const limit = modifier('LIMIT_MODIFIER');
    return limit ? { ...kept, query: this.#limit(kept.query, limit, kept.order ?? []) } : kept;
  }

  /** Gives a node a column of its own, once for each spelling. */
  #lift(node: Syntax, define: (id: ColumnId) => void): Expression {
    const key = spelling(node);
    const id = this.#lifted.get(key) ?? this.#context.newId();
    if (!this.#lifted.has(key)) define(id);
    this.#lifted.set(key, id);
    return column(id);
  }

  readonly #resolve: Resolver = (node) => {
    const { aggregateNames, resolveInput } = this.#context;
    const parse = (inner: Syntax): Expression => parseExpression(inner, this.#resolve);
    const group = this.#groups.length > 0 ? this.#lifted.get(spelling(node)) : undefined;
    if (group) return column(group);
    if (node.class === 'WINDOW') {
      return this.#lift(node, (id) =>
        this.#windows.push({ partition: node.partitions.map(parse), call: parseWindowCall(node, id, this.#resolve) }),
      );
    }
    if (node.type === 'GROUPING_FUNCTION') {
      const of = node.children.map((child) => present(this.#lifted.get(spelling(child)), 'a grouped column'));
      return this.#lift(node, (id) => this.#groupings.push({ id, of }));
    }
    if (node.class === 'FUNCTION' && aggregateNames.has(node.function_name.toLowerCase())) {
      return this.#lift(node, (id) => this.#aggregates.push(parseAggregateCall(node, id, resolveInput)));
    }
    if (node.class !== 'FUNCTION' || node.function_name !== 'unnest') return resolveInput(node);
    const list = present(node.arguments?.[0], 'the argument of unnest').expression;
    return this.#lift(node, (id) => this.#unnests.push({ id, value: parse(list) }));
  };

  #aggregate(input: Query, order: readonly Order[]): Query {
    const { group_sets, group_expressions } = this.#node;
    if (group_sets.length === 0 && this.#aggregates.length === 0 && !this.#node.having) return input;
    const ids = group_expressions.map((group) => present(this.#lifted.get(spelling(group)), 'a grouped column'));
    const sets = group_sets.length > 0 ? group_sets.map((set) => ids.filter((_, index) => set.includes(index))) : [[]];
    const calls = this.#aggregates.map((call) => (call.distinct ? call : orderAggregate(call, order)));
    const grouping = { groups: this.#groups, sets, groupings: this.#groupings, calls };
    return groupBySets(input, grouping, this.#context.newId);
  }

  /** One operator for each distinct partitioning. */
  #window(input: Query, order: readonly Order[]): Query {
    let query = input;
    for (const key of new Set(this.#windows.map(({ partition }) => JSON.stringify(partition)))) {
      const windows = this.#windows.filter(({ partition }) => JSON.stringify(partition) === key);
      const keyed = project(query, windows[0]?.partition ?? [], this.#context.newId);
      query = {
        kind: 'window',
        input: keyed.query,
        partition: keyed.columns,
        calls: windows.map(({ call }) => (call.distinct || order.length === 0 ? call : orderWindow(call, order))),
      };
    }
    return query;
  }

  #unnest(input: Query, order: readonly Order[]): Rows {
    if (this.#unnests.length === 0) return { query: input, order };
    const id = this.#context.newId();
    const lengths = this.#unnests.map(({ value }) => form`len(${value})`);
    const definitions = [...this.#unnests, { id, value: listed('range(greatest(', lengths, '))') }];
    return { query: { kind: 'unnest', input, definitions, position: id }, order: [...order, ascending(id)] };
  }

  #distinct({ query, columns, order = [] }: Result, on: readonly Expression[], ownOrder: readonly Order[]): Result {
    const { query: input, columns: keys } = project(query, on, this.#context.newId);
    const isCovered = ({ by }: Order): boolean => columnsIn(by).every((id) => keys.includes(id));
    if (columns.every((id) => keys.includes(id)) && ownOrder.every(isCovered)) {
      return {
        query: { kind: 'aggregate', input, groups: [...new Set(keys)], calls: [] },
        columns,
        order: order.filter(isCovered),
      };
    }
    const call = { id: this.#context.newId(), name: 'row_number', args: [], over: order };
    const numbered: Query = { kind: 'window', input, partition: keys, calls: [call] };
    return { query: filter(numbered, [compare(column(call.id), '=', constant('1'))]), columns, order };
  }

  #limit(input: Query, modifier: Syntax, order: readonly Order[]): Query {
    const rows = (node: Syntax | null): number | undefined => {
      const count = node ? integerIn(parseExpression(node, () => undefined)) : undefined;
      if (modifier.limit_type === 'PERCENTAGE' || (node && count === undefined)) {
        throw new Unsupported('a LIMIT or OFFSET that is not a fixed number of rows');
      }
      return count;
    };
    return { kind: 'limit', input, order, count: rows(modifier.limit), offset: rows(modifier.offset) ?? 0 };
  }
}

export function parseSelect(node: Syntax, from: Rows, context: SelectContext): Result {
  return new SelectParser(node, context).parse(from);
}
