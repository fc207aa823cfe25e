/** What a function written in TypeScript sees of each SQL type. */
interface PlainTypes {
  boolean: boolean;
  integer: number;
  bigint: bigint;
  hugeint: bigint;
  double: number;
  text: string;
  blob: Uint8Array;
  /** Such as "2027-01-31". */
  date: string;
  /** Such as "2027-01-31T09:30:00.123456". */
  timestamp: string;
  /** Such as "2027-01-31T09:30:00.123456Z". */
  timestamptz: string;
}

export type PlainType = keyof PlainTypes;

/** A decimal arrives as its exact text, whatever its scale. With `?`, the function is called for NULL too. */
export type ArgumentType = `${PlainType | 'decimal'}${'' | '?'}`;
export type ResultType = PlainType | `decimal(${number},${'' | ' '}${number})`;

export type ValueOf<Type> = Type extends `${infer Required}?`
  ? ValueOf<Required> | null
  : Type extends PlainType
    ? PlainTypes[Type]
    : string;

export interface FunctionDefinition<
  Args extends readonly ArgumentType[] = readonly ArgumentType[],
  Result extends ResultType = ResultType,
> {
  /** Its name in SQL. By default, the name that it is exported under, or the file's for a default export. */
  readonly name?: string;
  readonly args: Args;
  readonly returns: Result;
  /** Set it if the same arguments can give another result. */
  readonly volatile?: boolean;
  run(...args: { -readonly [Index in keyof Args]: ValueOf<Args[Index]> }): ValueOf<Result> | null;
}

export const functionMark = 'isFreshetFunction';

/**
 * Makes a scalar SQL function. Export it from a file in the project's functions/ folder.
 *
 * @example
 * export const initials = defineFunction({
 *   args: ['text'],
 *   returns: 'text',
 *   run: (name) => name.split(' ').map((word) => word[0]).join(''),
 * });
 */
export function defineFunction<const Args extends readonly ArgumentType[], const Result extends ResultType>(
  definition: FunctionDefinition<Args, Result>,
): FunctionDefinition<Args, Result> {
  return Object.assign({ [functionMark]: true }, definition);
}

export function isFunctionDefinition(value: unknown): value is FunctionDefinition {
  return typeof value === 'object' && value !== null && functionMark in value;
}
