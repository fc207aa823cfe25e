import { printExpression } from '../../sql/print.ts';
import type { Query } from '../../sql/query.ts';
import { exchangeRows, keyComparison, matchSql, noChange, writeDifference } from '../../store/deltas.ts';
import { type ClockTrigger, type LinkedInput, linkedInputs, type Stage, stageSql } from '../stage.ts';
import { affectedKeysSql } from './affected-keys.ts';
import type { Attempt, PrefersRebuild, TickContext } from './context.ts';
import { changesIn, inputRowsSql, mayCancel, nettedDeltaSql, rowsIn } from './input-delta.ts';

/** An input with fewer rows than this, plus a few for each driving row, costs less to join whole than to narrow first. */
const smallInputRows = 30_000;
const rowsPerDrivingRow = 4;

interface Narrowing {
  readonly replaced: Map<Query, string>;
  readonly ctes: string[];
}

/**
 * Narrows each large input to the rows that its parent's can match. Left to itself, the optimiser misjudges how few
 * rows drive a long join, and reads whole tables. It judges a table by its real size, so a parent is kept as one.
 */
async function narrowChildren(
  parent: LinkedInput,
  drivingRows: number,
  narrowing: Narrowing,
  tick: TickContext,
): Promise<void> {
  const { replaced, ctes } = narrowing;
  const isLarge = (input: LinkedInput): boolean =>
    rowsIn(input, tick) > smallInputRows + drivingRows * rowsPerDrivingRow;
  const holdsLarge = (input: LinkedInput): boolean => linkedInputs(input).some(isLarge);
  for (const child of parent.children.filter(holdsLarge)) {
    const name = `_freshet_narrowed_${replaced.size}`;
    const on = child.link.map(
      ({ own, operator, other }) => `${printExpression(own)} ${operator} ${printExpression(other)}`,
    );
    const rows = inputRowsSql(child, `semi join ${replaced.get(parent.query)} on ${on.join(' and ')}`);
    replaced.set(child.query, name);
    if (child.children.some(holdsLarge)) await tick.session.keep(name, rows);
    else ctes.push(`${name} as materialized (${rows})`);
    await narrowChildren(child, drivingRows, narrowing, tick);
  }
}

async function hasUnlinkedChange({ method }: Stage<'keyed'>, tick: TickContext): Promise<boolean> {
  for (const input of method.unlinked) {
    const delta = nettedDeltaSql(input, method.types, tick);
    if (delta && (await tick.session.value(`select 1 from ${delta} limit 1`))) return true;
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
  // An update is two rows of a delta, and gives its key twice. Each step that is not taken is saved.
  const total = rowsIn(root, tick);
  if (!mayCancel(root, tick) && prefersRebuild(changesIn(root, tick) / 2, total)) return 'rebuild';
  const affected = keysSql ? await session.keep('_freshet_affected', keysSql) : 0;
  if (affected === 0) return { change: noChange, recomputed: 0 };
  if (prefersRebuild(affected / 2, total)) return 'rebuild';

  const keys = scope.map((_, index) => `_freshet_affected.k${index}`);
  const comparison = await keyComparison(session, table, '_freshet_affected', keys);
  const drivingRows = await session.keep(
    '_freshet_driving',
    inputRowsSql(root, `semi join _freshet_affected on ${matchSql(scope, comparison, keys)}`),
  );
  if (prefersRebuild(drivingRows, total)) return 'rebuild';
  const narrowing = { replaced: new Map([[root.query, '_freshet_driving']]), ctes: [] };
  await narrowChildren(root, drivingRows, narrowing, tick);
  const select = stageSql(stage, narrowing);
  const isAffected = matchSql(
    table.key.map((name) => `t.${name}`),
    comparison,
    keys,
  );
  // Most rows of a group stay as they were. Nearly every row of a join that is recomputed does change.
  if (method.isGrouped)
    return {
      change: await writeDifference(session, table, `semi join _freshet_affected on ${isAffected}`, select),
      recomputed: drivingRows,
    };

  const exchange = {
    rows: `select *, 1 as w from (${select})`,
    deleting: `using _freshet_affected where ${isAffected}`,
    read: tick.columnsRead(table),
  };
  const change = await exchangeRows(session, table, exchange);
  return { change, recomputed: change.added };
}
