// PostgreSQL's numeric on DuckDB's DECIMAL. Each result has a type that holds it exactly, within 38 digits.

import { maxDigits } from '../../../support/decimals.ts';
import { refuse } from '../fault.ts';
import { freeNumeric, freeScale, int4, int8, numeric, type Type } from './types.ts';
import { constantOf, typed, using, type Value } from './value.ts';

/** A longer product is rounded, to leave room before the point. */
const maxProductScale = 22;

export const numberPattern = String.raw`[-+]?(\d+(?:\.\d*)?|\.\d+)([eE][-+]?\d+)?`;

export function numericLiteral(written: string): Value {
  const [, sign, before = '', after = '', exponent = '0'] = /^([-+]?)(\d*)(?:\.(\d*))?(?:e(.+))?$/i.exec(written) ?? [];
  const point = before.length + Number(exponent);
  const tooLong = (): never => refuse(`numeric ${written}, of over ${maxDigits} digits,`, 'Cast it to float8.');
  if (sign === undefined) refuse(`numeric ${written}`, 'Cast it to float8.');
  if (Math.abs(Number(exponent)) > 1000) tooLong();
  const digits = '0'.repeat(Math.max(0, -point)) + (before + after).padEnd(point, '0');
  const [whole, fraction] = [digits.slice(0, Math.max(0, point)).replace(/^0+/, ''), digits.slice(Math.max(0, point))];
  if (whole.length + fraction.length > maxDigits) tooLong();
  const literal = `${sign === '-' ? '-' : ''}${whole || '0'}${fraction && `.${fraction}`}`;
  return { ...typed(`'${literal}'`, numeric(whole.length, fraction.length)), literal };
}

export function numberLiteral(written: string): Value {
  const plain = written.replaceAll('_', '');
  if (!/^-?(\d+|0[xob][\da-f]+)$/i.test(plain)) return numericLiteral(plain);
  const integer = plain.startsWith('-') ? -BigInt(plain.slice(1)) : BigInt(plain);
  const literal = String(integer);
  if (BigInt.asIntN(64, integer) !== integer) return numericLiteral(literal);
  if (integer >= 0 && integer < 2 ** 31) return { sql: literal, type: int4, literal };
  return { ...typed(literal, BigInt.asIntN(32, integer) === integer ? int4 : int8), literal };
}

function fitted(value: Value, type: Type): string {
  return value.type.sql === type.sql ? value.sql : typed(value.sql, type).sql;
}

function spellingOf(a: Value, b: Value): Type['spelling'] {
  return a.type.spelling || b.type.spelling ? 'lost' : undefined;
}

export function addOrRemainder(a: Value, operator: string, b: Value): Value {
  const scale = Math.max(a.type.scale, b.type.scale);
  const type = numeric(Math.max(a.type.whole, b.type.whole) + 1, scale, spellingOf(a, b));
  return typed(`${fitted(a, type)} ${operator} ${fitted(b, type)}`, type);
}

/** Calls one of the functions that give the digits of a numeric whose scale PostgreSQL chooses for each value. */
export function computed(
  name: string,
  operands: readonly Value[],
  args: (known: number, scale: number) => readonly (string | number)[],
): Value {
  const type = numeric(maxDigits, Math.max(freeScale, ...operands.map((it) => it.type.scale)), 'lost');
  const known = Math.max(...operands.map((it) => (it.type.spelling ? 0 : it.type.scale)));
  const digits = `postgres_${name}(${args(known, type.scale).join(', ')})::decimal(${maxDigits}, 0)`;
  return typed(`${digits} * ${numericLiteral(`1e-${type.scale}`).sql}`, type);
}

export function multiply(a: Value, b: Value): Value {
  const whole = a.type.whole + b.type.whole;
  const scale = a.type.scale + b.type.scale;
  if (scale <= Math.max(maxProductScale, a.type.scale, b.type.scale)) {
    const type = numeric(whole, scale, spellingOf(a, b));
    return typed(`${fitted(a, numeric(type.whole + b.type.scale, a.type.scale))} * ${b.sql}`, type);
  }
  return computed('multiply', [a, b], (_, rounded) => [a.sql, b.sql, rounded]);
}

/** Rounded where PostgreSQL rounds it. DuckDB's own quotient is a float. */
export function divide(a: Value, b: Value): Value {
  return computed('divide', [a, b], (known, scale) => [a.sql, b.sql, known, scale]);
}

/** The number as text, without the zeros that end its decimals. */
export function trimmedText(sql: string, scale: number): string {
  return scale === 0
    ? `cast(${sql} as varchar)`
    : `rtrim(rtrim(${fixedText(sql, numeric(maxDigits, scale))}, '0'), '.')`;
}

/** DuckDB leaves out the zero before the point if the type has no room for it. */
export function fixedText(sql: string, type: Type): string {
  return `cast(${type.whole === 0 ? typed(sql, numeric(1, type.scale)).sql : sql} as varchar)`;
}

/** round() or trunc(). A constant number of places is the result's scale. */
export function toPlaces(name: 'round' | 'trunc', value: Value, places: Value | number): Value {
  const count = typeof places === 'number' ? places : Number(constantOf(places, '0') ?? Number.NaN);
  if (!(count < maxDigits)) refuse(`${name} of a numeric to places that are not a constant under ${maxDigits}`);
  const roomy = numeric(value.type.whole + 1, value.type.scale);
  const sql = count < value.type.scale ? `${name}(${fitted(value, roomy)}, ${count})` : value.sql;
  return typed(sql, numeric(value.type.whole + 1, Math.max(0, count)));
}

/** As in PostgreSQL, a float gives only the digits that it is sure of. */
export function fromFloat(value: Value, type: Type = { ...freeNumeric, spelling: 'trimmed' }): Value {
  const written = `printf('%.${value.type.name === 'float4' ? 5 : 14}e', ${value.sql})`;
  return fromScientific(written, type);
}

/** DuckDB may round up when every digit lies far past the scale. */
export function fromScientific(written: string, type: Type): Value {
  const half = `5e-${type.scale + 1}`;
  return typed(
    using([written], (x) => `case when abs(${x}::double) < ${half} then '0' else ${x} end`),
    type,
  );
}
