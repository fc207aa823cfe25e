// With `deletes: keep` a deleted row stays as it last was, marked, until its key is used again.

import { quoteText } from '../sql/quote.ts';
import { storedName } from '../sql/table.ts';
import { type Change, exchangeRows, sameColumnsSql } from '../store/deltas.ts';
import { isEngineFailure } from '../store/session.ts';
import { FreshetError } from '../support/errors.ts';
import type { Destination } from './destination.ts';
import { decodeKeySql, type Events, operations } from './events.ts';
import { completedSql, decidingEventsSql } from './fold.ts';
import type { Mirror } from './mirror.ts';
import { carriedValuesSql, hasColumn, placesIn, reshape, type StoredRows } from './shape.ts';

/** A row whose key changed is not deleted, so nothing is kept under its old key. */
export async function applyKeepingDeleted(
  { session, mirror, read }: Destination,
  events: Events,
  truncation: number | undefined,
): Promise<Change> {
  const { table } = mirror.relation;
  const same = (left: string, right: string): string => sameColumnsSql(table.key, left, right);
  const written = `(from ${events.from} where op in (${operations.upsert}, ${operations.move}))`;
  const chosen = decidingEventsSql(mirror, { ...events, from: written });
  const { values, from } = await completedSql(session, mirror, { events, chosen, isTruncated: false });
  const followed = `(select *, coalesce(lead(op) over (order by seq) = ${operations.move} and op = ${operations.delete}, false) as is_moved
    from ${events.from} qualify op <> ${operations.truncate})`;
  const key = decodeKeySql(mirror).map((value, index) => `${value} as ${table.key[index]}`);
  const isCut = truncation === undefined ? 'false' : `ends.seq < ${truncation}`;
  const rows = `with ends as materialized (select ${key.join(', ')}, seq, op, is_moved from ${decidingEventsSql(mirror, { ...events, from: followed })}),
    images as materialized (select ${values} from ${from})
    select images.*, ends.op = ${operations.delete} or ${isCut} as deleted, (not is_moved)::integer as w
    from images join ends on ${same('images', 'ends')}
    union all
    select t.* replace (true as deleted), (is_moved is not true)::integer
    from ${storedName(table)} t ${truncation === undefined ? '' : 'left'} join ends on ${same('t', 'ends')}
    anti join images on ${same('t', 'images')} where not t.deleted`;
  return exchangeRows(session, table, { rows, replacing: `semi join fresh on ${same('t', 'fresh')}`, read });
}

const remedy = 'Undo that change, or run once with `deletes: apply`, which drops them.';

/** For each of the key's columns, the stored column that has its values, if one does. */
function storedKey({ source, copied }: Mirror, { shape }: StoredRows): (string | undefined)[] {
  const places = placesIn(shape, source);
  return copied.key.map((name) => {
    const index = Number(name.slice(1));
    const before = shape.columns[places[index] ?? -1];
    const hasValues = before && (before.mask === undefined || before.mask === source.columns[index]?.mask?.id);
    return hasValues ? `c${places[index]}` : undefined;
  });
}

/** Under another key a stored row may have been updated as well as deleted, so only the marked ones are known to be gone. */
export function hasSameKey(mirror: Mirror, stored: StoredRows): boolean {
  return storedKey(mirror, stored).join() === stored.table.key.join();
}

/** Moves only the marked rows to a table of the mirror's shape. No copy could bring them back. */
export function reshapeMarked(to: Destination, stored: StoredRows): Promise<Change> {
  return reshape(to, stored, 't.deleted').catch((cause: unknown) => {
    if (isEngineFailure(cause)) throw cause;
    const message = `${stored.table.label} has new masks, and has changed so that its deleted rows no longer fit it.`;
    throw new FreshetError(message, { hint: remedy, cause });
  });
}

/** The stored rows whose keys are not in `fresh`, under the mirror's shape, and marked. */
export function purgedRowsSql(mirror: Mirror, stored: StoredRows, fresh: string): string {
  const wasMarked = hasColumn(stored.table, 'deleted') ? 't.deleted' : 'false';
  const values = carriedValuesSql(mirror, stored);
  const refusal = quoteText(
    `Its key has changed, and the rows that it keeps have no values for the new one. ${remedy}`,
  );
  if (storedKey(mirror, stored).includes(undefined))
    return `select ${values.map(() => 'null').join(', ')}, error(${refusal}) from ${storedName(stored.table)} t where ${wasMarked}`;
  const sameKey = mirror.copied.key.map((name) => `${fresh}.${name} = ${values[Number(name.slice(1))]}`);
  return `select ${values.map((value, index) => `${value} as c${index}`).join(', ')}, true as deleted
    from ${storedName(stored.table)} t anti join ${fresh} on ${sameKey.join(' and ')}
    ${hasSameKey(mirror, stored) ? '' : `where ${wasMarked}`}`;
}
