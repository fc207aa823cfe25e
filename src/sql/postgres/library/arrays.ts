import { maxDigits } from '../../../support/decimals.ts';
import { refuse } from '../fault.ts';
import { adapt, cast, typeOfAll } from '../values/casts.ts';
import { truth } from '../values/comparison.ts';
import { numericLiteral } from '../values/numeric.ts';
import { outputText } from '../values/to-text.ts';
import { arrayOf, int4, isJson, numeric, type Type, text } from '../values/types.ts';
import { failure, fill, lambda, mapped, typed, using, type Value } from '../values/value.ts';
import { forEachType, type Signatures } from './overloads.ts';

export function elementOf({ type }: Value): Type {
  return type.element ?? refuse(`use of ${type.name} as an array`, 'Cast it, as in ::text[].');
}

/** Brings an array and some elements to one type. */
function withElements(
  array: Value,
  items: readonly Value[],
  build: (list: string, ...items: string[]) => string,
): Value {
  const typedArray = adapt(array, arrayOf(typeOfAll(items, 'An array')));
  const element = typeOfAll([{ sql: 'null', type: elementOf(typedArray) }, ...items], 'An array');
  if (isJson(element) || element.element) refuse('search or change of an array of JSON or of arrays');
  const args = [cast(typedArray, arrayOf(element)).sql, ...items.map((item) => cast(item, element).sql)] as const;
  return { sql: using(args, build), type: arrayOf(element) };
}

function bothArrays(template: string): (a: Value, b: Value) => Value {
  return (a, b) => {
    const type = typeOfAll([a, b], 'An array');
    return { sql: `(${fill(template, [cast(a, type).sql, cast(b, type).sql])})`, type };
  };
}

const concatenate = bothArrays('case when $1 is not null or $2 is not null then list_concat($1, $2) end');
const contains = (a: Value, b: Value): Value =>
  truth(bothArrays('list_has_all($1, $2) and ($1 is null or list_count($2) = len($2))')(a, b).sql);
const append = (array: Value, item: Value): Value =>
  withElements(array, [item], (list, x) => `list_concat(${list}, [${x}])`);
const prepend = (item: Value, array: Value): Value =>
  withElements(array, [item], (list, x) => `list_concat([${x}], ${list})`);

function toText(array: Value, separator: Value, forNull?: Value): string {
  const type = elementOf(array);
  return using([array.sql, separator.sql, forNull?.sql ?? 'null'], (list, between, stand) => {
    const texts = mapped(list, (item) => `${between} || coalesce(${outputText({ sql: item, type })}, ${stand})`);
    return `case when ${list} is not null then substr(coalesce(list_aggr(${texts}, 'string_agg', ''), ''), length(${between}) + 1) end`;
  });
}

const split = `case when $1 is null then null when $1 = '' then [] when $2 is null then string_split($1, '') when $2 = '' then [$1] else string_split($1, $2) end`;

/** A subscript outside the array gives NULL. DuckDB would count a negative one from the end. */
export function subscript(array: Value, index: Value): Value {
  const { sql, literal } = cast(index, int4);
  if (array.type.domain?.isVector) return { sql: `(${array.sql})[greatest(${sql} + 1, 0)]`, type: elementOf(array) };
  return { sql: `(${array.sql})[${Number(literal) > 0 ? sql : `greatest(${sql}, 0)`}]`, type: elementOf(array) };
}

export function slice(array: Value, from: Value | undefined, to: Value | undefined): Value {
  const bounds = [from ? cast(from, int4).sql : '1', to ? cast(to, int4).sql : '2147483647'];
  return {
    sql: fill('list_slice($1, if($2 < 1, 1, $2), if($3 < 0, 0, $3))', [array.sql, ...bounds]),
    type: arrayOf(elementOf(array)),
  };
}

/** `value op ANY (array)` or ALL: NULL if no element decides it and some comparison is NULL. */
export function quantified(value: Value, array: Value, isAll: boolean, test: (a: Value, b: Value) => Value): Value {
  const type = elementOf(array);
  const left = adapt(value, type);
  const results = using([left.sql, array.sql], (x, list) =>
    mapped(list, (item) => test({ sql: x, type: left.type }, { sql: item, type }).sql),
  );
  return truth(
    fill(
      `case when list_contains($1, ${!isAll}) then ${!isAll} when len($1) = 0 or list_count($1) = len($1) then ${isAll} end`,
      [results],
    ),
  );
}

