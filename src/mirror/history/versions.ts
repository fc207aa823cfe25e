// A step is what happened to one row in one transaction:
//   seq, committed_at   its order, and its time in microseconds since 1970
//   c0, c1...           the row, or only its key if it `is_gone`
//   is_unreadable       some value did not fit its column, and is NULL
//   is_copy             the source was copying the row, and it may not have changed

import { netSql } from '../../sql/difference.ts';
import { columnList, storedName, type Table } from '../../sql/table.ts';
import { type Change, exchangeRows, replaceRows, sameColumnsSql } from '../../store/deltas.ts';
import type { Session } from '../../store/session.ts';
import type { Mirror } from '../mirror.ts';

/** Stands for -infinity where times are counted in microseconds. */
const beginning = '-4000000000000000000';
const isOpen = `valid_to = 'infinity'`;

/** A mirror's history, within one tick. */
export interface Ledger {
  readonly session: Session;
  readonly mirror: Mirror;
  readonly table: Table;
  /** As for `exchangeRows`. */
  readonly read: readonly string[] | undefined;
}

/** The versions that stand for rows that exist, as a FROM item. */
export function liveVersionsSql(table: Table): string {
  return `(from ${storedName(table)} where ${isOpen} and operation <> 'delete')`;
}

/**
 * Ends each changed row's open version, and adds one for each step. `steps` has at most one for a row at any `seq`.
 * A version begins at its commit time or, if that is later, a microsecond after the one before it:
 * start(n) = max(time(n), start(n - 1) + 1), which is n + the running maximum of time(n) - n.
 */
export function addVersions({ session, mirror, table, read }: Ledger, steps: string, mayCopy = false): Promise<Change> {
  const { key } = mirror.copied;
  const sameKey = (left: string, right: string): string => sameColumnsSql(key, left, right);
  const row = `row(${columnList(mirror.copied)})::varchar`;
  const byRow = `window by_row as (partition by ${key.join(', ')} order by seq)`;
  const values = columnList({ columns: table.columns.slice(0, -3) });
  const isFirstCopy = mayCopy ? 'coalesce(is_copy and lag(seq) over by_row is null, false)' : 'false';
  const isRepeat = mayCopy ? ` or coalesce(is_copy and not was_gone and ${row} = lag(${row}) over by_row, false)` : '';
  const rows = `with steps as materialized (${steps}),
    chain as (
      select ${values}, operation, -1 as seq, coalesce(epoch_us(valid_from), ${beginning}) as committed_at,
        operation = 'delete' as is_gone
      from ${storedName(table)} t semi join steps on ${sameKey('t', 'steps')} where ${isOpen}
      union all by name from steps),
    versions as (
      select *, lag(is_gone, 1, true) over by_row as was_gone, ${isFirstCopy} as is_first_copy
      from chain ${byRow} qualify seq < 0 or not (is_gone and was_gone${isRepeat})),
    numbered as (select *, row_number() over by_row as n from versions ${byRow}),
    timed as (
      select *, n + max(if(is_first_copy, ${beginning}, committed_at) - n) over by_row as start from numbered ${byRow}),
    dated as (select *, if(start = ${beginning}, '-infinity', make_timestamptz(start)) as valid_from from timed)
    select ${values}, valid_from, lead(valid_from, 1, 'infinity') over by_row as valid_to,
      case when seq < 0 then operation when is_gone then 'delete' when is_unreadable then 'unreadable'
        when is_first_copy then 'snapshot' when was_gone then 'insert' else 'update' end as operation, 1 as w
    from dated ${byRow}`;
  return exchangeRows(session, table, {
    rows,
    replacing: `semi join fresh on ${sameKey('t', 'fresh')} and t.valid_from = fresh.valid_from where t.${isOpen}`,
    read,
  });
}

/** The key's values, and the others' unless the row `is_gone`. */
export function stepValuesSql({ columns, key }: Table): string {
  return columns.map(({ name }) => (key.includes(name) ? name : `if(is_gone, null, ${name}) as ${name}`)).join(', ');
}

/** Records how `state`, a FROM item of the mirror's columns and `is_unreadable`, differs from the open versions. */
export function addDifferences(ledger: Ledger, state: string, microseconds: number): Promise<Change> {
  const table = ledger.mirror.copied;
  const live = `(select *, operation = 'unreadable' as is_unreadable from ${liveVersionsSql(ledger.table)})`;
  const net = netSql(
    [...table.columns, { name: 'is_unreadable', type: 'BOOLEAN' }],
    [
      { from: live, weight: '-1' },
      { from: state, weight: '1' },
    ],
  );
  return addVersions(
    ledger,
    `select ${stepValuesSql(table)}, 0 as seq, ${microseconds}::bigint as committed_at, is_gone, is_unreadable
    from (select distinct on (${table.key.join(', ')}) *, w < 0 as is_gone from (${net}) order by w desc)`,
  );
}

/** Fills a history that has no versions with the rows of `state`, valid from the beginning of time. */
export function addFirstVersions({ session, mirror, table }: Ledger, state: string): Promise<Change> {
  const retired = table.columns.slice(mirror.copied.columns.length, -3).map(({ name }) => `null as ${name}`);
  const select = `select ${['*', ...retired].join(', ')}, '-infinity'::timestamptz as valid_from,
    'infinity'::timestamptz as valid_to, if(is_unreadable, 'unreadable', 'snapshot') as operation from ${state}`;
  return replaceRows(session, table, select, 0);
}

/** The latest time in a history, in microseconds since 1970, or 0. */
export async function latestTime(session: Session, table: string): Promise<number> {
  return Number(await session.value(`select max(epoch_us(valid_from)) from ${storedName({ name: table })}`));
}
