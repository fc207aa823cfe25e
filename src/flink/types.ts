import { integerDigits } from '../sql/integers.ts';
import { Unsupported } from '../sql/query.ts';
import { decimalDigits } from '../support/decimals.ts';

/** Flink's decimals have no more digits than this. */
export const mostDigits = 38;

export const instantType = 'TIMESTAMP WITH TIME ZONE';

/** An instant is held as the TIMESTAMP that it is in UTC, so that no setting of the cluster's bears on it. */
const flinkTypes: Readonly<Record<string, string>> = {
  BOOLEAN: 'BOOLEAN',
  TINYINT: 'TINYINT',
  SMALLINT: 'SMALLINT',
  INTEGER: 'INT',
  BIGINT: 'BIGINT',
  HUGEINT: 'DECIMAL(38, 0)',
  UTINYINT: 'SMALLINT',
  USMALLINT: 'INT',
  UINTEGER: 'BIGINT',
  UBIGINT: 'DECIMAL(20, 0)',
  FLOAT: 'FLOAT',
  DOUBLE: 'DOUBLE',
  VARCHAR: 'STRING',
  JSON: 'STRING',
  UUID: 'STRING',
  DATE: 'DATE',
  TIMESTAMP: 'TIMESTAMP(6)',
  [instantType]: 'TIMESTAMP(6)',
};

/** A HUGEINT is held as a decimal. */
const digitsOfIntegers: Readonly<Record<string, number>> = { ...integerDigits, HUGEINT: mostDigits };

export function decimalType(precision: number, scale: number): string {
  return `DECIMAL(${precision},${scale})`;
}

/** The digits that an integer or decimal type has before and after the point. Undefined for any other. */
export function shapeOf(type: string): { readonly digits: number; readonly scale: number } | undefined {
  const decimal = decimalDigits(type);
  if (decimal) return { digits: decimal.whole, scale: decimal.scale };
  const digits = digitsOfIntegers[type];
  return digits === undefined ? undefined : { digits, scale: 0 };
}

/** Takes a type as DuckDB prints it. */
export function flinkType(type: string): string {
  const flink = /^DECIMAL\([\d,]+\)$/.test(type) ? type.replace(',', ', ') : flinkTypes[type];
  if (!flink) throw new Unsupported(`a value of the type ${type} has no counterpart in Flink`);
  return flink;
}

export function isFloat(type: string): boolean {
  return type === 'DOUBLE' || type === 'FLOAT';
}

/** Whether it is an integer in Flink too. */
export function isInteger(type: string): boolean {
  return type in digitsOfIntegers && !flinkType(type).startsWith('DECIMAL');
}

export function isMoment(type: string): boolean {
  return type === 'TIMESTAMP' || type === instantType;
}
