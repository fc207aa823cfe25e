import { edited } from '../sql/parse/tokens.ts';
import { quoteName } from '../sql/quote.ts';
import { mentionsInterval } from '../sql/twins/literals.ts';
import { aggregateTags } from '../sql/twins/tag-aggregates.ts';
import { type Engine, functionSchema } from '../store/engine.ts';
import type { Session } from '../store/session.ts';
import { FreshetError, toProblem } from '../support/errors.ts';
import { placeOf, type SqlFunction } from './function.ts';

/** A function that cannot be defined. Its place is in functions/, whichever model or query met it. */
export class FunctionFault extends FreshetError {}

function faultIn(faulty: SqlFunction, error: unknown): FunctionFault {
  const { message } = toProblem(error);
  const linesDown = Number(/\nLINE (\d+):/.exec(message)?.[1] ?? 1) - 1;
  return new FunctionFault(`${faulty.name} does not compile: ${message.replace(/\n+LINE \d+:[\s\S]*/, '')}`, {
    place: placeOf({ path: faulty.path, line: faulty.line && faulty.line + linesDown }),
    hint: 'Correct the macro. It names tables and models directly, without ref() or source().',
    cause: error,
  });
}

/** Defines functions in one engine, for all its sessions, and only when they are first needed. */
export class Installer {
  readonly #engine: Pick<Engine, 'register'>;
  readonly #installed = new Map<string, SqlFunction>();
  /** The names of those that mention an interval, or call one that does. */
  readonly #withIntervals = new Set<string>();
  readonly #schema: string;

  constructor(engine: Pick<Engine, 'register'>, schema = functionSchema) {
    this.#engine = engine;
    this.#schema = schema;
  }

  has(wanted: SqlFunction): boolean {
    return this.#installed.get(wanted.name) === wanted;
  }

  async #definitionOf({ name, definition, path, calls = [] }: SqlFunction, session: Session): Promise<string> {
    if (!path || !(mentionsInterval(definition) || calls.some((it) => this.#withIntervals.has(it)))) return definition;
    this.#withIntervals.add(name);
    // The tokeniser tells a call only in a whole statement.
    const opening = 'create macro m';
    const tags = await aggregateTags(opening + definition, name, session);
    return edited(opening + definition, tags).slice(opening.length);
  }

  /** DuckDB binds a macro as it is defined, so the session must see the functions and the tables that it names. */
  async install(wanted: SqlFunction, session: Session): Promise<void> {
    if (this.has(wanted)) return;
    if (wanted.unavailable) throw wanted.unavailable;
    if (wanted.native) await this.#engine.register(wanted.native);
    const name = `${this.#schema}.${quoteName(wanted.name)}`;
    try {
      await session.run(`create or replace macro ${name}${await this.#definitionOf(wanted, session)}`);
    } catch (error) {
      throw faultIn(wanted, error);
    }
    this.#installed.set(wanted.name, wanted);
  }
}
