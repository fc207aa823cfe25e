import type { Node, SelectStmt } from 'libpg-query';
import { quoteName } from '../../quote.ts';
import { at, invalid, refuse } from '../fault.ts';
import { asKind, ifKind, integerOf, namesOf, offsetOf } from '../tree.ts';
import { adapt, cast } from '../values/casts.ts';
import { sortable } from '../values/comparison.ts';
import { text } from '../values/types.ts';
import type { Column, Value } from '../values/value.ts';
import { nameOf } from './column-names.ts';
import { condition, translate } from './expression.ts';
import { translateFrom } from './from.ts';
import { Scope } from './scope.ts';
import type { Query } from './select.ts';
import { asKey, clause, directionOf } from './windows.ts';

function translateTargets(nodes: readonly Node[], scope: Scope): Column[] {
  return nodes.flatMap((node) => {
    const { name, val, location } = asKind('ResTarget', node);
    return at(location, () => {
      const fields = ifKind('ColumnRef', val)?.fields;
      if (!ifKind('A_Star', fields?.at(-1))) {
        const value = translate(val, scope);
        return value.type.name === 'record'
          ? refuse('row as a column', 'Select its fields.')
          : { name: name ?? nameOf(val), value };
      }
      const table = namesOf(fields).at(-1);
      const { columns } = table === undefined ? scope.visible : scope.range(table);
      for (const column of columns)
        if (!scope.groups.has(column.value.sql))
          scope.ungrouped.push({ name: column.name, sql: column.value.sql, offset: location });
      return columns;
    });
  });
}

/** The column of the result that a number or a bare name stands for. */
function outputFor(node: Node | undefined, outputs: readonly Column[]): Column | undefined {
  const position = integerOf(node);
  if (position !== undefined) return outputs[position - 1] ?? invalid(`The select list has no column ${position}.`);
  if (ifKind('A_Const', node)) invalid('Only a whole number can stand for a column.');
  const fields = ifKind('ColumnRef', node)?.fields;
  const [name] = fields?.length === 1 ? namesOf(fields) : [];
  const matches = outputs.filter((it) => it.name === name);
  if (new Set(matches.map(({ value }) => value.sql)).size > 1)
    invalid(`${quoteName(name ?? '')} names several columns of the result.`);
  return matches[0];
}

/** In GROUP BY, unlike ORDER BY, a name means the input's column before the result's. */
function groupSql(node: Node, outputs: readonly Column[], scope: Scope, isInSet = false): string {
  const inner = (nodes: readonly Node[] = []): string =>
    `(${nodes.map((it) => groupSql(it, outputs, scope, true)).join(', ')})`;
  const set = ifKind('GroupingSet', node);
  if (set)
    return (
      (set.kind ?? '')
        .replace(/GROUPING_SET_(EMPTY)?/, '')
        .replace('SETS', 'GROUPING SETS')
        .toLowerCase() + inner(set.content)
    );
  const row = ifKind('RowExpr', node);
  if (row) return inner(row.args);
  return at(offsetOf(node), () => {
    const [name = '', second] = namesOf(ifKind('ColumnRef', node)?.fields);
    const isInput =
      second === undefined && scope.visible.columns.some((it) => it.name.toLowerCase() === name.toLowerCase());
    const output = isInput ? undefined : outputFor(node, outputs);
    const value = output?.value ?? translate(node, scope);
    // DuckDB tells which columns a set leaves NULL by their expressions alone.
    const hasTwin = output && outputs.some((it) => it !== output && it.value.sql === value.sql);
    if (isInSet && (hasTwin || !value.sql.includes('"."'))) refuse('grouping set with a constant or a repeated column');
    if (value.type.name === 'record') refuse('grouping by a whole row');
    scope.groups.add(value.sql);
    return asKey(adapt(value, text));
  });
}

