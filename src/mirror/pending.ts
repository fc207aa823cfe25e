import { remainingSql } from '../sql/difference.ts';
import { sameColumnsSql } from '../store/deltas.ts';
import type { Session } from '../store/session.ts';
import { type Events, operations } from './events.ts';
import { completedSql, decidingEventsSql, eventsAfter, lastTruncation } from './fold.ts';
import { liveRowsSql, type Mirror } from './mirror.ts';

/** A FROM item of some columns of a table's rows, as they will be once `events` are applied. */
export async function pendingRowsSql(
  session: Session,
  mirror: Mirror,
  events: Events | undefined,
  indexes: readonly number[],
): Promise<string> {
  const { key, columns } = mirror.copied;
  const wanted = indexes.map((index) => `c${index}`);
  if (!events) return `(select ${wanted.join(', ')} from ${liveRowsSql(mirror)})`;
  const truncation = await lastTruncation(session, events);
  const stored = `(from ${liveRowsSql(mirror)} where ${truncation === undefined})`;
  const live = {
    ...eventsAfter(events, truncation),
    mayLack: events.mayLack.filter((index) => indexes.includes(index)),
  };
  const chosen = decidingEventsSql(mirror, live);
  const { values, from } = await completedSql(session, mirror, {
    events: live,
    chosen,
    isTruncated: truncation !== undefined,
  });
  const changed = `(select ${[...new Set([...key, ...wanted])].join(', ')}, is_gone
    from (select ${values}, op = ${operations.delete} as is_gone from ${from}))`;
  if (key.length > 0) {
    return `(select ${wanted.map((name) => `t.${name}`).join(', ')} from ${stored} t anti join ${changed} e on ${sameColumnsSql(key, 't', 'e')}
      union all select ${wanted.join(', ')} from ${changed} where not is_gone)`;
  }
  const parts = [
    { from: stored, weight: '1' },
    { from: changed, weight: 'if(is_gone, -1, 1)' },
  ];
  const rows = remainingSql(
    columns.filter(({ name }) => wanted.includes(name)),
    parts,
  );
  return `(select ${wanted.join(', ')} from ${rows})`;
}
