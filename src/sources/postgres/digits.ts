// A `numeric` with no precision is stored at the smallest scale that holds every value that has been seen in it.
// Leading and trailing zeros do not count.

import { quoteName } from '../../sql/quote.ts';
import { type Digits, maxDigits } from '../../support/decimals.ts';
import { member } from './publication.ts';
import type { Session } from './session.ts';
import type { SurveyedColumn, SurveyedTable } from './table.ts';
import type { Inspector } from './values.ts';

export const noDigits: Digits = { whole: 0, scale: 0 };

const zero = '0'.charCodeAt(0);
const nine = '9'.charCodeAt(0);
const point = '.'.charCodeAt(0);

export function covers(wide: Digits, narrow: Digits): boolean {
  return wide.whole >= narrow.whole && wide.scale >= narrow.scale;
}

/** Digits that hold both. Where no decimal has so many, the newcomer is left out, and its row will pause the table. */
export function widen(held: Digits, newcomer: Digits): Digits {
  const both = { whole: Math.max(held.whole, newcomer.whole), scale: Math.max(held.scale, newcomer.scale) };
  return covers(held, newcomer) || both.whole + both.scale > maxDigits ? held : both;
}

/** Reports each number that needs more digits than any before it, in the text of a number or of an array of them. */
export function digitsInspector(start: Digits, onWider: (digits: Digits) => void): Inspector {
  let held = start;
  return (bytes, from, to) => {
    for (let at = from; at < to; at++) {
      let whole = 0;
      let scale = 0;
      for (; at < to && isDigit(bytes[at] as number); at++) if (whole > 0 || bytes[at] !== zero) whole++;
      if (at < to && bytes[at] === point) {
        const pointAt = at++;
        for (; at < to && isDigit(bytes[at] as number); at++) if (bytes[at] !== zero) scale = at - pointAt;
      }
      if (whole <= held.whole && scale <= held.scale) continue;
      const wider = widen(held, { whole, scale });
      if (wider === held) continue;
      held = wider;
      onWider(wider);
    }
  };
}

function isDigit(byte: number): boolean {
  return byte >= zero && byte <= nine;
}

/** Scans a table for the digits that these columns need, so that its copy need not start over on meeting them. */
export async function measureDigits(
  session: Session,
  { catalog }: SurveyedTable,
  columns: readonly SurveyedColumn[],
): Promise<Digits[]> {
  // NaN is above every number, so this leaves it out as well.
  const largest = (aggregate: string, { name, printing }: SurveyedColumn): string => {
    const of = (value: string): string => `max(${aggregate}(${value})) filter (where abs(${value}) < 1e${maxDigits})`;
    const column = `source.${quoteName(name)}`;
    return printing.isArray ? `max((select ${of('item')} from unnest(${column}) as item))` : of(column);
  };
  const measures = columns.map(
    (column) => `array[length(ltrim(trunc(${largest('abs', column)})::text, '0')), ${largest('min_scale', column)}]`,
  );
  const { digits } = await session.row<{ digits: [number | null, number | null][] }>(
    `select array[${measures.join(', ')}] as digits from ${member(catalog)} as source`,
  );
  return digits.map(([whole, scale]) => widen({ whole: whole ?? 0, scale: 0 }, { whole: 0, scale: scale ?? 0 }));
}
