import type { Explanation, StageExplanation, Strategy } from '../models/explain.ts';
import type { Row, Value } from '../store/values.ts';
import type { Problem } from '../support/errors.ts';
import type { Verification } from '../verify/model.ts';

export type { Explanation, Row, StageExplanation, Strategy, Value, Verification };

export interface QueryResult {
  /** Repeated names get a suffix, so that each is a key of the rows. */
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  readonly rows: readonly Row[];
  /** One for each relation read that is paused or behind. */
  readonly notices: readonly string[];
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
