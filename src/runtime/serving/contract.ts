// What the servers and the library stand on. It loads nothing heavy, so any process may import it.

import type { Readable } from 'node:stream';
import type { ServeSettings } from '../../project/serve.ts';
import type { VisibleRelation } from '../../sql/visible-relation.ts';
import type { Chunk } from '../../store/chunk.ts';
import type { Field } from '../../store/session.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Pair } from '../standby/pair.ts';
import type { Status, TickReport } from '../warehouse.ts';
import type { Parameter, Scope, TokenCalls, Visible, WaitOptions } from './results.ts';

export type * from './results.ts';
export type { Chunk, Field, ServeSettings, VisibleRelation };

export type RefusalReason =
  /** No token where one is needed, or one that is unknown or revoked. */
  | 'credentials'
  | 'forbidden'
  | 'not-a-query'
  /** No such relation, or none that the grant may know of. */
  | 'unknown'
  | 'syntax'
  /** A wrong argument, or a statement that failed. DuckDB's message then starts with its class, as in "Binder Error". */
  | 'invalid'
  /** A relation got other columns after the statement was written. */
  | 'changed'
  | 'too-large'
  | 'busy'
  | 'timeout'
  | 'cancelled'
  /** The warehouse or the session has closed. */
  | 'closed';

/** Every failure that is the reader's to know. Its text is safe to show to that reader. */
export class Refusal extends FreshetError {
  readonly reason: RefusalReason;

  constructor(reason: RefusalReason, message: string, details: { hint?: string; cause?: unknown } = {}) {
    super(message, details);
    this.reason = reason;
  }
}

export function invalid(message: string, hint: string): never {
  throw new Refusal('invalid', message, { hint });
}

/** What one reader may do. Only `Serving` makes them. */
export interface Grant extends Scope {
  /** `owner` is the project's own user, through the library or the command. `admin` may also act, and manage tokens. */
  readonly role: 'read' | 'admin' | 'owner';
  /** Its token's name. */
  readonly token?: string;
  /** Whether `models` or `rows` is set. Such a reader gets no SQL of models, lineage, problems or metrics. */
  readonly isLimited: boolean;
  /** Aborts, with a `Refusal`, when it is revoked or the warehouse closes. Close its connections then. */
  readonly signal: AbortSignal;
}

/** What a server needs for SCRAM-SHA-256 with a token as the password. */
export interface ScramVerifier {
  readonly salt: Buffer;
  readonly iterations: number;
  /** The salt is the same for all tokens, so the user's name does not matter: the proof tells which token it is. */
  verify(authMessage: Buffer | string, clientProof: Buffer): { grant: Grant; serverSignature: Buffer } | undefined;
}

export interface Access extends TokenCalls {
  /**
   * The one rule: a token gives its grant; with none, a listener bound to loopback may read, and any other is refused.
   * `host` is the address that the server is bound to. It is quick enough for each request.
   */
  admit(host: string, secret?: string): Grant;
  /** Whether `admit` would refuse a reader with no token. */
  needsToken(host: string): boolean;
  /** The narrowest kind of token that has ever been issued, even if it has since been revoked. */
  everIssued(): 'limited' | 'unlimited' | undefined;
  scram(): ScramVerifier;
  /** The secret of an admin token that is not stored or listed, and lasts until the warehouse closes. */
  transientAdmin(): string;
  readonly owner: Grant;
}

export interface StatementOptions {
  /** For $1, $2 and so on. Cast them in the SQL where text is not what is meant. */
  readonly parameters?: readonly (Parameter | bigint | Uint8Array)[];
  /**
   * Trusted SQL around the checked statement. `from` is a FROM item with its rows, in order, as columns c0, c1...
   * The chunks then have the columns of the SELECT that this returns.
   */
  readonly project?: (from: string, columns: readonly Field[]) => string;
  /** What `relations` gave when the SQL was written, if it relies on their types. */
  readonly writtenFor?: readonly VisibleRelation[];
  /** Cancels it. */
  readonly signal?: AbortSignal;
}

