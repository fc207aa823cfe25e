import { storedName } from '../sql/table.ts';
import { type Change, exchangeRows, sameColumnsSql } from '../store/deltas.ts';
import type { Destination } from './destination.ts';

/** Writes corrections: a FROM item of the source's columns, with a weight `w` of 1, or of 0 for a key that is gone. */
export function mendRows({ session, mirror, read }: Destination, corrections: string): Promise<Change> {
  const { table } = mirror.relation;
  const rows = mirror.source.keeping?.keepsDeleted
    ? `select * exclude (w), false as deleted, w from ${corrections} where w > 0
      union all select t.* replace (true as deleted), 1 from ${storedName(table)} t
      semi join (from ${corrections} where w = 0) gone on ${sameColumnsSql(table.key, 't', 'gone')}`
    : `from ${corrections}`;
  return exchangeRows(session, table, {
    rows,
    replacing: `semi join fresh on ${sameColumnsSql(table.key, 't', 'fresh')}`,
    read,
  });
}
