// With `append: true` rows are only added, and leave only when they expire.

import { quoteText } from '../sql/quote.ts';
import { storedName } from '../sql/table.ts';
import { addRows, type Change, exchangeRows, sameColumnsSql } from '../store/deltas.ts';
import type { Destination } from './destination.ts';
import { decodeAllSql, type Events } from './events.ts';
import { decidingEventsSql } from './fold.ts';
import type { Mirror } from './mirror.ts';
import { hasColumn } from './shape.ts';

/** Rows from before this have expired. It moves in steps, so that an idle warehouse seldom ticks for it. */
function boundAt({ source }: Mirror, instant: string): number | undefined {
  const { ms } = source.keeping?.retention ?? {};
  if (ms === undefined) return undefined;
  const step = Math.min(Math.max(ms / 100, 1000), 60_000);
  return Math.floor(Date.parse(instant) / step) * step - ms;
}

/** Whether rows may have expired between two instants. */
export function mayExpire(mirror: Mirror, earlier: string, later: string): boolean {
  return mirror.source.keeping?.retention !== undefined && boundAt(mirror, earlier) !== boundAt(mirror, later);
}

function isExpiredSql({ mirror, instant }: Destination): string | undefined {
  const bound = boundAt(mirror, instant);
  if (bound === undefined) return undefined;
  const { columns, keeping } = mirror.source;
  const index = columns.findIndex(({ name }) => name === keeping?.retention?.column);
  return `t.${index < 0 ? 'received_at' : `c${index}`} < make_timestamptz(${Math.round(bound)}000)`;
}

/** Gives rows of the source's columns their time of arrival, if the table records it, and leaves out the expired. */
export function arrivingRowsSql(to: Destination, select: string): string {
  const isExpired = isExpiredSql(to);
  if (!isExpired) return select;
  const arrival = hasColumn(to.mirror.relation.table, 'received_at')
    ? `, ${quoteText(to.instant)}::timestamptz as received_at`
    : '';
  return `from (select *${arrival} from (${select})) t where (${isExpired}) is not true`;
}

/** Adds the rows whose key, if there is one, is new, and removes those that have expired. */
export function appendEvents(to: Destination, events: Events | undefined): Promise<Change> {
  const { session, mirror, read } = to;
  const { table } = mirror.relation;
  const isKnown =
    table.key.length > 0 ? `anti join ${storedName(table)} t on ${sameColumnsSql(table.key, 'e', 't')}` : '';
  const added = events
    ? arrivingRowsSql(
        to,
        `from (select ${decodeAllSql(mirror)} from ${decidingEventsSql(mirror, events)}) e ${isKnown}`,
      )
    : `from ${storedName(table)} limit 0`;
  const isExpired = isExpiredSql(to);
  if (!isExpired) return addRows(session, table, added);
  return exchangeRows(session, table, {
    rows: `select *, 1 as w from (${added})`,
    replacing: `where ${isExpired}`,
    read,
  });
}
