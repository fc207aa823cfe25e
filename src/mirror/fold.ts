import { remainingSql } from '../sql/difference.ts';
import { quoteText } from '../sql/quote.ts';
import { columnList } from '../sql/table.ts';
import { mostRoutineRows } from '../store/routine.ts';
import type { Session } from '../store/session.ts';
import { areMany, decodeAllSql, decodeKeySql, decodeSql, type Events, operations } from './events.ts';
import type { Mirror } from './mirror.ts';
import { keepEarlierValues } from './unchanged.ts';

/** The event that counts for each key. Only those are decoded, so a bad value that was since corrected does no harm. */
export function decidingEventsSql(mirror: Mirror, events: Pick<Events, 'from' | 'count' | 'bytes'>): string {
  const { from } = events;
  if (mirror.copied.key.length === 0) return from;
  const key = decodeKeySql(mirror).join(', ');
  const [order, extreme] = mirror.source.keeping?.isAppendOnly ? ['asc', 'min'] : ['desc', 'max'];
  // DISTINCT ON plans quicker, but copies every value, and to memory that cannot spill.
  if (events.count <= mostRoutineRows && !areMany(events))
    return `(select distinct on (${key}) * from ${from} order by seq ${order})`;
  return `(from ${from} where seq in (select ${extreme}(seq) from ${from} group by ${key}))`;
}

/** The seq of the last truncation, if there is one. */
export async function lastTruncation(session: Session, { from, mayTruncate }: Events): Promise<number | undefined> {
  const seq = mayTruncate
    ? await session.value(`select max(seq) from ${from} where op = ${operations.truncate}`)
    : null;
  return seq === null ? undefined : Number(seq);
}

export function eventsAfter(events: Events, seq: number | undefined): Events {
  return seq === undefined ? events : { ...events, from: `(from ${events.from} where seq > ${seq})` };
}

/**
 * A SELECT list and FROM clause for the values of the `chosen` events, which are `e`. What they left out comes from
 * earlier events and, unless `isTruncated`, from the mirror.
 */
export async function completedSql(
  session: Session,
  mirror: Mirror,
  { events, chosen, isTruncated }: { events: Events; chosen: string; isTruncated: boolean },
): Promise<{ values: string; from: string }> {
  const { columns, key } = mirror.copied;
  for (const index of events.mayLack) {
    const name = `_freshet_earlier_c${index}`;
    await keepEarlierValues(session, mirror, { name, index, events: events.from, latest: chosen, isTruncated });
  }
  const values = columns.map(({ name, label }, index) => {
    if (!events.mayLack.includes(index)) return `${decodeSql(mirror, name)} as ${name}`;
    const message = `The source left out ${label} as unchanged, but no earlier value of it is known. Write the value again, or delete the row. Its key is`;
    const lost = `error(concat_ws(' ', ${quoteText(message)}, ${key.map((part) => `e.${part}`).join(', ')}))`;
    return `case when _freshet_earlier_${name}.seq is null then ${decodeSql(mirror, name)} when _freshet_earlier_${name}.is_known then _freshet_earlier_${name}.value else ${lost} end as ${name}`;
  });
  const earlier = events.mayLack.map(
    (index) => ` left join _freshet_earlier_c${index} on _freshet_earlier_c${index}.seq = e.seq`,
  );
  return { values: values.join(', '), from: `${chosen} e${earlier.join('')}` };
}

/** For a table with a key: one row for each, with a weight `w` of 1, or of 0 if it is deleted. */
export async function foldedSql(
  session: Session,
  mirror: Mirror,
  events: Events,
  isTruncated: boolean,
): Promise<string> {
  const chosen = events.mayRepeat ? decidingEventsSql(mirror, events) : events.from;
  const { values, from } = await completedSql(session, mirror, { events, chosen, isTruncated });
  return `select ${values}, (op <> ${operations.delete})::integer as w from ${from}`;
}

/** For a table with no key: a FROM item of each event's row, with a weight `w` of 1 or -1. */
export function weightedSql(mirror: Mirror, events: Events): string {
  return `(select ${decodeAllSql(mirror)}, if(op = ${operations.delete}, -1, 1) as w from ${events.from})`;
}

/** The rows that events with no truncation among them would leave in an empty table. */
export async function resultingRowsSql(session: Session, mirror: Mirror, events: Events): Promise<string> {
  const { copied } = mirror;
  if (!events.mayReplace) return `select ${decodeAllSql(mirror)} from ${events.from}`;
  if (copied.key.length > 0)
    return `select ${columnList(copied)} from (${await foldedSql(session, mirror, events, true)}) where w > 0`;
  const rows = remainingSql(copied.columns, [{ from: weightedSql(mirror, events), weight: 'w' }]);
  return `select ${columnList(copied)} from ${rows}`;
}
