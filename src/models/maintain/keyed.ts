import { printExpression } from '../../sql/print.ts';
import type { Query } from '../../sql/query.ts';
import { storedName } from '../../sql/table.ts';
import {
  deltaName,
  insertAdded,
  keyComparison,
  matchSql,
  noChange,
  removeRows,
  writeDifference,
} from '../../store/deltas.ts';
import { type ClockTrigger, type LinkedInput, linkedInputs, type Stage, stageSql } from '../stage.ts';
import { affectedKeysSql } from './affected-keys.ts';
import type { Attempt, PrefersRebuild, TickContext } from './context.ts';
import { inputSql, nettedDeltaSql, rowsIn } from './input-delta.ts';

/** An input with fewer rows than this, plus a few for each driving row, costs less to join whole than to narrow first. */
const smallInputRows = Number(process.env.SM ?? 4096);
const rowsPerDrivingRow = 4;

/**
 * Narrows each large input to the rows that its parent's can match. Left to itself, the optimiser misjudges how few
 * rows drive a long join, and reads whole tables.
 */
async function narrowChildren(
  parent: LinkedInput,
  drivingRows: number,
  narrowed: Map<Query, string>,
  tick: TickContext,
): Promise<void> {
  const isLarge = (input: LinkedInput): boolean =>
    rowsIn(input, tick) > smallInputRows + drivingRows * rowsPerDrivingRow;
  for (const child of parent.children.filter((it) => linkedInputs(it).some(isLarge))) {
    const name = `narrowed_${narrowed.size}`;
    const on = child.link.map(
      ({ own, operator, other }) => `${printExpression(own)} ${operator} ${printExpression(other)}`,
    );
    await tick.session.keep(
      name,
      `from (${inputSql(child)}) semi join ${narrowed.get(parent.query)} on ${on.join(' and ')}`,
    );
    narrowed.set(child.query, name);
    await narrowChildren(child, drivingRows, narrowed, tick);
  }
}

async function hasUnlinkedChange({ method }: Stage<'keyed'>, tick: TickContext): Promise<boolean> {
  for (const input of method.unlinked) {
    const delta = nettedDeltaSql(input, method.types, tick);
    if (delta && (await tick.session.value(`select 1 from (${delta}) limit 1`))) return true;
  }
  return false;
}

/** Runs the stage's own SQL for the affected values of its key, and replaces what was stored for them. */
export async function maintainKeyed(
  stage: Stage<'keyed'>,
  fired: readonly ClockTrigger[],
  tick: TickContext,
  prefersRebuild: PrefersRebuild,
): Promise<Attempt> {
  const { session } = tick;
  const { table, method } = stage;
  const { root, scope } = method;
  if (await hasUnlinkedChange(stage, tick)) return 'recompute';
  const keysSql = affectedKeysSql(stage, fired, tick);
  if (!keysSql || (await session.keep('affected', keysSql)) === 0) return { change: noChange, recomputed: 0 };

  const keys = scope.map((_, index) => `affected.k${index}`);
  const comparison = await keyComparison(session, table, 'affected', keys);
  const drivingRows = await session.keep(
    'driving',
    `from (${inputSql(root)}) semi join affected on ${matchSql(scope, comparison, keys)}`,
  );
  if (prefersRebuild(drivingRows, rowsIn(root, tick))) return 'rebuild';
  const narrowed = new Map([[root.query, 'driving']]);
  await narrowChildren(root, drivingRows, narrowed, tick);
  const select = stageSql(stage, { replaced: narrowed });
  const isAffected = matchSql(
    table.key.map((name) => `t.${name}`),
    comparison,
    keys,
  );
  // Most rows of a group stay as they were. Nearly every row of a join that is recomputed does change.
  if (method.isGrouped)
    return {
      change: await writeDifference(session, table, `semi join affected on ${isAffected}`, select),
      recomputed: drivingRows,
    };

  const read = tick.columnsRead(table);
  const deletion = `using affected where ${isAffected}`;
  if (!read) {
    const removed = await removeRows(session, table, deletion, undefined);
    const added = await session.run(`insert into ${storedName(table)} ${select}`);
    return { change: { added, removed }, recomputed: added };
  }
  const added = await session.keep(deltaName(table), `select *, 1 as w from (${select})`);
  const removed = await removeRows(session, table, deletion, read);
  if (added > 0) await insertAdded(session, table);
  return { change: { added, removed }, recomputed: added };
}
