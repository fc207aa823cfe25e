import type { ColumnId } from '../../sql/expression.ts';
import type { Scope } from '../expressions/refusal.ts';
import { bare, type Traits, traitsOf, type Value } from '../expressions/value.ts';
import { indent, quoteName } from '../quote.ts';

/** A SELECT with its list left open, so that the operator above can share it. */
export interface Rows {
  /** Empty for a single row. */
  readonly from: string;
  /** Of its first item. */
  readonly alias?: string;
  readonly isJoin?: boolean;
  readonly where: readonly string[];
  /** Set for an aggregate, which can only be added columns to. */
  readonly groupBy?: readonly string[];
  readonly values: Scope;
}

export interface Named {
  readonly name: string;
  readonly value: Value;
}

/** One of a SELECT's list. */
export interface Item {
  readonly name: string;
  readonly value: Pick<Value, 'sql'>;
}

/** From SQL by name. */
export function items(list: Readonly<Record<string, string>>): Item[] {
  return Object.entries(list).map(([name, sql]) => ({ name, value: { sql } }));
}

export function selectSql({ from, where, groupBy }: Omit<Rows, 'values'>, list: readonly Item[]): string {
  const spelled = list.map(({ name, value: { sql } }) => {
    const isSame = sql.endsWith(quoteName(name)) && /^(`([^`]|``)+`\.?)+$/.test(sql);
    return isSame || sql === '*' ? sql : `${bare(sql)} AS ${quoteName(name)}`;
  });
  const line = spelled.join(', ') || 'TRUE AS `present`';
  return [
    line.length < 100 ? `SELECT ${line}` : `SELECT${indent(`\n${spelled.join(',\n')}`)}`,
    from && `FROM ${from}`,
    where.length > 0 && `WHERE ${indent(allOf(where))}`,
    groupBy?.length && `GROUP BY ${groupBy.join(', ')}`,
  ]
    .filter(Boolean)
    .join('\n');
}

export function allOf(conditions: readonly string[]): string {
  return conditions.length === 1 ? bare(conditions[0] ?? '') : conditions.join('\nAND ') || 'TRUE';
}

export function subquery(sql: string): string {
  return `(${indent(`\n${sql}`)}\n)`;
}

/** Hands out names that differ, whatever their case. */
export class UniqueNames {
  readonly #taken = new Set<string>();

  copy(): UniqueNames {
    const copy = new UniqueNames();
    for (const name of this.#taken) copy.#taken.add(name);
    return copy;
  }

  take(wanted: string): string {
    let name = wanted;
    for (let suffix = 2; this.#taken.has(name.toLowerCase()); suffix++) name = `${wanted}_${suffix}`;
    this.#taken.add(name.toLowerCase());
    return name;
  }
}

export function columnValue(alias: string, name: string, traits: Traits & Pick<Value, 'constant'>): Value {
  // NULL stays known, since the planner gives it no type of its own.
  return {
    ...traitsOf(traits),
    sql: quoteName(alias, name),
    column: name,
    constant: traits.constant === null ? null : undefined,
  };
}

/** The rows of a FROM item, which gives these columns. */
export function rowsOf(item: string, alias: string, columns: readonly (readonly [ColumnId, string, Traits])[]): Rows {
  const from = item === quoteName(alias) ? item : `${item} AS ${quoteName(alias)}`;
  return {
    from,
    alias,
    where: [],
    values: new Map(columns.map(([id, name, traits]) => [id, columnValue(alias, name, traits)])),
  };
}
