// Sums, means and variances, as expressions over sums of whole numbers. Those are exact, so they do not depend on the
// order of the rows, and a row that leaves can be subtracted.

import { decimalDigits } from '../../support/decimals.ts';
import { cast, constant, type Expression, form } from '../expression.ts';

/** Builds one call's replacement. Both functions return a column. */
export interface Totals {
  /** A value of each input row. */
  define(value: Expression): Expression;
  /** Over the rows that the call takes. */
  total(name: 'sum' | 'count', of: Expression): Expression;
}

/** Past this, a sum's digits would not fit a DOUBLE anyway, and scaling it could overflow. */
const mostExactScale = 12;
/** Ten billion squares of this many digits fit a HUGEINT. */
const mostSquaredDigits = 14;

export function isExactType(type: string): boolean {
  return /^(DECIMAL\(.*\)|(U?(TINY|SMALL|BIG)|HUGE)INT|U?INTEGER|BOOLEAN|BIGNUM)$/.test(type);
}

function digitsOf(type: string): { readonly width: number; readonly scale: number } {
  const decimal = decimalDigits(type);
  if (decimal) return { width: decimal.whole + decimal.scale, scale: decimal.scale };
  return { width: /^U?(TINYINT|SMALLINT|INTEGER)$/.test(type) ? 10 : Number.POSITIVE_INFINITY, scale: 0 };
}

function powerOfTen(exponent: number): Expression {
  return constant(String(10n ** BigInt(exponent)));
}

function powerOfTwo(exponent: number): Expression {
  return constant((2 ** exponent).toExponential());
}

/** DuckDB rounds some negative HUGEINTs twice. */
function toDouble(whole: Expression): Expression {
  return form`(sign(${whole}) * abs(${whole})::double)`;
}

/** A float is cut at fixed binary places. Values beyond 2^90, and digits below 2^-90, are rare enough to be BIGNUMs. */
export function floatSum(value: Expression, { define, total }: Totals): Expression {
  const unit = powerOfTwo(90);
  const x = define(value);
  const ordinary = define(form`case when abs(${x}) >= ${unit} then 0 else ${x} end`);
  const scaled = define(form`((${ordinary} - trunc(${ordinary})) * ${unit})`);
  const whole = total('sum', form`trunc(${ordinary})::hugeint`);
  const fraction = total('sum', form`trunc(${scaled})::hugeint`);
  const dust = total('sum', form`(nullif(${scaled} - trunc(${scaled}), 0) * ${powerOfTwo(984)})::bignum`);
  const huge = total('sum', form`case when abs(${x}) >= ${unit} and isfinite(${x}) then ${x}::bignum end`);
  // NaN is above infinity. It counts as both infinities, which add up to it.
  const above = total('count', form`case when ${x} >= 'inf'::double then 1 end`);
  const below = total('count', form`case when -${x} >= 'inf'::double then 1 end`);

  const joined = form`(${whole} * ${constant(String(2n ** 90n))} + ${fraction})`;
  const middle = form`case when abs(${whole}) < ${constant(String(2 ** 26))} then ${toDouble(joined)} / ${unit}
    else ${toDouble(whole)} + ${toDouble(fraction)} / ${unit} end`;
  const large = form`coalesce(try_cast(${huge} as double), case when ${huge} > 0::bignum then 'inf'::double
    when ${huge} < 0::bignum then '-inf'::double else 0 end)`;
  return form`case when ${above} + ${below} > 0 then if(${above} > 0, 'inf'::double, 0) - if(${below} > 0, 'inf'::double, 0)
    else ${large} + ${middle} + coalesce(${dust}::double / ${powerOfTwo(984)} / ${unit}, 0) end`;
}

export function floatMean(value: Expression, totals: Totals): Expression {
  return form`(${floatSum(value, totals)} / ${totals.total('count', value)})`;
}

/** Divides whole numbers, so that it rounds once, as DuckDB's avg does: the average of equal values is that value. */
export function exactMean(value: Expression, type: string, { total }: Totals): Expression {
  const [sum, count] = [total('sum', value), total('count', value)];
  const { scale } = digitsOf(type);
  if (scale > mostExactScale) return form`(${cast(sum, 'DOUBLE')} / ${count})`;
  const unit = powerOfTen(scale);
  return form`(cast(${sum} * ${unit} as hugeint)::double / (${count}::double * ${unit}))`;
}

export function hasExactVariance(type: string): boolean {
  return digitsOf(type).width <= mostSquaredDigits;
}

/** With Σx = qn + r, the squared deviations add up to Σx² - q(Σx + r) - r²/n. */
export function exactVariance(value: Expression, type: string, isSample: boolean, totals: Totals): Expression {
  const { scale } = digitsOf(type);
  const x = totals.define(form`cast(${value} * ${powerOfTen(scale)}::decimal(18,0) as bigint)`);
  const [n, sum] = [form`nullif(${totals.total('count', x)}, 0)`, totals.total('sum', x)];
  const squares = totals.total('sum', form`(${x}::hugeint * ${x})`);
  const r = form`(${sum} % ${n})`;
  const whole = form`(${squares} - (${sum} // ${n}) * (${sum} + ${r}) - ${r} * ${r} // ${n})`;
  const divisor = isSample ? form`nullif(${n} - 1, 0)` : n;
  return form`((${whole}::double - (${r} * ${r} % ${n})::double / ${n}) / (${divisor}::double * ${powerOfTen(scale * 2)}))`;
}
