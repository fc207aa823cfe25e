/** Something the user can put right. The message names the cause, `place` where it is, and `hint` the remedy. */
export class FreshetError extends Error {
  override readonly name: string = 'FreshetError';
  readonly place: string | undefined;
  readonly hint: string | undefined;

  constructor(message: string, details: { place?: string; hint?: string; cause?: unknown } = {}) {
    super(message, { cause: details.cause });
    this.place = details.place;
    this.hint = details.hint;
  }
}

/** An error as plain data, to store or to send. */
export interface Problem {
  readonly message: string;
  readonly place?: string;
  readonly hint?: string;
}

export function toProblem(error: unknown): Problem {
  if (error instanceof FreshetError) return { message: error.message, place: error.place, hint: error.hint };
  return { message: error instanceof Error ? error.message : String(error) };
}

/** Node's code for an error, or a driver's. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

/** The first line of an error of DuckDB's, without its class. The rest quotes SQL that the user did not write. */
export function reasonOf(error: unknown): string {
  return toProblem(error).message.replace(/^[\w ]+ Error: |\n.*/gs, '');
}

export function describeProblem({ message, place, hint }: Problem): string {
  return `${place ? `${place}: ` : ''}${message}${hint ? `\n  hint: ${hint}` : ''}`;
}

/** For a value that Freshet's own invariants guarantee. */
export function present<T>(value: T | undefined | null, what: string): T {
  if (value === undefined || value === null) throw new Error(`Internal fault: ${what} is missing`);
  return value;
}

/** For what a later release has stored. `what` starts the sentence. */
export function newerFormat(what: string, found: number, known: number, place: string): FreshetError {
  return new FreshetError(`${what} has format ${found}, and this Freshet reads only up to format ${known}.`, {
    place,
    hint: 'A newer Freshet wrote it. Upgrade the freshet-warehouse package.',
  });
}

/** Another process, or another part of this one, has the store open. */
export class StoreLocked extends FreshetError {
  override readonly name: string = 'StoreLocked';
}
