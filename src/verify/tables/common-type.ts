import { maxDigits } from '../../support/decimals.ts';
import type { OpenColumn } from './open-table.ts';
import { elementOf, exactOf, isFloat, isInstant, isInteger, isText } from './types.ts';

/** The type in which values of two types are compared, if there is one. */
export function commonType(left: string, right: string): string | undefined {
  if (left === right) return left;
  const both = (test: (type: string) => unknown): boolean => Boolean(test(left) && test(right));
  const [leftElement, rightElement] = [elementOf(left), elementOf(right)];
  if (leftElement && rightElement) {
    const element = commonType(leftElement, rightElement);
    return element && `${element}[]`;
  }
  if (both(isInteger)) return 'HUGEINT';
  const [one, other] = [exactOf(left), exactOf(right)];
  if (one && other) {
    const scale = Math.max(one.scale, other.scale);
    const whole = Math.max(one.digits - one.scale, other.digits - other.scale);
    return `DECIMAL(${Math.min(maxDigits, whole + scale)},${scale})`;
  }
  if (both((type) => isFloat(type) || exactOf(type))) return 'DOUBLE';
  if (both((type) => isInstant(type) || type === 'DATE'))
    return [left, right].find((type) => type.endsWith('WITH TIME ZONE')) ?? 'TIMESTAMP';
  if (both((type) => type === 'TIME' || type === 'INTERVAL')) return 'INTERVAL';
  return both(isText) ? 'VARCHAR' : undefined;
}

/** PostgreSQL's `numeric` with no precision, as of a sum or an average, may hold whatever the compared type does. */
export function unboundedAs(column: OpenColumn, type: string): OpenColumn {
  if (column.native !== 'numeric' || !column.decode) return column;
  const scale = exactOf(type)?.scale;
  if (scale === undefined) return { ...column, type, decode: undefined };
  // A plain cast would round.
  const decode = (text: string): string =>
    String.raw`if(regexp_matches(${text}, '\.\d{${scale}}0*[1-9]'), 'misfit', ${text})`;
  return { ...column, type, decode };
}

/** DuckDB SQL that turns a value into the type that `commonType` chose. */
export function convertSql(value: string, from: string, to: string): string {
  // No cast leads from a time to an interval, and that from a decimal does not always give the nearest double.
  const isByText = from !== to && /^(DECIMAL|TIME\b)/.test(from) && /^(DOUBLE|INTERVAL)/.test(to);
  const text = `cast(${value} as ${to.replace(/^\w+/, 'VARCHAR')})`;
  return `cast(${isByText ? text : value} as ${to})`;
}
