import { maxDigits } from '../../../support/decimals.ts';
import { refuse } from '../fault.ts';
import { adapt, cast, typeOfAll } from './casts.ts';
import { jsonOperation } from './json.ts';
import { bool, float8, isExact, isFloat, isJson, labelOf, type Type } from './types.ts';
import type { Value } from './value.ts';

export const comparisons = new Set(['=', '<>', '<', '<=', '>', '>=']);

export const truth = (sql: string): Value => ({ sql: `(${sql})`, type: bool });

/** DuckDB would sort JSON as text. */
export function sortable(value: Value): Value {
  const type = value.type.element ?? value.type;
  if (isJson(type) || type.name === 'record') refuse(`ordering of ${labelOf(value.type)}`);
  return value.type.name === 'unknown' ? adapt(value, value.type) : value;
}

/** The type in which values are compared, or undefined if DuckDB compares them exactly as they are. */
export function comparedAs(values: readonly Value[]): Type | undefined {
  const type = typeOfAll(values, 'A comparison');
  if (isFloat(type) && values.some((it) => it.type.name !== 'float4' && it.type.name !== 'unknown')) return float8;
  // Past 38 digits, DuckDB may give up decimals to make room.
  return isExact(type) && values.every((it) => it.type.whole + type.scale <= maxDigits) ? undefined : type;
}

/** The values as DuckDB must be given them to compare them as PostgreSQL does. */
export function comparable(values: readonly Value[]): string[] {
  const type = comparedAs(values);
  if (!type) {
    const met = typeOfAll(values, 'A comparison');
    return values.map((value) => adapt(value, met).sql);
  }
  if (type.name === 'record') refuse('comparison of whole rows');
  return values.map((value) => {
    const { sql } = cast(adapt(value, values.find((it) => it.type.name !== 'unknown')?.type ?? type), type);
    return isJson(type) ? jsonOperation('comparable', sql) : sql;
  });
}

function compareRows(left: readonly Value[], operator: string, right: readonly Value[]): Value {
  if (left.length !== right.length) refuse('comparison of rows of different lengths');
  const each = (how: string): string[] => left.map((item, index) => compare(item, how, right[index] ?? item).sql);
  if (operator === '=' || operator === 'is not distinct from') return truth(each(operator).join(' and '));
  if (operator === '<>' || operator === 'is distinct from') return truth(each(operator).join(' or '));
  const [equal, decided] = [each('='), each(operator)];
  const steps = equal.slice(0, -1).map((same, index) => `when ${same} is not true then ${decided[index]}`);
  return truth(steps.length > 0 ? `case ${steps.join(' ')} else ${decided.at(-1)} end` : `${decided[0]}`);
}

export function compare(left: Value, operator: string, right: Value): Value {
  if (left.type.name === 'record' && right.type.name === 'record' && left.items && right.items && !left.fields) {
    return compareRows(left.items, operator, right.items);
  }
  if (/^[<>]=?$/.test(operator)) for (const { type } of [left, right]) sortable({ sql: 'null', type });
  return truth(comparable([left, right]).join(` ${operator} `));
}

export function isAmong(value: Value, choices: readonly Value[]): Value {
  if (choices.length === 0) return truth('false');
  if (value.type.name === 'record') return truth(choices.map((it) => compare(value, '=', it).sql).join(' or '));
  // A list of several constants has a type of its own, so a real meets them as a real.
  const isList = choices.length > 1 && value.type.name === 'float4' && choices.every((it) => it.literal !== undefined);
  const [sought, ...rest] = comparable([value, ...(isList ? choices.map((it) => cast(it, value.type)) : choices)]);
  return truth(`${sought} in (${rest.join(', ')})`);
}
