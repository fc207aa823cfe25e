import { quoteText } from '../../sql/quote.ts';
import { maxDigits } from '../../support/decimals.ts';
import type { SourceColumn } from '../source.ts';
import { decodeText } from './unicode.ts';

/** Types whose values are read and printed alike. */
export type Family =
  | 'integer'
  | 'bit'
  | 'year'
  | 'decimal'
  | 'float'
  | 'date'
  | 'datetime'
  | 'timestamp'
  | 'time'
  | 'text'
  | 'enum'
  | 'set'
  | 'json'
  | 'binary'
  | 'uuid'
  | 'inet';

export interface MappedType extends Pick<SourceColumn, 'type' | 'decode'> {
  readonly family: Family;
  /** What to select so that the server prints the value whole, and as it is printed from the log. */
  readonly select?: (column: string) => string;
}

const integers: Readonly<Record<string, string>> = {
  tinyint: 'TINYINT',
  smallint: 'SMALLINT',
  mediumint: 'INTEGER',
  int: 'INTEGER',
  bigint: 'BIGINT',
};

const binaries =
  /^((var)?binary|(tiny|medium|long)?blob|vector|geometry|geom(etry)?collection|(multi)?(point|linestring|polygon))$/;

/** Drops the padding of ZEROFILL, and gives a BIT or a YEAR as a plain number. */
const asNumber = (column: string): string => `${column} + 0`;

/**
 * The zero date sorts before every other in MySQL too. A date that no calendar has fails its cast with the remedy in the
 * error, which unlike `error()` may stand inside `try()`.
 */
function moment(
  family: Family,
  type: string,
  parse = (text: string): string => `try_cast(${text} AS ${type})`,
): MappedType {
  const remedy = quoteText(' is no real date. Correct it, or keep the column as text with the option `types`');
  const decode = (text: string): string => {
    const odd = `CASE WHEN regexp_full_match(${text}, '0000-00-00[ 0:.]*') THEN '-infinity' ELSE ${text} || ${remedy} END`;
    return `coalesce(${parse(text)}, CAST(${odd} AS ${type}))`;
  };
  return { family, type, decode };
}

const printable: readonly Family[] = ['date', 'datetime', 'timestamp', 'time', 'decimal', 'json'];

/** The same values, stored as the server's text, if that is possible. */
export function asText({ family, select }: MappedType): MappedType | undefined {
  return printable.includes(family) ? { family, select, type: 'VARCHAR' } : undefined;
}

/** The DuckDB type that holds a column's values exactly, from its COLUMN_TYPE, such as `decimal(10,2) unsigned`. */
export function mapType(columnType: string): MappedType {
  const [, name = '', size, scale = '0'] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(columnType) ?? [];
  const select = columnType.includes('zerofill') ? asNumber : undefined;
  const integer = integers[name];
  if (integer) return { family: 'integer', type: columnType.includes('unsigned') ? `U${integer}` : integer, select };
  // Bytes travel as hexadecimal digits.
  if (binaries.test(name)) return { family: 'binary', type: 'BLOB', decode: (text) => `unhex(${text})` };
  switch (name) {
    case 'bit':
      return { family: name, type: size === '1' ? 'BOOLEAN' : 'UBIGINT', select: asNumber };
    case 'year':
      return { family: name, type: 'SMALLINT', select: asNumber };
    case 'decimal':
      return { family: name, type: Number(size) > maxDigits ? 'VARCHAR' : `DECIMAL(${size},${scale})`, select };
    case 'float':
    case 'double':
      // Left alone, a FLOAT prints six digits and a DOUBLE(M,D) prints D decimals.
      return { family: 'float', type: name.toUpperCase(), select: (column) => `${column} * 1e0` };
    case 'date':
      return moment(name, 'DATE');
    case 'datetime':
      return moment(name, 'TIMESTAMP');
    case 'timestamp':
      // The text is in UTC, and this is quicker than a cast that knows of zones.
      return moment(
        name,
        'TIMESTAMP WITH TIME ZONE',
        (text) => `make_timestamptz(epoch_us(try_cast(${text} AS TIMESTAMP)))`,
      );
    case 'time':
      return { family: name, type: 'INTERVAL' };
    case 'json':
      return { family: name, type: 'JSON' };
    case 'uuid':
      return { family: name, type: 'UUID' };
    case 'inet4':
    case 'inet6':
      return { family: 'inet', type: 'VARCHAR' };
    case 'enum':
    case 'set':
      return { family: name, type: 'VARCHAR', decode: decodeText };
    default:
      return { family: 'text', type: 'VARCHAR', decode: decodeText };
  }
}
