import type { TypeName } from 'libpg-query';
import { maxDigits } from '../../../support/decimals.ts';
import { at, refuse } from '../fault.ts';
import { builtInName, integerOf } from '../tree.ts';
import { cast, castElements, roundedMicros, toNumeric } from '../values/casts.ts';
import { intervalLiteral } from '../values/intervals.ts';
import { toJsonb } from '../values/json.ts';
import { freeNumeric, isSimple, numeric, type Type, text, typeNamed } from '../values/types.ts';
import { typed, using, type Value } from '../values/value.ts';
import type { Server } from './scope.ts';

/** The bits by which the parser tells `interval '3' day` from `interval '3' hour`. */
const intervalUnits: Readonly<Record<number, string>> = {
  2: 'month',
  4: 'year',
  8: 'day',
  1024: 'hour',
  2048: 'minute',
  4096: 'second',
};

const year2000 = Date.UTC(2000, 0) * 1000;

export function toPrecision({ sql, type }: Value, decimals: number): Value {
  const rounded = using([sql], (x) => {
    const micros = `epoch_us(${x})`;
    return `(case when isfinite(${x}) then ${x} + to_microseconds(${roundedMicros(micros, decimals, year2000)} - ${micros}) else ${x} end)`;
  });
  return { sql: rounded, type };
}

function castTo(name: string, [size, scale = 0]: readonly number[], value: Value): Value {
  if (name === 'numeric' && size === undefined) return toNumeric(value);
  if (name === 'numeric' && size !== undefined) {
    if (scale < 0 || scale > size || scale >= maxDigits) refuse(`type numeric(${size}, ${scale})`);
    const type = numeric(size - scale, scale);
    return { sql: cast(value, type).sql, type };
  }
  if (name === 'varchar')
    return size === undefined ? cast(value, text) : { sql: `left(${cast(value, text).sql}, ${size})`, type: text };
  // A constant that fills its length has no padding.
  if (name === 'bpchar' && value.literal?.at(-1)?.trim() && (size ?? value.literal.length) === value.literal.length)
    return cast(value, text);
  if (name === 'bpchar') refuse('type char(n), which is padded,', 'Use text or varchar(n).');
  // A stored column may have been json.
  if (name === 'jsonb' && value.type.name === 'jsonb') return toJsonb(value);
  if (!isSimple(name)) return refuse(`type ${name}`);
  if (size === undefined) return cast(value, typeNamed(name));
  if (name.startsWith('timestamp')) return toPrecision(cast(value, typeNamed(name)), size);
  const unit = name === 'interval' && /^\s*[-+]?\d+\s*$/.test(value.literal ?? '') && intervalUnits[size];
  return unit ? intervalLiteral(`${value.literal}`, unit) : refuse(`type ${name} with a precision or fields`);
}

export function castAs(value: Value, { names, typmods = [], arrayBounds, location }: TypeName, server?: Server): Value {
  return at(location, () => {
    const name = builtInName(names);
    const modifiers = typmods.map((it) => integerOf(it) ?? refuse(`modifier of the type ${name}`));
    const served = server?.type(name);
    const convert = (item: Value): Value => (served ? cast(item, served) : castTo(name, modifiers, item));
    if (!arrayBounds) return convert(value);
    if (arrayBounds.length > 1) refuse('array of several dimensions');
    const element: Type =
      name === 'numeric' && typmods.length === 0
        ? freeNumeric
        : convert(typed('null', isSimple(name) ? typeNamed(name) : text)).type;
    return castElements(value, element, convert);
  });
}
