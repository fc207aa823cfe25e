// A buffer holds a prefix of each partition in sort order. One with fewer than `least` rows is the whole partition.

import { remainingSql } from '../../sql/difference.ts';
import { columnList, storedName } from '../../sql/table.ts';
import { keepKeys, matchSql, noChange, scratchName, writeDifference } from '../../store/deltas.ts';
import { type Stage, stageSql, storedColumn } from '../stage.ts';
import type { Attempt, PrefersRebuild, TickContext } from './context.ts';
import { changesIn, deltaSql, inputRowsSql, rowsIn } from './input-delta.ts';

export async function maintainTop(
  stage: Stage<'top'>,
  tick: TickContext,
  prefersRebuild: PrefersRebuild,
): Promise<Attempt> {
  const { session } = tick;
  const { table, method, outputs } = stage;
  const { input, partition, ranking, least, most } = method;
  if (prefersRebuild(changesIn(input, tick), rowsIn(input, tick))) return 'rebuild';
  const reaching = scratchName(table, 'reaching');
  const prefix = scratchName(table, 'prefix');
  const short = scratchName(table, 'short');
  const sortKey = storedColumn(stage, method.sortKey);
  const keys = (alias: string): string[] => table.key.map((name) => `${alias}.${name}`);
  const depthOf = (rows: string): string => `(select ${[...table.key, `max(${sortKey}) as last`].join(', ')},
    count(${ranking === 'dense_rank' ? `distinct ${sortKey}` : '*'}) >= ${least} as is_deep from ${rows} group by ${table.key.join(', ') || '()'})`;

  const changed = `(select ${outputs.map((id) => `${id} as ${storedColumn(stage, id)}`).join(', ')}, w from ${deltaSql(input, tick)})`;
  const isSame = (a: string, b: string): string => matchSql(keys(a), 'is not distinct from', keys(b));
  const held = `(from ${storedName(table)} t semi join d on ${isSame('t', 'd')})`;
  const { rows: reachingRows, comparison } = await keepKeys(session, table, {
    name: reaching,
    select: `with d as ${changed} select d.*, coalesce(is_deep, false) as was_deep from d left join ${depthOf(held)} held on ${isSame('held', 'd')}
    where is_deep is not true or d.${sortKey} <= last`,
    key: table.key,
  });
  if (reachingRows === 0) return { change: noChange, recomputed: 0 };

  const scope = `semi join ${reaching} r on ${matchSql(keys('t'), comparison, keys('r'))}`;
  const merged = remainingSql(table.columns, [
    { from: `(from ${storedName(table)} t ${scope})`, weight: '1' },
    { from: reaching, weight: 'w' },
  ]);
  const over = `${partition.length > 0 ? `partition by ${table.key.join(', ')}` : ''} order by ${sortKey}`;
  const kept = await session.keep(
    prefix,
    `select ${columnList(table)} from ${merged} qualify ${ranking}() over (${over}) <= ${most}`,
  );
  const shortCount = await session.keep(
    short,
    `from (from ${reaching} where was_deep) r anti join (from ${depthOf(prefix)} where is_deep) p on ${isSame('r', 'p')}`,
  );
  if (shortCount === 0)
    return { change: await writeDifference(session, table, scope, `from ${prefix}`), recomputed: kept };

  const driving = scratchName(table, 'driving');
  const isShort = `semi join ${short} s on ${matchSql(partition, comparison, keys('s'))}`;
  const isWhole = partition.length === 0;
  const reread = isWhole ? rowsIn(input, tick) : await session.keep(driving, inputRowsSql(method.source, isShort));
  const refilled = stageSql(stage, isWhole ? {} : { replaced: new Map([[method.source.query, driving]]) });
  const rows = `from ${prefix} p anti join ${short} s on ${isSame('p', 's')} union all (${refilled})`;
  return { change: await writeDifference(session, table, scope, rows), recomputed: kept + reread };
}
