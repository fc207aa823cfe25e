// Arithmetic on integers and decimals. Left to itself, Flink wraps an integer that overflows, makes such a decimal NULL,
// and drops decimals from a result of over 38 digits. So each result is computed in a type that is known to hold it, and
// narrowed by way of text, whose casts fail. A value's `digits` shows when that is needless.

import { Unsupported } from '../../sql/query.ts';
import { decimalType, isInteger, mostDigits, shapeOf } from '../types.ts';
import {
  asText,
  caseSql,
  castSql,
  digitsOf,
  literal,
  numberFromText,
  precisionOf,
  scaleOf,
  type Value,
} from './value.ts';

/** No group has more rows than these digits can count. */
export const countDigits = 12;

/** Rounds half away from zero, and fails on overflow. Without `|| ''` the planner would merge the two casts. */
function checkedCast(sql: string, type: string): string {
  return numberFromText(`${asText(sql)} || ''`, type);
}

/** As a decimal of the same scale with no more than `most` digits before the point. */
export function squeeze(value: Value, most: number): Value {
  const [scale, own] = [scaleOf(value), digitsOf(value)];
  if (most < 1) throw new Unsupported(`the result would need more than ${mostDigits} digits in Flink`);
  if (!isInteger(value.type) && precisionOf(value) - scale <= most) return value;
  const digits = Math.max(1, Math.min(own, most));
  const type = decimalType(digits + scale, scale);
  return { sql: own > most ? checkedCast(value.sql, type) : castSql(value.sql, type), type, digits };
}

/** A decimal may have outgrown its type during arithmetic. This is where that fails. */
export function narrowed(value: Value): Value {
  const most = shapeOf(value.type)?.digits;
  if (most === undefined || digitsOf(value) <= most) return value;
  return { sql: checkedCast(value.sql, value.type), type: value.type };
}

function toInteger(value: Value, type: string): Value {
  const most = digitsOf({ type });
  const whole = scaleOf(value) > 0 ? roundTo(value, 0) : value;
  const digits = digitsOf(whole);
  const isWidening =
    isInteger(value.type) && digitsOf({ type: value.type }) <= most && digits <= most && !value.type.startsWith('U');
  if (digits < most || isWidening) return { sql: castSql(whole.sql, type), type, digits, isNotNull: value.isNotNull };
  return { sql: checkedCast(whole.sql, type), type };
}

/** Half away from zero, to no more decimals than it has. The result has `scale`, or none if that is negative. */
export function roundTo(value: Value, scale: number): Value {
  if (scale >= scaleOf(value)) return value;
  const own = squeeze(value, mostDigits - 1 - scaleOf(value));
  const [digits, kept] = [digitsOf(own) + 1, Math.max(scale, 0)];
  const type = decimalType(digits + kept, kept);
  return { sql: castSql(scale < 0 ? `ROUND(${own.sql}, ${scale})` : own.sql, type), type, digits };
}

/** From one exact type to another. A decimal that may not fit is left for `narrowed`. */
export function convert(value: Value, type: string): Value {
  if (type.startsWith('U')) throw new Unsupported(`Flink has no arithmetic on ${type}; cast to BIGINT first`);
  if (isInteger(type)) return toInteger(value, type);
  const scale = scaleOf({ type });
  if (!isInteger(value.type) && scale === scaleOf(value))
    return { sql: value.sql, type, digits: digitsOf(value), precision: precisionOf(value) };
  const digits = Math.max(1, digitsOf(value) + Number(scale < scaleOf(value)));
  const isChecked = digits + scale > mostDigits || (scale < scaleOf(value) && digits > digitsOf({ type }));
  if (isChecked) return { sql: checkedCast(value.sql, type), type };
  return { sql: castSql(value.sql, decimalType(digits + scale, scale)), type, digits, precision: digits + scale };
}

function decimal(sql: string, digits: number, scale: number, precision: number): Value {
  return { sql, type: decimalType(mostDigits, scale), digits, precision };
}

function sum(left: Value, operator: '+' | '-', right: Value): Value {
  const scale = Math.max(scaleOf(left), scaleOf(right));
  const [a, b] = [squeeze(left, mostDigits - 1 - scale), squeeze(right, mostDigits - 1 - scale)];
  const room = Math.max(precisionOf(a) - scaleOf(a), precisionOf(b) - scaleOf(b));
  return decimal(`(${a.sql} ${operator} ${b.sql})`, Math.max(digitsOf(a), digitsOf(b)) + 1, scale, room + scale + 1);
}

function product(left: Value, right: Value): Value {
  const scale = scaleOf(left) + scaleOf(right);
  const room = mostDigits - 1 - scale;
  // Where both cannot have all their digits, the longer gives way first.
  const share = (own: Value, other: Value, half: number): number =>
    Math.min(Math.max(1, digitsOf(own)), Math.max(room - Math.max(1, digitsOf(other)), half));
  const fits = !isInteger(left.type) && precisionOf(left) + precisionOf(right) < mostDigits;
  const [a, b] = fits
    ? [left, right]
    : [
        squeeze(left, share(left, right, Math.ceil(room / 2))),
        squeeze(right, share(right, left, Math.floor(room / 2))),
      ];
  return decimal(`(${a.sql} * ${b.sql})`, digitsOf(a) + digitsOf(b), scale, precisionOf(a) + precisionOf(b) + 1);
}

