import type { Scalar, ScalarType } from '../store/scalar-function.ts';
import type { PlainType } from './define.ts';

/** How values of one type cross between SQL and TypeScript. Decimals and times go as text, so nothing is rounded. */
export interface Crossing {
  /** Its type in SQL, unless that depends on the argument. */
  readonly sqlType?: string;
  readonly carrier: ScalarType;
  readonly toCarrier?: (sql: string) => string;
  readonly fromCarrier?: (value: Scalar) => Scalar;
  /** What a result must be. */
  readonly expected: string;
  accepts(result: unknown): boolean;
}

function plain(type: ScalarType, expected: string, accepts: Crossing['accepts']): Crossing {
  return { sqlType: type, carrier: type, expected, accepts };
}

function spelled(pattern: RegExp): Crossing['accepts'] {
  return (result) => typeof result === 'string' && pattern.test(result);
}

function bigInteger(type: ScalarType, bits: number): Crossing {
  return plain(type, `a bigint of ${bits} bits`, (it) => typeof it === 'bigint' && BigInt.asIntN(bits, it) === it);
}

function time(sqlType: string, toCarrier: (sql: string) => string, example: string, pattern: string): Crossing {
  const accepts = spelled(new RegExp(`^(-?infinity|\\d{4,}-\\d\\d-\\d\\d${pattern})$`));
  return { sqlType, carrier: 'VARCHAR', toCarrier, expected: `text such as "${example}"`, accepts };
}

const timeOfDay = '[T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d{1,6})?)?';
const isoFormat = '%Y-%m-%dT%H:%M:%S.%f';

const crossings: Readonly<Record<PlainType, Crossing>> = {
  boolean: plain('BOOLEAN', 'a boolean', (it) => typeof it === 'boolean'),
  integer: plain('INTEGER', 'a whole number of 32 bits', (it) => typeof it === 'number' && (it | 0) === it),
  bigint: bigInteger('BIGINT', 64),
  hugeint: bigInteger('HUGEINT', 128),
  double: plain('DOUBLE', 'a number', (it) => typeof it === 'number'),
  text: plain('VARCHAR', 'a string of whole characters', (it) => typeof it === 'string' && !/\p{Surrogate}/u.test(it)),
  blob: plain('BLOB', 'a Uint8Array', (it) => it instanceof Uint8Array),
  date: time('DATE', (sql) => `${sql}::varchar`, '2027-01-31', ''),
  timestamp: time('TIMESTAMP', (sql) => `strftime(${sql}, '${isoFormat}')`, '2027-01-31T09:30:00', timeOfDay),
  timestamptz: time(
    'TIMESTAMPTZ',
    (sql) => `strftime(timezone('UTC', ${sql}), '${isoFormat}Z')`,
    '2027-01-31T09:30:00Z',
    `${timeOfDay}(Z|[+-]\\d\\d(:\\d\\d)?)`,
  ),
};

const isDecimal = spelled(/^-?\d*\.?\d+$/);

const decimalArgument: Crossing = {
  carrier: 'VARCHAR',
  toCarrier: (sql) => `${sql}::varchar`,
  fromCarrier(value): Scalar {
    if (!isDecimal(value)) throw new Error(`it takes a decimal, and was given ${JSON.stringify(value)}`);
    return String(value).replace(/^(-?)\./, '$10.');
  },
  expected: 'a decimal',
  accepts: isDecimal,
};

function plainCrossing(type: string): Crossing | undefined {
  return Object.hasOwn(crossings, type) ? crossings[type as PlainType] : undefined;
}

export const plainTypes: readonly string[] = Object.keys(crossings);

export function argumentCrossing(type: string): Crossing | undefined {
  return type === 'decimal' ? decimalArgument : plainCrossing(type);
}

export function resultCrossing(type: string): Crossing | undefined {
  const [, width = 0, scale = 0] = /^decimal\((\d+), ?(\d+)\)$/.exec(type)?.map(Number) ?? [];
  if (width < 1 || width > 38 || scale > width) return plainCrossing(type);
  return {
    sqlType: type,
    carrier: 'VARCHAR',
    expected: `a number as text, with at most ${width - scale} digits before the point and ${scale} after it`,
    accepts: spelled(new RegExp(`^-?(?=\\d)0*\\d{0,${width - scale}}(\\.\\d{0,${scale}}0*)?$`)),
  };
}
