// Text is checked by a few regular expressions without capture groups, which DuckDB runs in one pass each. What passes
// is cut down to digits and one point, and cast.

import { quoteText } from '../../sql/quote.ts';
import { type Convention, decimalComma, decimalPoint, eitherMark, symbols } from './conventions.ts';

const space = '[ \\t\\r\\n\u00a0\u2009\u202f]';
const minus = '[-−–]';
/** As in "Rp 50.000,-" and "₹500/-". It is no sign. */
const noCents = `(?:[.,/]${minus}{1,2})?`;
const amount = '(?:(?:^|[-$(])\\.)?\\d(?:.*\\d)?';
const unsigned = '[^-−–+()\\d]*';

const choice = (words: string): string => words.replaceAll(' ', '|');
const codes = choice([eitherMark, decimalPoint, decimalComma].map(({ currencies }) => currencies).join(' '));
const digits = `(?:(?:^|[-$(])\\.)?\\d+(?:[.,'’]\\d+)*${noCents}`;
const knownParts = `(?:${digits}|${space}|[-−–+()]|${symbols.join('|')}|${codes})*`;
const positive = `${unsigned}(?:\\+${unsigned})?\\d(?:.*\\d)?${noCents}${unsigned}`;
const negative = [
  `${unsigned}${minus}${unsigned}\\d(?:.*\\d)?${noCents}${unsigned}`,
  `${unsigned}\\(${unsigned}\\d(?:.*\\d)?${unsigned}\\)${unsigned}`,
  `${unsigned}\\d(?:.*\\d)?${space}?${minus}${unsigned}`,
].join('|');

function matches(text: string, pattern: string): string {
  return `regexp_full_match(${text}, ${quoteText(pattern)})`;
}

/** Whether `_amount` is a number with that decimal mark, and has no digit but 0 past `scale`. */
function isNumber(convention: string, mark: string, groupings: readonly string[]): string {
  const grouped = [...groupings, space, "['’]"].map((separator) => `(?:${separator}\\d{3})+`);
  const indian = mark === '\\.' ? '|[1-9]\\d?(?:,\\d\\d)+,\\d{3}|[-$(]?' : '';
  const before = `[${convention}e](?:\\d+|[1-9]\\d{0,2}(?:${grouped.join('|')})${indian})(?:${mark}\\d{0,`;
  return `regexp_full_match(_amount, ${quoteText(before)} || least(scale, 17) || '}0*)?')`;
}

function follows({ locales, currencies }: Convention): string {
  // In lower case only, since "CA" and "AR" name countries where "ca" and "ar" name languages.
  const tags = choice(locales).replaceAll('-', '[-_]');
  return matches('locale', `(?:${tags})(?:[-_][\\w.-]+)?|(?i:${choice(currencies)})`);
}

function readSql(unknownLocale: string): string {
  const convention = `case when locale is null or ${follows(eitherMark)} then 'e'
    when ${follows(decimalPoint)} then 'p' when ${follows(decimalComma)} then 'c' else ${unknownLocale} end`;
  const plain = `case when ${matches('_amount', '.?|e[1-9]\\d{0,2}[.,]\\d{3}')} then null
    when ${isNumber('p', '\\.', [','])} then regexp_replace(_amount, '[^0-9.]+', '', 'g')
    when ${isNumber('c', ',', ['\\.'])} then replace(regexp_replace(_amount, '[^0-9,]+', '', 'g'), ',', '.') end`;
  const sign = `case when not ${matches('text', knownParts)} then null
    when ${matches('text', positive)} then '' when ${matches('text', negative)} then '-' end`;
  return `${sign} || invoke(lambda _amount: ${plain}, ${convention} || regexp_extract(text, ${quoteText(amount)}))`;
}

const parameters = '(text varchar, locale varchar := null, scale := 2)';
// A type's scale cannot be a macro's parameter, but round() takes the scale of its result from a constant.
const resultType = 'round(null::decimal(18, 17), scale)';

const unknownLocale = `error('parse_money does not know the locale or currency "' || locale
  || '". Give a locale such as de or en-IN, or a currency such as IDR.')`;
const unreadable = `error(concat('parse_money cannot read "', left(text, 80), '" as money', ' in ' || locale,
  ': it is ambiguous or malformed, or has more than ', scale,
  ' decimals. Give its locale or a larger scale, or use try_parse_money.'))`;

export const parseMoney = `${parameters} as cast_to_type(coalesce(${readSql(unknownLocale)},
  case when text is not null then ${unreadable} end), ${resultType})`;

export const tryParseMoney = `${parameters} as try(cast_to_type(${readSql('null')}, ${resultType}))`;
