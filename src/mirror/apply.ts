import { quoteName, quoteText } from '../sql/quote.ts';
import { storedName } from '../sql/table.ts';
import { addRows, type Change, exchangeRows, matchSql, replaceRows, writeNet } from '../store/deltas.ts';
import { plainMessage } from '../store/failing-row.ts';
import { isEngineFailure, type Session } from '../store/session.ts';
import { FreshetError } from '../support/errors.ts';
import { decodeAllSql, decodeSql, type Events, operations } from './events.ts';
import type { Mirror } from './mirror.ts';
import { keepEarlierValues } from './unchanged.ts';

/** The last event of each key. Only those are decoded, so a bad value that was since corrected does no harm. */
export function latestEventsSql(mirror: Mirror, events: string): string {
  const { key } = mirror.relation.table;
  if (key.length === 0) return events;
  return `(select distinct on (${key.map((name) => decodeSql(mirror, name)).join(', ')}) * from ${events} order by seq desc)`;
}

async function applyByKey(
  session: Session,
  mirror: Mirror,
  events: Events,
  isTruncated: boolean,
  read: readonly string[] | undefined,
): Promise<Change> {
  const { table } = mirror.relation;
  if (!events.mayReplace) return addRows(session, table, `select ${decodeAllSql(mirror)} from ${events.from}`);
  const latest = events.mayRepeat ? latestEventsSql(mirror, events.from) : events.from;
  for (const index of events.mayLack) {
    await keepEarlierValues(session, mirror, {
      name: `_freshet_earlier_c${index}`,
      index,
      events: events.from,
      latest,
      isTruncated,
    });
  }
  const values = table.columns.map(({ name, label }, index) => {
    if (!events.mayLack.includes(index)) return `${decodeSql(mirror, name)} as ${name}`;
    const message = `The source left out ${label} as unchanged, but no earlier value of it is known. Write the value again, or delete the row. Its key is`;
    const lost = `error(concat_ws(' ', ${quoteText(message)}, ${table.key.map((key) => `e.${key}`).join(', ')}))`;
    return `case when _freshet_earlier_${name}.seq is null then ${decodeSql(mirror, name)} when _freshet_earlier_${name}.is_known then _freshet_earlier_${name}.value else ${lost} end as ${name}`;
  });
  const earlier = events.mayLack.map(
    (index) => ` left join _freshet_earlier_c${index} on _freshet_earlier_c${index}.seq = e.seq`,
  );
  const sameKey = matchSql(
    table.key.map((name) => `t.${name}`),
    '=',
    table.key.map((name) => `fresh.${name}`),
  );
  const rows = `select ${values.join(', ')}, (op <> ${operations.delete})::integer as w from ${latest} e${earlier.join('')}`;
  return exchangeRows(session, table, { rows, deleting: isTruncated ? '' : `using fresh where ${sameKey}`, read });
}

/** Rows are matched by all their values, and a delete takes one of several equal rows. */
function applyByValue(session: Session, mirror: Mirror, events: Events, isTruncated: boolean): Promise<Change> {
  const { table } = mirror.relation;
  const changed = `(select ${decodeAllSql(mirror)}, if(op = ${operations.delete}, -1, 1) as w from ${events.from})`;
  const names = (alias: string): string[] => table.columns.map(({ name }) => `${alias}.${name}`);
  const deleted = `semi join (from ${changed} where w < 0) d on ${matchSql(names('t'), 'is not distinct from', names('d'))}`;
  return writeNet(session, table, [
    {
      from: `(select t.*, t.rowid as stored_id from ${storedName(table)} t ${isTruncated ? '' : deleted})`,
      weight: isTruncated ? '-1' : '0',
      rowId: 'stored_id',
    },
    { from: changed, weight: 'w' },
  ]);
}

/** The events after the last truncation, if there is one. */
export async function afterTruncation(session: Session, events: Events): Promise<Events | undefined> {
  const seq = events.mayTruncate
    ? await session.value(`select max(seq) from ${events.from} where op = ${operations.truncate}`)
    : null;
  return seq === null ? undefined : { ...events, from: `(from ${events.from} where seq > ${seq})` };
}

/** Folds events to one change for each row, writes them to the mirror, and leaves its delta. `read` is as in `Exchange`. */
export async function applyEvents(
  session: Session,
  mirror: Mirror,
  events: Events,
  read: readonly string[] | undefined,
): Promise<Change> {
  const remaining = await afterTruncation(session, events);
  if (mirror.relation.table.key.length === 0)
    return applyByValue(session, mirror, remaining ?? events, remaining !== undefined);
  return applyByKey(session, mirror, remaining ?? events, remaining !== undefined, read);
}

/** Replaces the mirror with rows of text, given as a FROM item. */
export function loadRows(session: Session, mirror: Mirror, rows: string, before: number): Promise<Change> {
  return replaceRows(session, mirror.relation.table, `select ${decodeAllSql(mirror)} from ${rows}`, before);
}

/** Says what is wrong with a file of starting rows. It quotes no line of one that has values to hide. */
export function loadFault({ source }: Mirror, error: unknown): unknown {
  if (!(error instanceof Error) || isEngineFailure(error)) return error;
  const [, index] = / when casting from source column c(\d+)/.exec(error.message) ?? [];
  const column = source.columns[Number(index)];
  if (column)
    return new FreshetError(
      `column ${quoteName(column.name)}: ${plainMessage(error).replace(/^Conversion Error: /, '')}`,
    );
  const [line] = /CSV Error on Line: \d+/.exec(error.message) ?? [];
  if (!source.privacy || !line) return error;
  const [reason = 'It is not a well-formed row of UTF-8 text'] =
    /Expected Number of Columns: \d+ Found: \d+/.exec(error.message) ?? [];
  return new FreshetError(`${line}. ${reason}`);
}

/** A database vouches for its keys. A file does not. */
export async function refuseRepeatedKeys(session: Session, { relation: { table }, source }: Mirror): Promise<void> {
  if (table.key.length === 0) return;
  const [repeated] = await session.rows(
    `select ${table.key.join(', ')} from ${storedName(table)} group by all having count(*) > 1 limit 1`,
  );
  if (!repeated) return;
  throw new FreshetError(`More than one row has the key (${source.key.join(', ')}) = (${repeated.join(', ')}).`, {
    hint: 'Keep one of them, or correct the key.',
  });
}
