import type { Table } from '../../sql/table.ts';
import type { Change } from '../../store/deltas.ts';
import type { Session } from '../../store/session.ts';

/** What a stage sees of the tick that it runs in. */
export interface TickContext {
  readonly session: Session;
  /** Undefined if the tick has not changed the table. */
  change(table: Table): Change | undefined;
  rowCount(table: Table): number;
  /** The columns that later stages read; undefined if none reads the table. */
  columnsRead(table: Table): readonly string[] | undefined;
  /** The instant of the tick before, if the clock has moved since. */
  readonly previousInstant: string | undefined;
}

export interface StageResult {
  readonly change: Change;
  /** Rows that the stage's SQL was run for. */
  readonly recomputed: number;
}

/** A strategy may find that all rows must be recomputed, or that a rebuild would be cheaper. */
export type Attempt = StageResult | 'recompute' | 'rebuild';

/** Asked once the size of the job is known: `affected` of `total` input rows. */
export type PrefersRebuild = (affected: number, total: number) => boolean;
