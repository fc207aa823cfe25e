import type { TypeOverride } from '../../project/sources/postgres.ts';
import { quoteText } from '../../sql/quote.ts';
import { type Digits, maxDigits } from '../../support/decimals.ts';
import type { SourceColumn } from '../source.ts';
import type { CatalogColumn } from './catalog.ts';
import type { CatalogType } from './catalog-types.ts';

export interface MappedType extends Pick<SourceColumn, 'type' | 'decode'> {
  /** Its text may hold dates, whose era must be respelled: see `writeValue`. */
  readonly hasEra?: boolean;
  /** Its text may not be UTF-8: see `writeValue`. */
  readonly isRaw?: boolean;
  /** For a `numeric` that is stored as a decimal, or a list of them: what its declaration allows. */
  readonly digits?: Digits | 'any';
}

export interface TypeContext {
  readonly types: ReadonlyMap<number, CatalogType>;
  readonly moneyScale: number;
  readonly hasRawText?: boolean;
  /** For a `numeric` with no precision, where its values are known. */
  readonly scale?: number;
  readonly override?: TypeOverride;
}

type Declaration = Pick<CatalogColumn, 'type' | 'modifier' | 'dimensions'>;

const asText: MappedType = { type: 'VARCHAR' };
/** Where nothing is known of the values. Leaves 14 digits before the point in the product of two such numbers. */
const presumedScale = 12;

/** Spelled as DuckDB prints them, which is how sinks and everything else know a type. */
const builtIns = new Map<string, MappedType>([
  ['bool', { type: 'BOOLEAN' }],
  ['int2', { type: 'SMALLINT' }],
  ['int4', { type: 'INTEGER' }],
  ['int8', { type: 'BIGINT' }],
  ['oid', { type: 'UINTEGER' }],
  ['float4', { type: 'FLOAT' }],
  ['float8', { type: 'DOUBLE' }],
  ['uuid', { type: 'UUID' }],
  ['json', { type: 'JSON' }],
  ['jsonb', { type: 'JSON' }],
  ['date', { type: 'DATE', hasEra: true }],
  ['timestamp', { type: 'TIMESTAMP', hasEra: true }],
  ['timestamptz', { type: 'TIMESTAMP WITH TIME ZONE', hasEra: true }],
  ['time', { type: 'TIME' }],
  ['timetz', { type: 'TIME WITH TIME ZONE' }],
  // PostgreSQL writes a plus sign on a part that follows a negative one, and DuckDB refuses it.
  ['interval', { type: 'INTERVAL', decode: (text) => `CAST(replace(${text}, '+', '') AS INTERVAL)` }],
  ['bytea', { type: 'BLOB', decode: (text) => `unhex(substr(${text}, 3))` }],
]);

/** The DuckDB type that holds a column's values exactly. Where there is none, they stay PostgreSQL's text. */
export function mapType(column: Declaration, context: TypeContext): MappedType {
  const mapped = mapDeclared(column, context);
  return context.hasRawText && /^(VARCHAR|JSON)/.test(mapped.type) ? refusingNonUtf8(mapped) : mapped;
}

function mapDeclared(column: Declaration, context: TypeContext): MappedType {
  const type = context.types.get(column.type);
  if (!type || context.override === 'text') return asText;
  if (type.base) return mapDeclared({ type: type.base, modifier: type.modifier, dimensions: type.dimensions }, context);
  if (type.element) {
    if (column.dimensions > 1) return asText;
    return listOf(mapDeclared({ type: type.element, modifier: column.modifier, dimensions: 0 }, context));
  }
  if (type.builtIn === 'numeric') {
    if (context.override === 'double') return nearestDouble;
    return column.modifier < 0 ? unconstrainedNumeric(context.scale) : numeric(column.modifier);
  }
  if (type.builtIn === 'money') return money(context.moneyScale);
  return builtIns.get(type.builtIn ?? '') ?? asText;
}

function numeric(modifier: number): MappedType {
  // The scale is eleven signed bits; since PostgreSQL 15 it may be negative, or exceed the precision.
  const precision = (modifier - 4) >> 16;
  const scale = ((modifier - 4) << 21) >> 21;
  const digits = Math.max(precision, precision - scale, scale);
  if (digits > maxDigits) return asText;
  const stored = Math.max(scale, 0);
  return { type: `DECIMAL(${digits},${stored})`, digits: { whole: digits - stored, scale: stored } };
}

