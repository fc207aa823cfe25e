import { type Digits, decimalDigits, maxDigits } from '../../../support/decimals.ts';
import { decimalType } from '../connect-schema.ts';

/** From narrow to wide, with the digits of the largest value. */
const INTEGERS: readonly (readonly [type: string, digits: number])[] = [
  ['TINYINT', 3],
  ['UTINYINT', 3],
  ['SMALLINT', 5],
  ['USMALLINT', 5],
  ['INTEGER', 10],
  ['UINTEGER', 10],
  ['BIGINT', 19],
  ['UBIGINT', 20],
  ['HUGEINT', maxDigits],
];

/** In each, a later type holds every value of an earlier one. */
const LADDERS: readonly (readonly string[])[] = [
  ['TINYINT', 'SMALLINT', 'INTEGER', 'DOUBLE'],
  ['FLOAT', 'DOUBLE'],
  ['DATE', 'TIMESTAMP', 'TIMESTAMP_NS'],
];

/** A type that holds the values of both, if there is one. */
export function widen(one: string, other: string): string | undefined {
  if (one === other) return one;
  if (one.endsWith('[]') && other.endsWith('[]')) return widen(one.slice(0, -2), other.slice(0, -2))?.concat('[]');
  const ranks = [one, other].map((type) => INTEGERS.findIndex(([name]) => name === type));
  if (!ranks.includes(-1)) {
    const widest = Math.max(...ranks);
    const needsSign = widest % 2 === 1 && ranks.some((rank) => rank % 2 === 0);
    return INTEGERS[needsSign ? widest + 1 : widest]?.[0];
  }
  const [first, second] = [digitsOf(one), digitsOf(other)];
  if (first && second) {
    const scale = Math.max(first.scale, second.scale);
    return decimalType(Math.max(first.whole, second.whole) + scale, scale);
  }
  const ladder = LADDERS.find((types) => types.includes(one) && types.includes(other));
  if (ladder) return ladder.findLast((type) => type === one || type === other);
  const isText = (one === 'VARCHAR' || other === 'VARCHAR') && ![one, other].some((type) => /BLOB|\[\]/.test(type));
  return isText ? 'VARCHAR' : undefined;
}

function digitsOf(type: string): Digits | undefined {
  const [, whole] = INTEGERS.find(([name]) => name === type) ?? [];
  return whole ? { whole, scale: 0 } : decimalDigits(type);
}
