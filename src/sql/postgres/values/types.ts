import { maxDigits } from '../../../support/decimals.ts';
import { invalid } from '../fault.ts';

/** PostgreSQL's name for each simple type, and DuckDB's. */
const simple = {
  bool: 'BOOLEAN',
  int2: 'SMALLINT',
  int4: 'INTEGER',
  int8: 'BIGINT',
  float4: 'FLOAT',
  float8: 'DOUBLE',
  text: 'VARCHAR',
  bytea: 'BLOB',
  uuid: 'UUID',
  date: 'DATE',
  timestamp: 'TIMESTAMP',
  timestamptz: 'TIMESTAMP WITH TIME ZONE',
  time: 'TIME',
  interval: 'INTERVAL',
  jsonb: 'JSON',
  json: 'JSON',
} as const;

/** `unknown` is a quoted literal, NULL or a parameter, which takes the type that its place asks for. */
export type TypeName = keyof typeof simple | 'numeric' | 'array' | 'unknown' | 'record' | 'other';

export interface Type {
  readonly name: TypeName;
  /** DuckDB's type for the same values. Every translated expression has exactly this one. */
  readonly sql: string;
  /** The digits of a numeric, before and after the point. */
  readonly whole: number;
  readonly scale: number;
  /** Where DuckDB's text of a value is not PostgreSQL's: that has no trailing zeros, or cannot be known. */
  readonly spelling?: 'trimmed' | 'lost';
  readonly element?: Type;
  readonly domain?: Domain;
  /** The fields of a row that is kept as one value. */
  readonly members?: Readonly<Record<string, Type>>;
}

/** A type of PostgreSQL's catalog, such as oid or regclass, whose values are those of a plainer type. */
export interface Domain {
  readonly name: string;
  /** Its arrays start at 0. */
  readonly isVector?: boolean;
  /** From SQL for a value to SQL for its text, and back. */
  print?(sql: string): string;
  read?(sql: string, literal: string | undefined): string;
}

/** The decimals of a numeric whose scale PostgreSQL chooses for each value. */
export const freeScale = 20;

const integerDigits: Partial<Record<TypeName, number>> = { int2: 5, int4: 10, int8: 19 };

export function isSimple(name: string): name is keyof typeof simple {
  return Object.hasOwn(simple, name);
}

export function typeNamed(name: keyof typeof simple): Type {
  return { name, sql: simple[name], whole: integerDigits[name] ?? 0, scale: 0 };
}

export const bool = typeNamed('bool');
export const int4 = typeNamed('int4');
export const int8 = typeNamed('int8');
export const float8 = typeNamed('float8');
export const text = typeNamed('text');
export const interval = typeNamed('interval');
export const unknown: Type = { ...text, name: 'unknown' };
export const record: Type = { name: 'record', sql: 'STRUCT', whole: 0, scale: 0 };

export function numeric(whole: number, scale: number, spelling?: Type['spelling']): Type {
  const precision = Math.max(1, Math.min(maxDigits, whole + scale));
  return { name: 'numeric', sql: `DECIMAL(${precision},${scale})`, whole: precision - scale, scale, spelling };
}

export const freeNumeric = numeric(maxDigits, freeScale, 'lost');

export function arrayOf(element: Type): Type {
  return { name: 'array', sql: `${element.sql}[]`, whole: 0, scale: 0, element };
}

export const isInteger = ({ name }: Type): boolean => name in integerDigits;
export const isExact = (type: Type): boolean => isInteger(type) || type.name === 'numeric';
export const isFloat = ({ name }: Type): boolean => name === 'float4' || name === 'float8';
export const isNumber = (type: Type): boolean => isExact(type) || isFloat(type);
export const isJson = ({ name }: Type): boolean => name === 'json' || name === 'jsonb';

export function labelOf(type: Type): string {
  if (type.element) return `${labelOf(type.element)}[]`;
  return type.name === 'other' ? type.sql : type.name;
}

/** DuckDB's types that are read as a wider one. */
const widened: Readonly<Record<string, Type>> = {
  TINYINT: typeNamed('int2'),
  UTINYINT: typeNamed('int2'),
  USMALLINT: int4,
  UINTEGER: int8,
  UBIGINT: numeric(20, 0),
  HUGEINT: numeric(maxDigits, 0),
  UHUGEINT: numeric(maxDigits, 0),
  TIMESTAMP_S: typeNamed('timestamp'),
  TIMESTAMP_MS: typeNamed('timestamp'),
  TIMESTAMP_NS: typeNamed('timestamp'),
  '"NULL"': text,
};

export function fromDuckDB(sql: string): Type {
  const other: Type = { name: 'other', sql, whole: 0, scale: 0 };
  if (sql.endsWith('[]')) return sql.endsWith('[][]') ? other : arrayOf(fromDuckDB(sql.slice(0, -2)));
  const [, precision, scale] = (/^DECIMAL\((\d+), ?(\d+)\)$/.exec(sql) ?? []).map(Number);
  if (precision !== undefined && scale !== undefined) {
    return numeric(precision - scale, scale, precision === maxDigits && scale >= freeScale ? 'lost' : undefined);
  }
  const name = Object.keys(simple)
    .filter(isSimple)
    .find((it) => simple[it] === sql);
  return name ? typeNamed(name) : (widened[sql] ?? other);
}

/** Each type converts to those after it without being asked. */
const ladders: readonly (readonly TypeName[])[] = [
  ['int2', 'int4', 'int8', 'numeric', 'float4', 'float8'],
  ['date', 'timestamp', 'timestamptz'],
  // A stored column may have been either.
  ['json', 'jsonb'],
];

export function stepsUp(from: TypeName, to: TypeName): number | undefined {
  if (from === to) return 0;
  const ladder = ladders.find((it) => it.includes(from)) ?? [];
  const steps = ladder.indexOf(to) - ladder.indexOf(from);
  return steps > 0 ? steps : undefined;
}

function wider(a: Type, b: Type, place: string): Type {
  if (a.element && b.element) return arrayOf(wider(a.element, b.element, place));
  const top = stepsUp(a.name, b.name) ? b : a;
  if (stepsUp(b.name, top.name) === undefined || (top.name === 'other' && a.sql !== b.sql)) {
    invalid(`${place} cannot match the types ${labelOf(a)} and ${labelOf(b)}.`, 'Cast one to the other.');
  }
  if (top.name !== 'numeric') return { ...top, spelling: a.spelling ?? b.spelling };
  const isAlike = a.spelling === b.spelling && (a.scale === b.scale || a.spelling === 'trimmed');
  return numeric(Math.max(a.whole, b.whole), Math.max(a.scale, b.scale), isAlike ? a.spelling : 'lost');
}

/** The type of a CASE, a UNION and their kin. */
export function commonType(types: readonly Type[], place: string): Type {
  const [first = text, ...rest] = types.filter(({ name }) => name !== 'unknown');
  return rest.reduce((a, b) => wider(a, b, place), first);
}
