// The interval constants in a statement's bound plan. DuckDB's binder has folded those that are arguments of functions.

import { type Edit, edited, levelsOf, tokensOf } from '../parse/tokens.ts';
import { quoteName, quoteText } from '../quote.ts';
import { type Parameter, parameterSql, parametersIn } from './parameters.ts';
import { aggregateTags } from './tag-aggregates.ts';

export interface Engine {
  read(sql: string, values: readonly string[]): Promise<{ rows: unknown[][] }>;
  rows(sql: string): Promise<unknown[][]>;
}

/** An operator or an expression, as json_serialize_plan prints it. */
interface Bound {
  readonly type: string;
  readonly expression_class?: string;
  readonly children?: readonly Bound[];
  readonly qname?: { readonly path: readonly string[] };
  readonly return_type?: { readonly id: string };
  readonly value?: { readonly type: { readonly id: string }; readonly value?: unknown };
  readonly table_index?: number;
  readonly cte_index?: number;
}

export interface PlannedIntervals {
  /** The SQL of each constant, but for those that are disguised or only compared. */
  readonly all: readonly string[];
  /** Those that the optimiser could bring together: an operator's own, with those of one input or another. */
  readonly paths: readonly (readonly string[])[];
}

/** Undefined unless it is a constant of a kind that intervals are made of. */
function constantSql({ type, value, qname, return_type, children = [] }: Bound): string | undefined {
  if (type === 'VALUE_CONSTANT' && value?.value !== undefined) {
    const { months, days, micros } = value.value as Record<string, number | string>;
    const { id } = value.type;
    if (id === 'INTERVAL') return `(to_months(${months}) + to_days(${days}) + to_microseconds(${micros}))`;
    if (id === 'TIMESTAMP') return `make_timestamp(${value.value})`;
    return /INT|DOUBLE|VARCHAR/.test(id) ? `cast(${quoteText(String(value.value))} as ${id})` : undefined;
  }
  const name = qname?.path.at(-1) ?? '';
  if (type !== 'OPERATOR_CAST' && !/^(to_\w+|age|[-+*/])$/.test(name)) return undefined;
  const args = children.map(constantSql);
  if (args.includes(undefined)) return undefined;
  if (type !== 'OPERATOR_CAST') return `system.main.${quoteName(name)}(${args.join(', ')})`;
  return /INT|DOUBLE|TIMESTAMP|DATE/.test(return_type?.id ?? '') ? `cast(${args[0]} as ${return_type?.id})` : undefined;
}

function intervalSql(node: Bound): string | undefined {
  return (node.return_type ?? node.value?.type)?.id === 'INTERVAL' ? constantSql(node) : undefined;
}

function expressionsIn(value: object): Bound[] {
  return Object.values(value).flatMap((field) => {
    if (field === null || typeof field !== 'object') return [];
    return field.expression_class ? [field] : expressionsIn(field);
  });
}

function calls(node: Bound, name: string): boolean {
  return node.qname?.path.at(-1) === name || expressionsIn(node).some((inner) => calls(inner, name));
}

function constantsWithin(node: Bound): string[] {
  // A comparison gives the same for either twin.
  const isHarmless =
    node.type.startsWith('COMPARE_') ||
    (node.type === 'OPERATOR_COALESCE' && calls(node, 'error')) ||
    (node.expression_class === 'BOUND_CASE' && calls(node, 'hash'));
  return expressionsIn(node).flatMap((inner) => {
    const sql = intervalSql(inner);
    return sql ? (isHarmless ? [] : [sql]) : constantsWithin(inner);
  });
}

function intervalsOf(roots: readonly Bound[]): PlannedIntervals {
  const all: string[] = [];
  const paths: string[][] = [];
  const ctes = new Map<number | undefined, string[]>();
  /** Gives the constants at and beneath an operator, which are those of its inputs too. */
  const visit = (operator: Bound, above: readonly string[], isFiltered: boolean): string[] => {
    const { type, children = [], table_index, cte_index } = operator;
    const expressions = expressionsIn({ ...operator, children: null });
    const bare = expressions.flatMap((expression) => intervalSql(expression) ?? []);
    // A column that is only a constant enters an expression when a filter is pushed down to it.
    const isPushedInto = isFiltered && type === 'LOGICAL_PROJECTION';
    const own = [...new Set([...expressions.flatMap(constantsWithin), ...(isPushedInto ? bare : [])])];
    const path = [...new Set([...above, ...own])];
    const read = type === 'LOGICAL_CTE_REF' ? (ctes.get(cte_index) ?? []) : [];
    for (const sql of [...own, ...bare]) all.push(sql);
    if (own.length > 0) paths.push(path);
    for (const sql of path.length > 0 ? read : []) paths.push([...path, sql]);
    const beneath = children.flatMap((child, at) => {
      const isCte = at === 0 && type.endsWith('_CTE');
      const found = visit(child, isCte ? [] : path, isFiltered || isCte || /FILTER|JOIN/.test(type));
      if (isCte) ctes.set(table_index, found);
      return found;
    });
    return [...new Set([...own, ...read, ...beneath])];
  };
  for (const root of roots) visit(root, [], false);
  return { all, paths };
}

/** DuckDB prints no plan with WITH ORDINALITY, so a column of that name stands in for it. */
async function ordinalityEdits(sql: string, engine: Engine): Promise<Edit[]> {
  const levels = /\bordinality\b/i.test(sql) ? levelsOf(await tokensOf(sql, engine)) : [];
  return levels.flatMap((level) =>
    level.flatMap(({ from, to }, at) => {
      let start = at - 3;
      while (sql[level[start - 1]?.from ?? -1] === '.') start -= 2;
      const [name, call, before] = [level[start], level[at - 2], level[at - 1]];
      if (!name || !call || before?.word !== 'with' || sql.slice(from, to).toLowerCase() !== 'ordinality') return [];
      return [
        { from: name.from, to: name.from, text: '(select *, 1::bigint as ordinality from ' },
        { from: call.to, to, text: ')' },
      ];
    }),
  );
}

async function planOf(sql: string, engine: Engine): Promise<Bound[] | undefined> {
  const { rows } = await engine.read('select json_serialize_plan($1::varchar, skip_empty := true)', [sql]);
  // Microseconds may be past what a double holds, and the plan may have a bare NaN or Infinity.
  return JSON.parse(String(rows[0]?.[0]).replace(/("micros":)(-?\d+)|(\w":)(-?(?:inf|nan)\w*)/gi, '$1$3"$2$4"')).plans;
}

function aggregatesInterval(node: Bound): boolean {
  return node.type === 'BOUND_AGGREGATE' && constantsWithin(node).length > 0;
}

/** Undefined if it does not bind, or if DuckDB cannot print its plan. Nothing is run, and the transaction goes on. */
export async function plannedIntervals(
  sql: string,
  parameters: readonly Parameter[],
  engine: Engine,
): Promise<PlannedIntervals | undefined> {
  const values = (await parametersIn(sql, parameters, engine)).map((it) => ({ ...it, text: parameterSql(it.value) }));
  const edits = [...values, ...(await ordinalityEdits(sql, engine))];
  const plan = await planOf(edited(sql, edits), engine);
  if (!plan) return undefined;
  if (!expressionsIn(plan).some(aggregatesInterval)) return intervalsOf(plan);
  const tagged = edited(sql, [...edits, ...(await aggregateTags(sql, 'statement', engine))]);
  return intervalsOf((await planOf(tagged, engine)) ?? plan);
}
