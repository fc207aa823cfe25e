import { maxDigits } from '../../../support/decimals.ts';
import { refuse } from '../fault.ts';
import { adapt, cast, toNumeric, unify } from '../values/casts.ts';
import { sortable } from '../values/comparison.ts';
import { daysOf, intervalOf, microsOf, monthsOf } from '../values/intervals.ts';
import { toJsonb } from '../values/json.ts';
import { computed, divide, multiply } from '../values/numeric.ts';
import { castText } from '../values/to-text.ts';
import { arrayOf, float8, int8, interval, numeric, text } from '../values/types.ts';
import { constantOf, failure, fill, mapped, typed, type Value } from '../values/value.ts';
import { builtType, type Flavour, memberText } from './json-building.ts';
import { forEachType, Overloads, type Signatures } from './overloads.ts';
import { divideInterval } from './time.ts';

/** Writes a call of one of DuckDB's aggregates, with the DISTINCT, ORDER BY, FILTER and OVER of the user's call. */
export interface Call {
  (name: string, ...args: string[]): string;
  readonly isDistinct: boolean;
}

/** The name of an aggregate of DuckDB's that takes the same arguments, or code. */
export type Aggregation = string | ((call: Call, ...args: Value[]) => string | Value);

function withoutDistinct(call: Call, what: string): Call {
  return call.isDistinct ? refuse(`${what} with DISTINCT`) : call;
}

function sum(call: Call, { sql, type }: Value): Value {
  return typed(call('sum', sql), numeric(maxDigits, type.scale, type.spelling && 'lost'));
}

const count = (call: Call, { sql }: Value): Value => typed(call('count', sql), numeric(19, 0));

function sumIntervals(call: Call, { sql }: Value): string {
  const total = (part: string): string => withoutDistinct(call, 'sum of intervals')('sum', part);
  return intervalOf(total(monthsOf(sql)), total(daysOf(sql)), total(microsOf(sql)));
}

/** From exact totals, as PostgreSQL computes it. */
function variance(name: string): Aggregation {
  return (call, value) => {
    const x = toNumeric(value);
    const totals = [
      withoutDistinct(call, `${name} of exact numbers`)('count', x.sql),
      call('sum', x.sql),
      call('sum', multiply(x, x).sql),
    ];
    return computed('variance', [x], (known, scale) => [`'${name}'`, ...totals, known, scale]);
  };
}

function extreme(name: string): Aggregation {
  return (call, value) => {
    const { sql, type } = sortable(value);
    return { sql: call(name, sql), type };
  };
}

function jsonArray(flavour: Flavour): Aggregation {
  return (call, value) => {
    // With DISTINCT, the order must be by the argument itself.
    const members = call.isDistinct
      ? `list_aggr(${mapped(call('list', value.sql), (item) => memberText(flavour, { sql: item, type: value.type }))}, 'string_agg', ', ')`
      : call('string_agg', memberText(flavour, value), "', '");
    const type = builtType(flavour, [value]);
    return typed(`'[' || ${members} || ']'`, value.type.element ? { ...type, spelling: 'lost' } : type);
  };
}

function jsonObject(flavour: Flavour): Aggregation {
  return (call, key, value) => {
    const name = fill(
      `(case when $1 is null then ${failure('a JSON key must not be null')} else to_json($1)::varchar end)`,
      [castText(key)],
    );
    const members = withoutDistinct(call, `${flavour}_object_agg`)(
      'string_agg',
      `${name} || ' : ' || ${memberText(flavour, value)}`,
      "', '",
    );
    const object = typed(`'{ ' || ${members} || ' }'`, builtType('json', [value]));
    return flavour === 'json' ? object : typed(toJsonb(object).sql, builtType(flavour, [value]));
  };
}

/** Where DuckDB gives NaN for too few or equal values, PostgreSQL gives NULL. */
function regression(name: string, ...spreads: string[]): Aggregation {
  return (call, y, x) =>
    `case when ${spreads.map((it) => `${call(it, y.sql, x.sql)} <> 0`).join(' and ')} then ${call(name, y.sql, x.sql)} end`;
}

/** DuckDB gives 0 for a single value, even one that is not finite. */
function population(name: string): Aggregation {
  return (call, { sql }) => `${call(name, sql)} + 0 * ${call('max', sql)}`;
}