function unconstrainedNumeric(known: number | undefined): MappedType {
  const scale = known ?? presumedScale;
  const whole = maxDigits - scale;
  const type = `DECIMAL(${maxDigits},${scale})`;
  const pattern = String.raw`-?(0|\d{0,${whole}})(\.\d{0,${scale}}0*)?`;
  const remedy =
    known === undefined
      ? `does not fit ${whole} digits before the point and ${scale} after it, and is never rounded. ` +
        'Change the value, or cast the column to numeric(precision, scale), text or float8 in a query'
      : `does not fit a decimal of ${maxDigits} digits beside the other values of its column, and is never rounded. ` +
        'Change the value, or give the column text or double under `types` in the options of its table';
  return {
    type,
    digits: 'any',
    decode: (text) =>
      `CAST(CASE WHEN regexp_full_match(${text}, '${pattern}') THEN ${text} ELSE ${uncastable(text, remedy)} END AS ${type})`,
  };
}

/** DuckDB would take a number past the largest double for an infinity. */
const nearestDouble: MappedType = {
  type: 'DOUBLE',
  decode: (text) => {
    const isTooLarge = `isinf(CAST(${text} AS DOUBLE)) AND NOT ends_with(${text}, 'Infinity')`;
    const refusal = uncastable(text, 'is too large for a double. Change the value, or mirror the column as text');
    return `CAST(CASE WHEN ${isTooLarge} THEN ${refusal} ELSE ${text} END AS DOUBLE)`;
  },
};

/** Money is a whole number of the smallest unit. Its text always shows two decimals, whatever the real scale is. */
function money(scale: number): MappedType {
  const type = `DECIMAL(19,${scale})`;
  const unit = (10 ** -scale).toFixed(scale);
  return { type, decode: (text) => `CAST(CAST(translate(${text}, '$,.', '') AS DECIMAL(19,0)) * ${unit} AS ${type})` };
}

/** Reads `{1,NULL,"a \"b\""}`. A list has no place for a second dimension or a lower bound other than 1. */
function listOf(element: MappedType): MappedType {
  if (element.type.endsWith('[]')) return asText;
  const remedy = 'has several dimensions or does not start at 1. Change the value, or mirror the column as text';
  const unquoted = String.raw`CASE WHEN starts_with(item, '"') THEN regexp_replace(item[2:-2], '(?s)\\(.)', '\1', 'g') ELSE nullif(item, 'NULL') END`;
  const type = `${element.type}[]`;
  return {
    type,
    hasEra: element.hasEra,
    digits: element.digits,
    decode: (text) => {
      const items = String.raw`regexp_extract_all(${text}, '(?s)"(?:[^"\\]|\\.)*"|[^,{}]+')`;
      const texts = `list_transform(${items}, lambda item: ${unquoted})`;
      const values = `list_transform(${texts}, lambda item: ${element.decode?.('item') ?? `CAST(item AS ${element.type})`})`;
      const isOdd = `starts_with(${text}, '{{') OR starts_with(${text}, '[')`;
      return `CASE WHEN ${isOdd} THEN CAST(${uncastable(text, remedy)} AS ${type}) ELSE ${values} END`;
    },
  };
}

function refusingNonUtf8({ type, decode = (text) => text }: MappedType): MappedType {
  const remedy = 'is not UTF-8, and its database does not say what else it is. Change the value';
  return {
    type,
    isRaw: true,
    decode: (text) => {
      const failure = `CAST(CAST(${uncastable(`${text}[2:]`, remedy)} AS INTEGER) AS VARCHAR)`;
      return decode(`(CASE WHEN starts_with(${text}, chr(0)) THEN ${failure} ELSE ${text} END)`);
    },
  };
}

/** Text whose cast fails with the remedy in the error. Unlike `error()`, this may stand inside `try()`. */
function uncastable(text: string, remedy: string): string {
  return `'the value ' || left(${text}, 80) || ${quoteText(` ${remedy}`)}`;
}
