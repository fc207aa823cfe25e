import { clockSql } from './clock.ts';
import { allOf, type ColumnId, type Expression } from './expression.ts';
import {
  type AggregateCall,
  type Order,
  type Projected,
  type Query,
  type QueryOf,
  type Shared,
  sharedIn,
  type WindowCall,
} from './query.ts';
import { storedName, type Table } from './table.ts';

export function printExpression(expression: Expression): string {
  const args = 'args' in expression ? expression.args.map(printExpression) : [];
  switch (expression.kind) {
    case 'column':
      return expression.id;
    case 'clock':
      return clockSql;
    case 'cast':
      return `cast(${args[0]} as ${expression.type})`;
    case 'compare':
      return `(${args[0]} ${expression.operator} ${args[1]})`;
    case 'not':
      return `(not ${args[0]})`;
    case 'and':
    case 'or':
      return `(${args.join(` ${expression.kind} `)})`;
    case 'form':
      return expression.parts.map((part, index) => part + (args[index] ?? '')).join('');
  }
}

function printOrder(order: readonly Order[]): string {
  if (order.length === 0) return '';
  return ` order by ${order.map(({ by, direction }) => `${printExpression(by)} ${direction}`).join(', ')}`;
}

export function printAggregate(call: AggregateCall, suffix = ''): string {
  const args = `${call.distinct ? 'distinct ' : ''}${call.args.map(printExpression).join(', ')}`;
  const filter = call.filter ? ` filter (where ${printExpression(call.filter)})` : '';
  return `"${call.name}"(${args}${printOrder(call.order ?? [])}${suffix})${filter}`;
}

function printWindow(call: WindowCall, partition: readonly ColumnId[]): string {
  const over = [
    partition.length > 0 ? `partition by ${partition.join(', ')}` : '',
    printOrder(call.over),
    call.frame ? ` ${printExpression(call.frame)}` : '',
  ];
  return `${printAggregate(call, call.ignoreNulls ? ' ignore nulls' : '')} over (${over.join('')})`;
}

export interface PrintOptions {
  /** Where a table's rows are read from, if not from the store. */
  readonly table?: (table: Table) => string;
  /** Parts of the query that are at hand already, as FROM items that have their columns. */
  readonly replaced?: ReadonlyMap<Query, string>;
  /** CTEs for those items to read. */
  readonly ctes?: readonly string[];
}

/** A SELECT with its list left open, so that the operator above can share it. Fewer levels plan faster. */
interface OpenSelect {
  readonly from: string;
  readonly where: readonly string[];
}

const joinKeywords = { inner: 'join', left: 'left join', full: 'full join', semi: 'semi join', anti: 'anti join' };

const mostUnreadColumns = 24;

class Printer {
  readonly #options: PrintOptions;
  readonly #shared: readonly Shared[];
  #scans = 0;

  constructor(root: Query, options: PrintOptions) {
    this.#options = options;
    this.#shared = sharedIn(root);
  }

  statement(root: Query, list: readonly string[]): string {
    const shared = this.#shared.map(
      ({ query, columns }, index) => `shared${index} as (${this.#select(query, [...new Set(columns)])})`,
    );
    const ctes = [...(this.#options.ctes ?? []), ...shared];
    return `${ctes.length > 0 ? `with ${ctes.join(', ')} ` : ''}${this.#select(root, list)}`;
  }

  fromItem(root: Query): string {
    return this.#shared.length > 0 ? `(${this.statement(root, ['*'])})` : this.#closed(root);
  }

  /** Renames a table's columns in place, unless that would name many that are not read. */
  #scan({ table, columns }: QueryOf<'scan'>): string | undefined {
    const ids = new Map(Object.entries(columns).map(([id, stored]) => [stored, id]));
    if (table.columns.length > ids.size + mostUnreadColumns) return undefined;
    const alias = `scan${this.#scans++}`;
    const names = table.columns.map(({ name }) => ids.get(name) ?? `${alias}_${name}`);
    return `${(this.#options.table ?? storedName)(table)} ${alias}(${names.join(', ')})`;
  }

