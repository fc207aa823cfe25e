import { maxDigits } from '../../../support/decimals.ts';
import { cast } from '../values/casts.ts';
import { addOrRemainder, computed, divide, multiply, numericLiteral, toPlaces } from '../values/numeric.ts';
import { numeric } from '../values/types.ts';
import { failure, fill, typed, using, type Value } from '../values/value.ts';
import { forEachType, type Signatures } from './overloads.ts';

const floatQuotient = `case when $2 = 0 and not isnan($1) then ${failure('division by zero')} else $1 / $2 end`;
const logarithm = (name: string): string =>
  `case when $1 <= 0 then ${failure('cannot take the logarithm of zero or a negative number')} else ${name}($1) end`;
const root = `case when $1 < 0 then ${failure('cannot take the square root of a negative number')} else sqrt($1) end`;
const power = `case when ($1 = 0 and $2 < 0) or ($1 < 0 and $2 <> floor($2)) then ${failure('this power is undefined')} else pow($1, $2) end`;
const arc = (name: string): string =>
  `case when abs($1) > 1 and not isnan($1) then ${failure('input is out of range')} else ${name}($1) end`;

function native(name: string): (...args: Value[]) => Value {
  return (...args) => computed(name, args, (known, scale) => [...args.map(({ sql }) => sql), known, scale]);
}

function wholeQuotient(a: Value, b: Value): Value {
  const sql = using([a.sql, b.sql], (x, y) => {
    const [top, bottom] = [
      { sql: x, type: a.type },
      { sql: y, type: b.type },
    ];
    return divide(addOrRemainder(top, '-', addOrRemainder(top, '%', bottom)), bottom).sql;
  });
  return typed(sql, numeric(maxDigits, 0));
}

/** Widened first, since the result may need one more digit. */
function toWhole(name: string): (value: Value) => Value {
  return (value) =>
    typed(
      `${name}(${cast(value, numeric(value.type.whole + 1, value.type.scale)).sql})`,
      numeric(value.type.whole + 1, 0),
    );
}

export const numberFunctions: Signatures = {
  ...forEachType(['int2', 'int4', 'int8', 'float4', 'float8'], (t) => ({
    [`+(${t}, ${t}) ${t}`]: '$1 + $2',
    [`-(${t}, ${t}) ${t}`]: '$1 - $2',
    [`*(${t}, ${t}) ${t}`]: '$1 * $2',
    [`+(${t}) ${t}`]: '$1',
    [`-(${t}) ${t}`]: '-$1',
    [`abs @(${t}) ${t}`]: 'abs($1)',
  })),
  ...forEachType(['int2', 'int4', 'int8'], (t) => ({
    [`/(${t}, ${t}) ${t}`]: '$1 // $2',
    [`% mod(${t}, ${t}) ${t}`]: (a, b) =>
      Number(b.literal) > 0 ? `${a.sql} % ${b.sql}` : fill('$1 % if($2 = -1, 1, $2)', [a.sql, b.sql]),
    [`&(${t}, ${t}) ${t}`]: '$1 & $2',
    [`|(${t}, ${t}) ${t}`]: '$1 | $2',
    [`#(${t}, ${t}) ${t}`]: 'xor($1, $2)',
    [`~(${t}) ${t}`]: '~$1',
  })),
  ...forEachType(['float4, float8', 'float8, float4'], (pair) => ({
    [`+(${pair}) float8`]: '$1::double + $2',
    [`-(${pair}) float8`]: '$1::double - $2',
    [`*(${pair}) float8`]: '$1::double * $2',
    [`/(${pair}) float8`]: floatQuotient,
  })),
  '/(float4, float4) float4': floatQuotient,
  '/(float8, float8) float8': (a, b) =>
    Number(b.literal) ? `${a.sql} / ${b.sql}` : fill(floatQuotient, [a.sql, b.sql]),

  '+(numeric, numeric)': (a, b) => addOrRemainder(a, '+', b),
  '-(numeric, numeric)': (a, b) => addOrRemainder(a, '-', b),
  '% mod(numeric, numeric)': (a, b) => addOrRemainder(a, '%', b),
  '*(numeric, numeric)': multiply,
  '/(numeric, numeric)': divide,
  'div(numeric, numeric)': wholeQuotient,
  '+(numeric)': (value) => value,
  '-(numeric)': ({ sql, type }) => ({ sql: `(-${sql})`, type }),
  'abs @(numeric)': ({ sql, type }) => ({ sql: `abs(${sql})`, type }),
  'sign(numeric)': ({ sql }) => typed(`sign(${sql})`, numeric(1, 0)),
  'round(numeric)': (value) => toPlaces('round', value, 0),
  'round(numeric, int4)': (value, places) => toPlaces('round', value, places),
  'trunc(numeric)': (value) => toPlaces('trunc', value, 0),
  'trunc(numeric, int4)': (value, places) => toPlaces('trunc', value, places),
  'ceil ceiling(numeric)': toWhole('ceil'),
  'floor(numeric)': toWhole('floor'),
  'trim_scale(numeric)': ({ sql, type }) => ({ sql, type: { ...type, spelling: 'trimmed' } }),
  '^ power pow(numeric, numeric)': native('power'),
  'sqrt(numeric)': native('sqrt'),
  'exp(numeric)': native('exp'),
  'ln(numeric)': native('ln'),
  'log(numeric, numeric)': native('log'),
  'log log10(numeric)': (value) => native('log')(numericLiteral('10'), value),

  'round(float8) float8': 'case when abs($1 - trunc($1)) = 0.5 then 2 * round($1 / 2) else round($1) end',
  'ceil ceiling(float8) float8': 'ceil($1)',
  '^ power pow(float8, float8) float8': power,
  'sqrt |/(float8) float8': root,
  'ln(float8) float8': logarithm('ln'),
  'log log10(float8) float8': logarithm('log10'),
  'asin(float8) float8': arc('asin'),
  'acos(float8) float8': arc('acos'),
  ...forEachType(['floor', 'trunc', 'sign', 'exp', 'cbrt', 'sin', 'cos', 'tan', 'atan', 'radians'], (name) => ({
    [`${name}(float8) float8`]: `${name}($1)`,
  })),
  'degrees(float8) float8': '$1 / radians(1)',
  'atan2(float8, float8) float8': 'atan2($1, $2)',
  'pi() float8': 'pi()',
  'random() float8': 'random()',
  ...forEachType(['numeric', 'float8'], (t) => ({
    [`width_bucket(${t}, ${t}, ${t}, int4) int4`]: (...args) => {
      const inside =
        t === 'float8'
          ? 'floor($4 * (($1 - $2) / ($3 - $2)))'
          : '(($1 - $2) * $4 - ($1 - $2) * $4 % ($3 - $2)) / ($3 - $2)';
      const wide = args.map(
        (arg) => (arg.type.name === 'numeric' ? cast(arg, numeric(maxDigits, arg.type.scale)) : arg).sql,
      );
      return fill(
        `case when $1 + $2 + $3 + $4 is null then null when $2 = $3 or $4 <= 0 or isnan($1::double) or not isfinite($2::double + $3) then ${failure('width_bucket needs two bounds and a bucket')} when if($2 < $3, $1 < $2, $1 > $2) then 0 when if($2 < $3, $1 >= $3, $1 <= $3) then $4 + 1 else ${inside} + 1 end`,
        wide,
      );
    },
  })),
};
