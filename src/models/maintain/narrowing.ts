import { printExpression } from '../../sql/print.ts';
import type { Query } from '../../sql/query.ts';
import { scratchName } from '../../store/deltas.ts';
import { type LinkedInput, linkedInputs, type Stage, stageSql } from '../stage.ts';
import type { TickContext } from './context.ts';
import { inputRowsSql, rowsIn } from './input-delta.ts';

/** An input with fewer rows than this, plus a few for each driving row, costs less to join whole than to narrow first. */
const smallInputRows = 30_000;
const rowsPerDrivingRow = 4;

/** Some of the root's rows. */
export interface Driving {
  /** A FROM item. */
  readonly from: string;
  readonly rows: number;
}

/**
 * The stage's own SQL for the driving rows, with each large input narrowed to the rows that its parent's can match.
 * Left to itself, the optimiser misjudges how few rows drive a long join, and reads whole tables. It judges a table by
 * its real size, so a parent is kept as one.
 */
export async function narrowedSql(stage: Stage<'keyed'>, driving: Driving, tick: TickContext): Promise<string> {
  const { root } = stage.method;
  const replaced = new Map<Query, string>([[root.query, driving.from]]);
  const ctes: string[] = [];
  const isLarge = (input: LinkedInput): boolean =>
    rowsIn(input, tick) > smallInputRows + driving.rows * rowsPerDrivingRow;
  const holdsLarge = (input: LinkedInput): boolean => linkedInputs(input).some(isLarge);
  const narrowChildren = async (parent: LinkedInput): Promise<void> => {
    for (const child of parent.children.filter(holdsLarge)) {
      const name = scratchName(stage.table, `narrowed${linkedInputs(root).indexOf(child)}`);
      const on = child.link.map(
        ({ own, operator, other }) => `${printExpression(own)} ${operator} ${printExpression(other)}`,
      );
      const rows = inputRowsSql(child, `semi join ${replaced.get(parent.query)} on ${on.join(' and ')}`);
      replaced.set(child.query, name);
      if (child.children.some(holdsLarge)) await tick.session.keep(name, rows);
      else ctes.push(`${name} as materialized (${rows})`);
      await narrowChildren(child);
    }
  };
  await narrowChildren(root);
  return stageSql(stage, { replaced, ctes });
}