  #select(query: Query, list: readonly string[], tail = ''): string {
    const { from, where } = this.#open(query);
    const filter = where.length > 0 ? ` where ${where.join(' and ')}` : '';
    return `select ${list.join(', ') || 'true as present'} from ${from}${filter}${tail}`;
  }

  /** A single FROM item. */
  #closed(query: Query): string {
    const { from, where } = this.#open(query);
    if (where.length > 0) return `(from ${from} where ${where.join(' and ')})`;
    return from.startsWith(' ') ? `(from${from})` : from;
  }

  #open(query: Query): OpenSelect {
    const replaced = this.#options.replaced?.get(query);
    if (replaced) return { from: replaced, where: [] };
    if (query.kind === 'filter') {
      const { from, where } = this.#open(query.input);
      return { from, where: [...where, ...query.conditions.map(printExpression)] };
    }
    if (query.kind === 'join') return this.#join(query);
    const scan = query.kind === 'scan' && this.#scan(query);
    if (scan) return { from: scan, where: [] };
    if (query.kind !== 'lateral') return { from: `(${this.#subquery(query)})`, where: [] };
    const call = `${printExpression(query.call)}${query.withOrdinality ? ' with ordinality' : ''}`;
    // A leading space marks a chain of joins.
    return {
      from: ` ${this.#closed(query.input)} cross join ${call} as t${query.columns[0]}(${query.columns})`,
      where: [],
    };
  }

  #join({ type, asof, left, right, on }: QueryOf<'join'>): OpenSelect {
    const { from, where } = type === 'full' ? { from: this.#closed(left), where: [] } : this.#open(left);
    if (type === 'inner' && on.length === 0) return { from: ` ${from} cross join ${this.#closed(right)}`, where };
    const keyword = type === 'single' || type === 'mark' ? `join by (type ${type})` : joinKeywords[type];
    return {
      from: ` ${from} ${asof ? 'asof ' : ''}${keyword} ${this.#closed(right)} on ${printExpression(allOf(on))}`,
      where,
    };
  }

  #subquery(query: Exclude<Query, QueryOf<'filter' | 'join' | 'lateral'>>): string {
    const renamed = (columns: Readonly<Record<string, string>>, from: string): string =>
      `select ${
        Object.entries(columns)
          .map(([id, inner]) => `${inner} as ${id}`)
          .join(', ') || 'true as present'
      } from ${from}`;
    const branches = (list: readonly Projected[], ids: readonly ColumnId[]): string[] =>
      list.map((branch) =>
        this.#select(
          branch.query,
          branch.columns.map((id, at) => `${id} as ${ids[at]}`),
        ),
      );
    switch (query.kind) {
      case 'scan':
        return renamed(query.columns, (this.#options.table ?? storedName)(query.table));
      case 'shared':
        return renamed(query.columns, `shared${this.#shared.indexOf(query.source)}`);
      case 'values': {
        if (query.columns.length === 0) return `select true as present from range(${query.rows.length})`;
        const rows = query.rows.map((row) => `(${row.map(printExpression).join(', ')})`);
        return `from (values ${rows.join(', ')}) t(${query.columns})`;
      }
      case 'extend':
        return this.#select(query.input, [
          '*',
          ...query.definitions.map((it) => `${printExpression(it.value)} as ${it.id}`),
        ]);
      case 'unnest':
        return this.#select(query.input, [
          '*',
          ...query.definitions.map((it) => `unnest(${printExpression(it.value)}) as ${it.id}`),
        ]);
      case 'union':
        return branches(query.branches, query.columns).join(' union all ');
      case 'aggregate': {
        const calls = query.calls.map((call) => `${printAggregate(call)} as ${call.id}`);
        return this.#select(query.input, [...query.groups, ...calls], ` group by ${query.groups.join(', ') || '()'}`);
      }
      case 'window':
        return this.#select(query.input, [
          '*',
          ...query.calls.map((call) => `${printWindow(call, query.partition)} as ${call.id}`),
        ]);
      case 'limit':
        return this.#select(
          query.input,
          ['*'],
          `${printOrder(query.order)} limit ${query.count ?? 'all'} offset ${query.offset}`,
        );
      case 'recursive': {
        const rounds = branches(query.branches, query.columns).join(query.all ? ' union all ' : ' union ');
        return `with recursive ${query.name} as (${rounds}) from ${query.name}`;
      }
      case 'recurring':
        return `from ${query.name} t(${query.columns})`;
    }
  }
}

/** `list` is the select list: SQL over the query's column ids. */
export function printQuery(query: Query, list: readonly string[], options: PrintOptions = {}): string {
  return new Printer(query, options).statement(query, list);
}

/** The query as one FROM item, which has its columns and maybe others. */
export function printFrom(query: Query, options: PrintOptions = {}): string {
  return new Printer(query, options).fromItem(query);
}