export interface Description {
  /** Of the statement itself, whatever `project` makes of them. Repeated names get a suffix. */
  readonly columns: readonly Field[];
  /** One for each relation read that is paused or behind. */
  readonly notices: readonly string[];
}

/** Rows are computed as they are asked for. Read it to its end or close it; leaving a loop over it closes it. */
export interface Cursor extends Description, AsyncIterable<Chunk> {
  /** Undefined at the end. No chunk is empty. */
  next(): Promise<Chunk | undefined>;
  close(): void;
}

/** One reader's connection. Its calls take turns. A statement is one SELECT, in DuckDB's dialect. */
export interface ReadSession {
  /** Those of its snapshot, while it holds one. The same array for as long as it is true. */
  relations(): readonly VisibleRelation[];
  /** Runs nothing. It serves as the `Catalog` of sql/postgres. */
  describe(sql: string, parameters?: StatementOptions['parameters']): Promise<readonly Field[]>;
  /** Cursors that are still open keep their rows in memory from then on, up to the limit on memory. */
  open(sql: string, options?: StatementOptions): Promise<Cursor>;
  /** Writes the result as a Parquet file, which is gone once `bytes` has ended or been destroyed. */
  parquet(
    sql: string,
    options?: Pick<StatementOptions, 'parameters' | 'signal'>,
  ): Promise<Description & { readonly size: number; readonly bytes: Readable }>;
  /** Holds one snapshot until `end`. A failed statement may lose it, and later ones are then refused until `end`. */
  begin(): Promise<void>;
  /** Open cursors stay readable. */
  end(): Promise<void>;
  /** Stops the calls in progress. The session stays usable. */
  cancel(): void;
  setTimeZone(zone: string): Promise<void>;
  /** Aborts, with a `Refusal`, when it has closed: also by a revocation, or by being idle on a snapshot for too long. */
  readonly signal: AbortSignal;
  close(): void;
}

export interface Found {
  /** An array of row objects, as `query` gives them. `[]` if there are none. */
  readonly json: string;
  readonly count: number;
  readonly notices: readonly string[];
}

/** One `SubscriptionEvent`, encoded once for all who get it. */
export interface EncodedEvent {
  readonly type: 'reset' | 'rows' | 'ready' | 'changes' | 'notice';
  /** Where a subscriber that has applied this event can resume. */
  readonly position?: string;
  /** One line, with no line break at its end. */
  readonly json: Buffer;
}

export interface TickEvent extends TickReport {
  /** For each relation that it reached, by label. `durationMs` is for models. */
  readonly relations: ReadonlyMap<
    string,
    { readonly added: number; readonly removed: number; readonly durationMs: number }
  >;
}

export interface Serving {
  readonly settings: ServeSettings;
  readonly timeZone: string;
  readonly access: Access;
  readonly pair?: Pair;
  /** The same array for as long as it is true. */
  relations(grant: Grant): readonly VisibleRelation[];
  /** For a limited grant: only its relations, with no problems, and with row counts of -1 if its rows are limited. */
  status(grant: Grant): Promise<Status>;
  /** Cheap: connections are pooled. The caller closes it. */
  session(grant: Grant): Promise<ReadSession>;
  /**
   * The rows with these values in these columns; a list stands for the relation's `key`. Text is cast to the column's
   * type. What is in memory is returned, or thrown, at once.
   */
  lookUp(
    grant: Grant,
    relation: string,
    key: Readonly<Record<string, Parameter>> | readonly Parameter[],
  ): Found | Promise<Found>;
  /** It rejects if it cannot start. The events end when `signal` aborts, and throw when the grant's does. */
  subscribe(
    grant: Grant,
    relation: string,
    options?: { readonly after?: string; readonly signal?: AbortSignal },
  ): Promise<AsyncIterable<EncodedEvent>>;
  waitFor(options?: WaitOptions & { readonly signal?: AbortSignal }): Promise<Visible>;
  /** Calls `listener` after each tick that changed something. Returns what stops that. */
  onTick(listener: (event: TickEvent) => void): () => void;
  /** For metrics. */
  counters(): Readonly<Record<'sessions' | 'subscribers' | 'queries' | 'lookUps' | 'lookUpMisses', number>>;
}
