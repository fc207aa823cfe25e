import type { ModelPlan } from '../models/stage.ts';
import { netSql } from '../sql/difference.ts';
import { storedName } from '../sql/table.ts';
import type { Session } from '../store/session.ts';
import { type Row, toRow } from '../store/values.ts';
import { beyondToleranceSql } from './tolerance.ts';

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

export type Verifiable = Omit<ModelPlan, 'stages'>;

const mostDifferencesShown = 20;

/** Keeps in `differences` the rows that the recomputation has more of (`w` above 0) or fewer of than the model. */
async function findDifferences(session: Session, { relation }: Verifiable, recomputation: string): Promise<number> {
  const columns = relation.columns.map(({ type }, index) => ({ name: `c${index}`, type }));
  const named = (select: string): string => `(${select}\n) t(${columns.map(({ name }) => name).join(', ')})`;
  const stored = `select ${relation.columns.map((column) => column.stored).join(', ')} from ${storedName(relation.table)}`;
  const parts = [
    { from: named(recomputation), weight: '1' },
    { from: named(stored), weight: '-1' },
  ];
  const count = await session.keep('_freshet_differences', netSql(columns, parts));
  const tolerant = beyondToleranceSql('_freshet_differences', columns);
  return count > 0 && tolerant ? session.keep('_freshet_differences', tolerant) : count;
}

/** Compares a model with its own text, run from scratch. Call it inside a transaction, with the clock set. */
export async function verifyModel(session: Session, plan: Verifiable): Promise<Verification> {
  const { relation, sql, settledSql, volatility } = plan;
  const rows = Number(await session.value(`select count(*) from ${storedName(relation.table)}`));
  const same = { model: relation.name, rows, missing: 0, extra: 0, differences: [] };
  if (volatility) return { ...same, result: 'volatile', note: volatility };
  if ((await findDifferences(session, plan, sql)) === 0) return { ...same, result: 'match' };
  if (settledSql && (await findDifferences(session, plan, settledSql)) === 0) {
    return {
      ...same,
      result: 'match',
      note: 'its SQL leaves the order of ties open; they were broken as the model breaks them',
    };
  }
  const [[missing, extra] = []] = await session.rows(
    'select sum(greatest(w, 0)), sum(greatest(-w, 0)) from _freshet_differences',
  );
  const shown = await session.rows(`from _freshet_differences order by all limit ${mostDifferencesShown}`);
  const names = relation.columns.map(({ name }) => name);
  return {
    ...same,
    result: 'mismatch',
    missing: Number(missing),
    extra: Number(extra),
    differences: shown.map((values) => ({
      kind: Number(values.at(-1)) > 0 ? 'missing' : 'extra',
      row: toRow(names, values),
    })),
  };
}
