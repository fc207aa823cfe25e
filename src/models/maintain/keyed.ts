import { nodesOf } from '../../sql/query.ts';
import {
  addRows,
  exchangeRows,
  keepKeys,
  matchSql,
  noChange,
  scratchName,
  writeDifference,
} from '../../store/deltas.ts';
import { type ClockTrigger, linkedInputs, type Stage } from '../stage.ts';
import { affectedKeysSql } from './affected-keys.ts';
import type { Attempt, PrefersRebuild, StageResult, TickContext } from './context.ts';
import { changesIn, deltaSql, inputRowsSql, mayCancel, nettedDeltaSql, removesFrom, rowsIn } from './input-delta.ts';
import { type Driving, narrowedSql } from './narrowing.ts';

const sampledOneIn = 64;

/** The values of a stage's key that are recomputed. */
interface Affected {
  /** A FROM item with the columns k0, k1 and so on. */
  readonly from: string;
  readonly comparison: string;
}

async function hasUnlinkedChange({ method }: Stage<'keyed'>, tick: TickContext): Promise<boolean> {
  for (const input of method.unlinked) {
    const delta = nettedDeltaSql(input, method.types, tick);
    if (delta && (await tick.session.value(`select 1 from ${delta} limit 1`))) return true;
  }
  return false;
}

/** About how many of the root's rows changed in a column that the stage reads, judging by a sample of its keys. */
async function changesRead({ method }: Stage<'keyed'>, tick: TickContext): Promise<number> {
  const { root, scope, types, isGrouped } = method;
  if (!mayCancel(root, tick)) return changesIn(root, tick);
  const sample = nettedDeltaSql(root, types, tick, `hash(${scope.join(', ')}) % ${sampledOneIn} = 0`);
  const rows = isGrouped ? 'count(*) / 2' : `count(distinct hash(${scope.join(', ')}))`;
  return Number(await tick.session.value(`select ${rows} from ${sample}`)) * sampledOneIn;
}

/** If only the root changed, and a key is one row of its table, the delta has all that the affected keys now have. */
function drivesFromDelta({ method: { root, isGrouped } }: Stage<'keyed'>, tick: TickContext): boolean {
  const [scan, ...others] = nodesOf(root.query).filter((node) => node.kind === 'scan');
  const isKeyed = !isGrouped && others.length === 0 && scan?.table.keyIsUnique && scan.table.key.length > 0;
  return Boolean(isKeyed) && root.children.flatMap(linkedInputs).every((input) => changesIn(input, tick) === 0);
}

function affectedSql({ from, comparison }: Affected, columns: readonly string[]): [from: string, on: string] {
  const keys = columns.map((_, index) => `affected.k${index}`);
  return [`${from} affected`, matchSql(columns, comparison, keys)];
}

/** With nothing to join them to, the optimiser need not know how many the driving rows are, so they are not kept. */
async function driveFromDelta(stage: Stage<'keyed'>, join: string, rows: number, tick: TickContext): Promise<Driving> {
  const { root, unlinked } = stage.method;
  const select = `select ${root.columns.join(', ')} from ${deltaSql(root, tick)} ${join} where w > 0`;
  return root.children.length + unlinked.length === 0 ? { from: `(${select})`, rows } : drive(stage, select, tick);
}

async function drive({ table }: Stage<'keyed'>, select: string, { session }: TickContext): Promise<Driving> {
  const from = scratchName(table, 'driving');
  return { from, rows: await session.keep(from, select) };
}

/** Replaces what was stored for the affected keys. With none given, the driving rows' keys are all new. */
async function rewrite(
  stage: Stage<'keyed'>,
  affected: Affected | undefined,
  driving: Driving,
  tick: TickContext,
): Promise<StageResult> {
  const { session } = tick;
  const { table, method } = stage;
  const select = await narrowedSql(stage, driving, tick);
  const stored = table.key.map((name) => `t.${name}`);
  const [keys, on] = affected ? affectedSql(affected, stored) : [];
  // Most rows of a group stay as they were. Nearly every row of a join that is recomputed does change.
  if (method.isGrouped)
    return {
      change: await writeDifference(session, table, `semi join ${keys} on ${on}`, select),
      recomputed: driving.rows,
    };
  const change = keys
    ? await exchangeRows(session, table, {
        rows: `select *, 1 as w from (${select})`,
        replacing: `semi join ${keys} on ${on}`,
        read: tick.columnsRead(table),
      })
    : await addRows(session, table, select);
  return { change, recomputed: change.added };
}

/** Runs the stage's own SQL for the affected values of its key, and replaces what was stored for them. */
export async function maintainKeyed(
  stage: Stage<'keyed'>,
  fired: readonly ClockTrigger[],
  tick: TickContext,
  prefersRebuild: PrefersRebuild,
): Promise<Attempt> {
  const { table, method } = stage;
  const { root, scope } = method;
  if (await hasUnlinkedChange(stage, tick)) return 'recompute';
  // Each step that is not taken is saved, so the choice is made as soon as the size of the job shows.
  const [total, changes] = [rowsIn(root, tick), changesIn(root, tick)];
  if (prefersRebuild(changes, total) && prefersRebuild(await changesRead(stage, tick), total)) return 'rebuild';
  const select = affectedKeysSql(stage, fired, tick);
  if (!select) return { change: noChange, recomputed: 0 };

  const isInDelta = fired.length === 0 && drivesFromDelta(stage, tick);
  const removes = removesFrom(root, tick);
  // Every row of the delta counts, so its keys need not be found first.
  if (isInDelta && (!removes || !(table.keyIsNullable || mayCancel(root, tick)))) {
    const affected = removes ? { from: `(${select})`, comparison: '=' } : undefined;
    return rewrite(stage, affected, await driveFromDelta(stage, '', changes, tick), tick);
  }

  const from = scratchName(table, 'affected');
  const key = scope.map((_, index) => `k${index}`);
  const { rows, comparison } = await keepKeys(tick.session, table, { name: from, select, key });
  // An update gives its key twice, and a root that unnests gives it more often still.
  if (prefersRebuild(Math.min(rows / 2, isInDelta ? changes : rows), total)) return 'rebuild';
  if (rows === 0) return { change: noChange, recomputed: 0 };
  const join = `semi join ${affectedSql({ from, comparison }, scope).join(' on ')}`;
  const driving = await (isInDelta
    ? driveFromDelta(stage, join, rows, tick)
    : drive(stage, inputRowsSql(root, join), tick));
  if (!isInDelta && prefersRebuild(driving.rows, total)) return 'rebuild';
  return rewrite(stage, { from, comparison }, driving, tick);
}
