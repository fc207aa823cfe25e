import type { Problem } from '../support/errors.ts';

/** Decimals, integers past 2^53, dates, times, NaN and infinities are strings, so that nothing is rounded. */
export type Value = null | boolean | number | string | readonly Value[] | { readonly [key: string]: Value };
export type Row = Readonly<Record<string, Value>>;

export interface QueryResult {
  /** Repeated names get a suffix, so that each is a key of the rows. */
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  readonly rows: readonly Row[];
  /** One for each relation read that is paused or behind. */
  readonly notices: readonly string[];
}

export type Strategy = 'keyed' | 'additive' | 'full';

export interface StageExplanation {
  readonly name: string;
  readonly strategy: Strategy;
  /** What it computes, such as "join of 15 inputs". */
  readonly operation: string;
  readonly key: readonly string[];
  readonly inputs: readonly string[];
  readonly reason?: string;
}

export interface Explanation {
  readonly model: string;
  readonly strategy: 'incremental' | 'full';
  readonly stages: readonly StageExplanation[];
  /** Why it is `full`, and any input whose change forces a full tick. */
  readonly reason: string | null;
}

export interface SourceStatus {
  readonly name: string;
  readonly type: string;
  readonly state: 'stopped' | 'copying' | 'following' | 'retrying';
  readonly position: string | null;
  /** From the commit of the oldest change in the last tick until it was visible. Null unless running. */
  readonly lagMs: number | null;
  readonly problem?: Problem;
}

export interface RelationStatus {
  /** `shop.orders`, or a model's name. */
  readonly name: string;
  /** `pending` is not built or copied yet; `lagged` is behind on purpose. */
  readonly state: 'current' | 'lagged' | 'paused' | 'pending';
  readonly rows: number;
  /** The position of each source that the rows reflect. */
  readonly position: Readonly<Record<string, string>>;
  /** `place` names the row, when one is the cause. */
  readonly problem?: Problem;
}

export interface StageStatus {
  readonly name: string;
  readonly strategy: Strategy;
  readonly rows: number;
  /** Rows recomputed in the last tick that had changes; 0 if that tick did not reach the stage. */
  readonly recomputed: number;
}

export interface ModelStatus extends RelationStatus {
  readonly layer: string | null;
  readonly stages: readonly StageStatus[];
}

export interface Status {
  readonly running: boolean;
  readonly tick: number;
  readonly sources: readonly SourceStatus[];
  readonly tables: readonly RelationStatus[];
  readonly models: readonly ModelStatus[];
}

export interface Verification {
  readonly model: string;
  /** `volatile` and `skipped` models cannot be compared; `note` says why. */
  readonly result: 'match' | 'mismatch' | 'volatile' | 'skipped';
  readonly rows: number;
  /** How many rows the recomputation has that the model lacks, and the reverse. */
  readonly missing: number;
  readonly extra: number;
  /** The first of the differing rows. */
  readonly differences: readonly { readonly kind: 'missing' | 'extra'; readonly row: Row }[];
  readonly note?: string;
}

export interface TickReport {
  readonly tick: number;
  /** Row changes applied; the rows of a first copy count too. */
  readonly changes: number;
  readonly durationMs: number;
  /** From the commit of its oldest change until now. */
  readonly lagMs: number;
  readonly positions: Readonly<Record<string, string>>;
}

export interface RunOptions {
  /** Catch up with what the sources hold now, then return. */
  readonly once?: boolean;
  /** Finishes the tick in progress, then returns. */
  readonly signal?: AbortSignal;
  /** Called when a tick with changes is durable and visible. */
  readonly onTick?: (report: TickReport) => void;
}

/** An open project. The reading methods may be called while `run` is in progress. */
export interface Warehouse {
  /** Follows the sources and keeps the models current. */
  run(options?: RunOptions): Promise<void>;
  /** Runs one SELECT on one snapshot. `parameters` fill `$1`, `$2` and so on. */
  query(sql: string, parameters?: readonly (string | number | boolean | null)[]): Promise<QueryResult>;
  status(): Promise<Status>;
  explain(model?: string): Promise<Explanation[]>;
  /** Compares models, all by default, with their SQL run from scratch. */
  verify(models?: readonly string[]): Promise<Verification[]>;
  /** Stops `run`, if it is in progress, and releases the store. */
  close(): Promise<void>;
}
