import type { CommonTableExpr, SelectStmt, WithClause } from 'libpg-query';
import { maxDigits } from '../../../support/decimals.ts';
import { quoteName } from '../../quote.ts';
import { at, invalid, refuse } from '../fault.ts';
import { allOfKind, asKind, ifKind, namesOf, offsetOf } from '../tree.ts';
import { cast, typeOfAll } from '../values/casts.ts';
import { commonType, int8, numeric, type Type, text } from '../values/types.ts';
import type { Column, Value } from '../values/value.ts';
import { translate, translateAll } from './expression.ts';
import { columnsOf } from './from.ts';
import { orderSql, translatePlainSelect } from './plain-select.ts';
import { headingsOf, idsOf, Scope } from './scope.ts';

/** A translated query. Its literals have no type until it is known what they are united with. */
export interface Query {
  readonly columns: readonly Column[];
  sql(types: readonly Type[]): string;
}

export interface ResolvedQuery {
  readonly sql: string;
  readonly columns: readonly { readonly name: string; readonly type: Type }[];
}

export function resolved(query: Query): ResolvedQuery {
  const columns = query.columns.map(({ name, value }) => ({ name, type: commonType([value.type], 'SELECT') }));
  return { columns, sql: query.sql(columns.map(({ type }) => type)) };
}

/** The columns that several rows or queries have in common. */
function united(names: readonly string[], rows: readonly (readonly Value[])[], place: string): Column[] {
  if (rows.some((row) => row.length !== names.length))
    invalid(`The parts of ${place} have different numbers of columns.`);
  return names.map((name, index) => {
    const type = typeOfAll(
      rows.flatMap((row) => row[index] ?? []),
      place,
    );
    return type.name === 'record' ? refuse('row as a column') : { name, value: { sql: 'null', type } };
  });
}

/** Selects from a query that is not a plain SELECT, to sort it or to change its types. */
function over(columns: readonly Column[], inner: string, { sortClause }: SelectStmt, outer: Scope): Query {
  const alias = outer.statement.newAlias('result');
  const headings = headingsOf(columns.map(({ name, value: { type } }) => ({ name, type })));
  const outputs = columnsOf(alias, headings);
  const order = orderSql(sortClause, outputs, new Scope(outer, { ranges: [], columns: outputs }));
  return {
    columns: outputs,
    sql: (types) => {
      const list = outputs.map(
        ({ name, value }, index) => `${cast(value, types[index] ?? text).sql} as ${quoteName(name)}`,
      );
      return `select ${list.join(', ')} from (${inner}) as ${quoteName(alias)}(${idsOf(headings)})${order}`;
    },
  };
}

function translateValues(node: SelectStmt, scope: Scope): Query {
  const rows = (node.valuesLists ?? []).map((row) => translateAll(asKind('List', row).items, scope));
  const columns = united(
    (rows[0] ?? []).map((_, index) => `column${index + 1}`),
    rows,
    'VALUES',
  );
  const written = rows.map(
    (row) => `(${row.map((value, index) => cast(value, columns[index]?.value.type ?? text).sql).join(', ')})`,
  );
  return over(columns, `values ${written.join(', ')}`, node, scope);
}

const operatorOf = ({ op = 'SETOP_NONE', all }: SelectStmt): string =>
  `${op.replace('SETOP_', '').toLowerCase()}${all ? ' all' : ''}`;
const valuesOf = ({ columns }: Query): Value[] => columns.map(({ value }) => value);

function translateSetOperation(node: SelectStmt, scope: Scope): Query {
  const sides = [node.larg, node.rarg].map((side) => translateSelect(side ?? {}, scope));
  const columns = united(
    sides[0]?.columns.map(({ name }) => name) ?? [],
    sides.map(valuesOf),
    operatorOf(node).toUpperCase(),
  );
  // Brackets around each step of a long chain would pass DuckDB's limit on depth.
  const { larg: left = {} } = node;
  const isChain = left.op === node.op && !(left.withClause ?? left.sortClause ?? left.limitCount ?? left.limitOffset);
  const own = columns.map(({ value }) => value.type);
  const sql = (types: readonly Type[]): string =>
    sides
      .map((side, index) => (index === 0 && isChain ? side.sql(types) : `(${side.sql(types)})`))
      .join(` ${operatorOf(node)} `);
  if (node.sortClause) return over(columns, sql(own), node, scope);
  return {
    columns,
    sql: (types) =>
      types.every((type, index) => type.name === own[index]?.name)
        ? sql(types)
        : over(columns, sql(own), node, scope).sql(types),
  };
}