export function arithmetic(left: Value, operator: '+' | '-' | '*', right: Value, type: string): Value {
  const [a, b] = [digitsOf(left), digitsOf(right)];
  const digits = operator === '*' ? a + b : Math.max(a, b) + 1;
  if (isInteger(type) && !type.startsWith('U') && digits < digitsOf({ type: 'BIGINT' })) {
    if (digits < digitsOf({ type })) return { sql: `(${left.sql} ${operator} ${right.sql})`, type, digits };
    return toInteger(
      { sql: `(${castSql(left.sql, 'BIGINT')} ${operator} ${right.sql})`, type: 'BIGINT', digits },
      type,
    );
  }
  return convert(operator === '*' ? product(left, right) : sum(left, operator, right), type);
}

export function negate(value: Value, sql = `(- ${value.sql})`): Value {
  // Only an integer type's least value has no opposite.
  if (isInteger(value.type) && digitsOf(value) >= digitsOf({ type: value.type }))
    return arithmetic(literal(value.type, '0'), '-', value, value.type);
  if (value.type.startsWith('U')) return convert(value, value.type);
  return { sql, type: value.type, digits: digitsOf(value), precision: precisionOf(value) };
}

/** It has the sign of the dividend. A divisor of zero fails in both engines. */
export function remainder(dividend: Value, divisor: Value, type: string): Value {
  const digits = Math.min(digitsOf(dividend), digitsOf(divisor));
  return { sql: castSql(`MOD(${dividend.sql}, ${divisor.sql})`, type), type, digits };
}

/** Flink keeps six decimals of a quotient, even of one that has none. */
const quotientDigits = mostDigits - 7;

/** Toward zero. */
export function wholeQuotient(dividend: Value, divisor: Value, type: string): Value {
  if (isInteger(type)) {
    const plain = `(${dividend.sql} / ${divisor.sql})`;
    const isSafe = (divisor.constant ?? '-1') !== '-1' || digitsOf(dividend) < digitsOf({ type });
    return {
      sql: isSafe ? plain : caseSql([[`${divisor.sql} = -1`, negate(dividend).sql]], plain),
      type,
      digits: digitsOf(dividend),
    };
  }
  const scale = Math.max(scaleOf(dividend), scaleOf(divisor));
  const [n, d] = [
    squeeze(dividend, Math.min(quotientDigits - scaleOf(divisor), mostDigits - 2 - scale)),
    squeeze(divisor, mostDigits - 1 - scale),
  ];
  const digits = digitsOf(n) + scaleOf(d);
  const sql = castSql(`(${n.sql} - MOD(${n.sql}, ${d.sql})) / ${d.sql}`, decimalType(Math.max(1, digits), 0));
  return { sql, type, digits, precision: Math.max(1, digits) };
}

export function power10(exponent: number): Value {
  const text = exponent < 0 ? `0.${'1'.padStart(-exponent, '0')}` : '1'.padEnd(exponent + 1, '0');
  return literal(decimalType(Math.abs(exponent) + 1, Math.max(0, -exponent)), text);
}

/** `exact_div`: the whole quotient of the shifted dividend, and one more if the remainder calls for it. */
export function roundedQuotient(dividend: Value, divisor: Value, rounding: string, type: string): Value {
  const scale = scaleOf({ type });
  const kept = Math.max(0, scaleOf(dividend) - scale);
  const decimals = Math.max(kept, scaleOf(divisor));
  const d = squeeze(divisor, mostDigits - 4 - decimals);
  const shifted = product(dividend, power10(scale));
  // Its last decimals are zeros now, and would take the room of digits.
  const n = squeeze(
    convert(shifted, decimalType(mostDigits, kept)),
    Math.min(quotientDigits - scaleOf(d), mostDigits - 4 - decimals),
  );
  const whole = wholeQuotient(n, d, 'HUGEINT');
  const rest = `ABS(MOD(${n.sql}, ${d.sql}))`;
  const [twice, size, isNegative] = [`${rest} + ${rest}`, `ABS(${d.sql})`, `(${dividend.sql} < 0) <> (${d.sql} < 0)`];
  const goesAway = {
    half_up: `${twice} >= ${size}`,
    half_even: `${twice} > ${size} OR ${twice} = ${size} AND MOD(${whole.sql}, 2) <> 0`,
    down: 'FALSE',
    up: `${rest} > 0`,
    floor: `${rest} > 0 AND ${isNegative}`,
    ceiling: `${rest} > 0 AND NOT (${isNegative})`,
  }[rounding];
  if (!goesAway) throw new Unsupported('the rounding is half_up, half_even, down, up, floor or ceiling');
  const step = { sql: caseSql([[goesAway, caseSql([[isNegative, '-1']], '1')]], '0'), type: 'INTEGER', digits: 1 };
  return convert(product(sum(whole, '+', step), power10(-scale)), type);
}