/** The columns of the tables whose primary keys are grouped by. */
function fixedByKeys({ visible, groups }: Scope): string[] {
  return visible.ranges
    .filter(({ key = [] }) => key.length > 0 && key.every(({ value }) => groups.has(value.sql)))
    .flatMap(({ columns }) => columns.map(({ value }) => value.sql));
}

/** Brackets around plain groups mean nothing to PostgreSQL. */
function flattened(nodes: readonly Node[]): Node[] {
  return nodes.flatMap((node) => (ifKind('RowExpr', node) ? flattened(ifKind('RowExpr', node)?.args ?? []) : node));
}

/** A column of the result by its number, so that it is computed once. */
function keySql(
  node: Node | undefined,
  outputs: readonly Column[],
  scope: Scope,
  check: (value: Value) => Value,
): string {
  return at(offsetOf(node), () => {
    const output = outputFor(node, outputs);
    const value = output?.value ?? translate(node, scope);
    const index = output ? outputs.indexOf(output) : outputs.findIndex((it) => it.value.sql === value.sql);
    const key = asKey(check(value));
    return index < 0 ? key : String(index + 1);
  });
}

export function orderSql(nodes: readonly Node[] | undefined, outputs: readonly Column[], scope: Scope): string {
  const keys = (nodes ?? []).map((node) => asKind('SortBy', node));
  return clause(
    'order by',
    keys.map((by) => `${keySql(by.node, outputs, scope, sortable)} ${directionOf(by)}`),
  );
}

export function translatePlainSelect(node: SelectStmt, outer: Scope): Query {
  const from = translateFrom(node.fromClause ?? [], outer);
  const scope = new Scope(outer, from);
  for (const window of (node.windowClause ?? []).map((it) => asKind('WindowDef', it)))
    scope.windows.set(window.name ?? '', window);
  if (!node.targetList) refuse('SELECT with no columns');
  if (node.groupDistinct) refuse('GROUP BY DISTINCT');

  scope.sets = 0;
  // Groups may name the result's columns, which in turn are checked against the groups.
  const named = node.groupClause ? translateTargets(node.targetList, scope) : [];
  const groups = flattened(node.groupClause ?? []).map((it) => groupSql(it, named, scope));
  scope.ungrouped.length = 0;
  const columns = translateTargets(node.targetList, scope);
  const having = node.havingClause && condition(node.havingClause, scope);
  const order = orderSql(node.sortClause, columns, scope);
  const distinctOn = (node.distinctClause ?? [])
    .filter((it) => Object.keys(it).length > 0)
    .map((it) => keySql(it, columns, scope, (value) => adapt(value, text)));
  if (distinctOn.length > 0 && scope.sets > 0)
    refuse('DISTINCT ON beside a set-returning function', 'Move the function to FROM.');
  const dependent = node.groupClause?.some((it) => ifKind('GroupingSet', it)) ? [] : fixedByKeys(scope);
  groups.push(...new Set(scope.ungrouped.map(({ sql }) => sql).filter((sql) => dependent.includes(sql))));
  const stray = scope.ungrouped.find(({ sql }) => !dependent.includes(sql));
  if (stray && (scope.isAggregated || node.groupClause || having)) {
    at(stray.offset, () =>
      invalid(
        `The column ${stray.name} must be in GROUP BY or in an aggregate.`,
        "Add it to GROUP BY, even if that has its table's primary key.",
      ),
    );
  }

  scope.sets = undefined;
  // After the select list, as in PostgreSQL, where a parameter's first use gives its type.
  const where = node.whereClause && condition(node.whereClause, scope);
  const distinct = node.distinctClause
    ? `distinct ${distinctOn.length > 0 ? `on (${distinctOn.join(', ')}) ` : ''}`
    : '';
  const rest =
    clause('from', [from.sql]) +
    clause('where', [where]) +
    clause('group by', groups) +
    clause('having', [having]) +
    order;
  return {
    columns,
    sql: (types) =>
      `select ${distinct}${columns.map(({ name, value }, index) => `${cast(value, types[index] ?? text).sql} as ${quoteName(name)}`).join(', ')}${rest}`,
  };
}