/** DuckDB gives each step the types of the first, so a numeric is widened until the steps fit it. */
function recursive(node: SelectStmt, define: (columns: ResolvedQuery['columns']) => void, scope: Scope): ResolvedQuery {
  if (node.op !== 'SETOP_UNION' || node.withClause || node.sortClause || node.limitCount)
    refuse('recursive query that is not a plain UNION');
  const first = translateSelect(node.larg ?? {}, scope);
  let { columns } = resolved(first);
  for (;;) {
    define(columns);
    const step = translateSelect(node.rarg ?? {}, scope);
    const before = columns;
    const starts = before.map(({ type }) => ({ sql: 'null', type }));
    columns = united(
      before.map(({ name }) => name),
      [starts, valuesOf(step)],
      'a recursive query',
    ).map(({ name, value: { type } }, index) => {
      const { name: was, sql } = before[index]?.type ?? type;
      if (type.name !== was)
        invalid(`The column ${name} starts as ${was} and goes on as ${type.name}.`, 'Cast it in the first part.');
      return {
        name,
        type: type.name === 'numeric' && type.sql !== sql ? numeric(maxDigits, type.scale, type.spelling) : type,
      };
    });
    const types = columns.map(({ type }) => type);
    if (JSON.stringify(before) === JSON.stringify(columns))
      return { columns, sql: `(${first.sql(types)}) ${operatorOf(node)} (${step.sql(types)})` };
  }
}

function commonTable(node: CommonTableExpr, isRecursive: boolean, scope: Scope): string {
  const { ctename: name = '', ctequery, aliascolnames } = node;
  const select = ifKind('SelectStmt', ctequery) ?? refuse('WITH that changes data');
  if (node.search_clause || node.cycle_clause) refuse('SEARCH or CYCLE in a recursive query');
  // A name of its own keeps it from hiding a table whose name differs only in case.
  const sql = quoteName(scope.statement.newAlias(`with ${name}`));
  let ids = '';
  const define = (columns: ResolvedQuery['columns']): void => {
    const headings = headingsOf(columns, namesOf(aliascolnames));
    scope.commonTables.set(name, { sql, headings });
    ids = idsOf(headings);
  };
  const readsItself = isRecursive && allOfKind('RangeVar', select).some((it) => it.relname === name && !it.schemaname);
  const query = readsItself ? recursive(select, define, scope) : resolved(translateSelect(select, scope));
  define(query.columns);
  return `${sql}(${ids}) as (${query.sql})`;
}

function withSql({ ctes = [], recursive: isRecursive = false }: WithClause, scope: Scope): string {
  const tables = ctes.map((it) =>
    at(offsetOf(it), () => commonTable(asKind('CommonTableExpr', it), isRecursive, scope)),
  );
  return `with ${isRecursive ? 'recursive ' : ''}${tables.join(', ')} `;
}

function limitSql({ limitCount, limitOffset, limitOption }: SelectStmt, scope: Scope): string {
  if (limitOption === 'LIMIT_OPTION_WITH_TIES')
    at(offsetOf(limitCount), () => refuse('FETCH WITH TIES', 'Filter on rank().'));
  return Object.entries({ limit: limitCount, offset: limitOffset })
    .map(([keyword, node]) => {
      const { sql, literal } = cast(translate(node, scope), int8);
      return literal === null ? '' : ` ${keyword} ${literal ?? sql}`;
    })
    .join('');
}

export function translateSelect(node: SelectStmt, outer: Scope): Query {
  return at(offsetOf(node.targetList?.[0] ?? node.larg?.targetList?.[0]), () => {
    if (node.intoClause) refuse('SELECT INTO');
    if (node.lockingClause) refuse('FOR UPDATE or FOR SHARE', 'Leave it out.');
    const scope = new Scope(outer);
    const tables = node.withClause ? withSql(node.withClause, scope) : '';
    const body = node.valuesLists ? translateValues : node.larg ? translateSetOperation : translatePlainSelect;
    const { columns, sql } = body(node, scope);
    const limit = limitSql(node, scope);
    return { columns, sql: (types) => `${tables}${sql(types)}${limit}` };
  });
}
