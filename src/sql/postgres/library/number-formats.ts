// to_char and to_number for numbers, with the point and the comma of an English locale.

import { maxDigits } from '../../../support/decimals.ts';
import { quoteText } from '../../quote.ts';
import { refuse } from '../fault.ts';
import { toNumeric } from '../values/casts.ts';
import { fixedText, toPlaces } from '../values/numeric.ts';
import { numeric } from '../values/types.ts';
import { failure, literalOf, typed, using, type Value } from '../values/value.ts';
import { forEachType, type Signatures } from './overloads.ts';

interface NumberFormat {
  readonly isTrimmed: boolean;
  readonly before: string;
  /** 9, 0 and commas. */
  readonly whole: string;
  readonly hasPoint: boolean;
  readonly decimals: string;
  readonly after: string;
}

/** The pattern that reads a number grows with the square of its commas. */
const longestFormat = 200;

function readFormat(format: Value, name: string): NumberFormat {
  const written = literalOf(format, `format of ${name}`, '9');
  if (written.length > longestFormat)
    refuse(
      `format of ${name} with over ${longestFormat} characters`,
      `Shorten it: a number has at most ${maxDigits} digits.`,
    );
  const [all, trim, before = '', whole = '', point, decimals = '', after = ''] =
    /^(FM)?([$€£¥ ]*)([90](?:[90,G]*[90])?)(?:([.D])([90]+))?([%$€£¥ ]*)$/i.exec(written) ?? [];
  if (!all)
    refuse(
      `format '${written}' of ${name}`,
      "Use FM, 9, 0, commas, a point, and a currency or % sign, as in 'FM$9,990.00'.",
    );
  return {
    isTrimmed: trim !== undefined,
    before,
    whole: whole.replace(/g/gi, ','),
    hasPoint: point !== undefined,
    decimals,
    after,
  };
}

function printNumber(value: Value, format: Value): string {
  const { isTrimmed, before, whole, hasPoint, decimals, after } = readFormat(format, 'to_char');
  const places = whole.replaceAll(',', '');
  const zeros = places.replace(/^9*/, '').length;
  const kept = decimals.replace(/9*$/, '').length;
  const rounded = value.type.name === 'float8' ? undefined : toPlaces('round', toNumeric(value), decimals.length);
  const tooLong = failure('to_char prints at most 15 digits of a float, so cast it to numeric');
  const written = rounded
    ? fixedText(rounded.sql, rounded.type)
    : using(
        [value.sql],
        (x) =>
          `case when not abs(${x}) < 1e${15 - decimals.length} then ${tooLong} else printf('%.${decimals.length}f', ${x}) end`,
      );
  return using([written], (number) =>
    using([`ltrim(split_part(${number}, '.', 1), '-0')`, `split_part(${number}, '.', 2)`], (digits, fraction) => {
      // A lone zero shows if nothing else would.
      const isBare = isTrimmed && kept === 0 ? `rtrim(${fraction}, '0') = ''` : String(decimals === '');
      const shown = `lpad(${digits}, greatest(length(${digits}), ${zeros}, (${isBare})::int)::int, '0')`;
      let place = 0;
      const grouped = using([`lpad(${shown}, ${places.length}, ' ')`], (padded) =>
        whole
          .split(',')
          .map(({ length }) => {
            place += length;
            return `substr(${padded}, ${place - length + 1}, ${length})`;
          })
          .join(" || ',' || "),
      );
      const tail = isTrimmed ? `left(${fraction}, greatest(${kept}, length(rtrim(${fraction}, '0'))))` : fraction;
      const sign = `if(starts_with(${number}, '-'), '-', '${isTrimmed ? '' : ' '}')`;
      const point = hasPoint ? '.' : '';
      const body = `if(length(${digits}) > ${places.length}, '${`${whole}${point}${decimals}`.replace(/\d/g, '#')}', ltrim(${grouped}, ' ,') || '${point}' || ${tail})`;
      const signed = isTrimmed
        ? `${sign} || ${body}`
        : `lpad(${sign} || ${body}, ${1 + whole.length + point.length + decimals.length}, ' ')`;
      return `case when ${number} is not null then ${quoteText(before)} || ${signed} || ${quoteText(after)} end`;
    }),
  );
}

/** PostgreSQL drops the characters that do not line up with the format. Here they are an error. */
function readNumber(value: Value, format: Value): Value {
  const { before, whole, decimals } = readFormat(format, 'to_number');
  const groups = whole.split(',').map(({ length }) => length);
  const withCommas = groups.slice(0, -1).map(
    (first, index) =>
      String.raw`\d{1,${first}}${groups
        .slice(index + 1)
        .map((size) => String.raw`,\d{${size}}`)
        .join('')}`,
  );
  const forms = [String.raw`\d{1,${whole.replaceAll(',', '').length}}`, ...withCommas];
  const pattern = String.raw`${before && `[${before}]{0,${before.length}}`}-?(${forms.join('|')})(\.\d*)?`;
  const sql = using([value.sql], (x) => {
    const number = String.raw`regexp_extract(regexp_replace(${x}, '[^-\d.]', '', 'g'), '-?\d+(\.\d{0,${decimals.length}})?')`;
    return `case when not regexp_full_match(${x}, ${quoteText(pattern)}) then ${failure(`this text does not fit the format '${format.literal}'`, x)} else ${number} end`;
  });
  return typed(sql, numeric(maxDigits, decimals.length, decimals ? 'lost' : undefined));
}

export const numberFormats: Signatures = {
  ...forEachType(['int4', 'int8', 'numeric', 'float8'], (t) => ({ [`to_char(${t}, text) text`]: printNumber })),
  'to_char(float4, text)': () => refuse('to_char of a real', 'Cast it to numeric.'),
  'to_number(text, text)': readNumber,
};