const aggregations: Signatures<Aggregation> = {
  'count() int8': 'count',
  'count(any) int8': (call, value) =>
    value.type.name === 'record' && value.fields
      ? refuse('count of whole rows')
      : call('count', adapt(value, text).sql),
  'sum(int2) int8': 'sum',
  'sum(int4) int8': 'sum',
  'sum(int8)': sum,
  'sum(numeric)': sum,
  'sum(float4) float4': 'sum',
  'sum(float8) float8': 'sum',
  'sum(interval) interval': sumIntervals,
  'avg(float8) float8': 'avg',
  'avg(interval) interval': (call, value) =>
    divideInterval({ sql: sumIntervals(call, value), type: interval }, typed(call('count', value.sql), float8)),
  ...forEachType<Aggregation>(['int2', 'int4', 'int8', 'numeric'], (t) => ({
    [`avg(${t})`]: (call, value) => divide(sum(call, value), count(call, value)),
    [`variance var_samp(${t})`]: variance('var_samp'),
    [`var_pop(${t})`]: variance('var_pop'),
    [`stddev stddev_samp(${t})`]: variance('stddev_samp'),
    [`stddev_pop(${t})`]: variance('stddev_pop'),
  })),
  'variance var_samp(float8) float8': 'var_samp',
  'var_pop(float8) float8': population('var_pop'),
  'stddev stddev_samp(float8) float8': 'stddev_samp',
  'stddev_pop(float8) float8': population('stddev_pop'),
  'covar_pop(float8, float8) float8': 'covar_pop',
  'covar_samp(float8, float8) float8': 'covar_samp',
  'corr(float8, float8) float8': regression('corr', 'regr_sxx', 'regr_syy'),
  'regr_slope(float8, float8) float8': regression('regr_slope', 'regr_sxx'),
  'regr_intercept(float8, float8) float8': regression('regr_intercept', 'regr_sxx'),
  'regr_r2(float8, float8) float8': regression('regr_r2', 'regr_sxx'),
  'min(any)': extreme('min'),
  'max(any)': extreme('max'),
  'any_value(any)': extreme('any_value'),
  'bool_and every(bool) bool': 'bool_and',
  'bool_or(bool) bool': 'bool_or',
  ...forEachType<Aggregation>(['int2', 'int4', 'int8'], (t) => ({
    [`bit_and(${t}) ${t}`]: 'bit_and',
    [`bit_or(${t}) ${t}`]: 'bit_or',
  })),
  'string_agg(text, text) text': (call, value, separator) =>
    call(
      'string_agg',
      value.sql,
      constantOf(separator, '') === undefined
        ? refuse('string_agg with a separator that is not a constant')
        : separator.literal === null
          ? "''"
          : separator.sql,
    ),
  'array_agg(any)': (call, value) => {
    const { sql, type } = adapt(value, text);
    return type.element || type.name === 'record'
      ? refuse('array_agg of arrays or rows')
      : { sql: call('list', sql), type: arrayOf(type) };
  },
  'json_agg(any)': jsonArray('json'),
  'jsonb_agg(any)': jsonArray('jsonb'),
  'json_object_agg(any, any)': jsonObject('json'),
  'jsonb_object_agg(any, any)': jsonObject('jsonb'),
};

function picked(name: string): Exclude<Aggregation, string> {
  return (call, value, offset?: Value, otherwise?: Value) => {
    const [first = value, fallback] = unify([value, ...(otherwise ? [otherwise] : [])], name);
    return {
      sql: call(name, ...[first, offset && cast(offset, int8), fallback].flatMap((it) => it?.sql ?? [])),
      type: first.type,
    };
  };
}

export const aggregates = new Overloads(aggregations);

export const windowFunctions = new Overloads<Aggregation>({
  ...forEachType<Aggregation>(['row_number', 'rank', 'dense_rank'], (name) => ({ [`${name}() int8`]: name })),
  'percent_rank() float8': 'percent_rank',
  'cume_dist() float8': 'cume_dist',
  'ntile(int4) int4': (call, count) =>
    constantOf(count, '1') === undefined
      ? refuse('ntile with a count that is not a constant')
      : call('ntile', count.sql),
  ...forEachType<Aggregation>(['lag', 'lead'], (name) => ({
    [`${name}(any)`]: picked(name),
    [`${name}(any, int4)`]: picked(name),
    [`${name}(any, int4, any)`]: picked(name),
  })),
  'first_value(any)': picked('first_value'),
  'last_value(any)': picked('last_value'),
  'nth_value(any, int4)': (call, value, place) =>
    Number(place.literal) > 0
      ? picked('nth_value')(call, value, place)
      : refuse('nth_value of a place that is not a positive constant'),
});