function numericSeries(start: Value, stop: Value, step: Value): Value {
  const type = numeric(maxDigits, Math.max(start.type.scale, step.type.scale), 'lost');
  const sql = using([cast(start, type).sql, stop.sql, cast(step, type).sql], (first, last, by) => {
    // The count is only an estimate, and the filter is exact.
    const all = mapped(
      `generate_series(0, ((${last} - ${first}) / ${by})::bigint)`,
      (n) => typed(`${first} + ${n} * ${by}`, type).sql,
    );
    const within = lambda((x) => `if(${by} > 0, ${x} <= ${last}, ${x} >= ${last})`);
    return `(case when ${by} = 0 then ${failure('step size cannot equal zero')} else list_filter(${all}, ${within}) end)`;
  });
  return { sql, type: arrayOf(type) };
}

function withBounds(template: (first: string, last: string) => string): (array: Value, dimension: Value) => string {
  return ({ sql, type }, dimension) =>
    fill(type.domain?.isVector ? template('0', 'len($1) - 1') : template('1', 'len($1)'), [sql, dimension.sql]);
}

export const arrayFunctions: Signatures = {
  '|| array_cat(array, array)': concatenate,
  '|| array_append(array, any)': append,
  '|| array_prepend(any, array)': prepend,
  '||(array, text)': append,
  '||(text, array)': prepend,
  '@>(array, array)': contains,
  '<@(array, array)': (a, b) => contains(b, a),
  '&&(array, array)': (a, b) => truth(bothArrays('list_has_any($1, $2)')(a, b).sql),
  'cardinality(array) int4': 'len($1)',
  'array_length(array, int4) int4': 'case when $2 = 1 then nullif(len($1), 0) end',
  'array_upper(array, int4) int4': withBounds((_, last) => `case when $2 = 1 and len($1) > 0 then ${last} end`),
  'array_lower(array, int4) int4': withBounds((first) => `case when $2 = 1 and len($1) > 0 then ${first} end`),
  'array_position(array, any) int4': (array, item) =>
    withElements(array, [item], (list, x) => `list_position(${list}, ${x})`).sql,
  'array_remove(array, any)': (array, item) =>
    withElements(array, [item], (list, x) => `list_filter(${list}, ${lambda((it) => `${it} is distinct from ${x}`)})`),
  'array_replace(array, any, any)': (array, ...items) =>
    withElements(array, items, (list, old, fresh) =>
      mapped(list, (it) => `if(${it} is not distinct from ${old}, ${fresh}, ${it})`),
    ),
  'array_to_string(array, text) text': toText,
  'array_to_string(array, text, text) text': toText,
  'string_to_array(text, text) text[]': split,
  'string_to_array(text, text, text)': (...args) =>
    typed(
      using(
        args.map(({ sql }) => sql),
        (x, by, stand) => mapped(fill(split, [`${x}`, `${by}`]), (it) => `nullif(${it}, ${stand})`),
      ),
      arrayOf(text),
    ),
};

export const arraySets: Signatures = {
  'unnest(array)': (array) => ({ sql: array.sql, type: arrayOf(elementOf(array)) }),
  'generate_subscripts(array, int4) int4[]': withBounds(
    (first, last) => `case when $2 = 1 then generate_series(${first}, ${last}) end`,
  ),
  'string_to_table(text, text) text[]': split,
  'generate_series(numeric, numeric)': (start, stop) => numericSeries(start, stop, numericLiteral('1')),
  'generate_series(numeric, numeric, numeric)': numericSeries,
  ...forEachType(['int4', 'int8'], (t) => ({
    [`generate_series(${t}, ${t}) ${t}[]`]: 'generate_series($1, $2)',
    [`generate_series(${t}, ${t}, ${t}) ${t}[]`]: `case when $3 = 0 then ${failure('step size cannot equal zero')} else generate_series($1, $2, $3) end`,
  })),
};
