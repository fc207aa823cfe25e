import type { Mirror } from '../../mirror/mirror.ts';
import type { SourceView } from '../../sources/view.ts';
import type { Session } from '../../store/session.ts';
import { compare, expectedRows } from './compare.ts';
import type { Comparison } from './comparison.ts';
import { differingKeys, sameKeySql } from './differences.ts';
import { keepRows, type Read } from './fetched.ts';
import { chooseHashFunction } from './hash-function.ts';
import { asTexts, metered, type Side, type Tables, type Traffic } from './side.ts';
import { spellings } from './spellings/index.ts';
import type { HashFunction } from './spellings/spelling.ts';

export interface SourceComparisonOptions {
  /** In a transaction that sees the mirror at exactly the view's position. */
  readonly session: Session;
  readonly view: SourceView;
  readonly mirror: Mirror;
  /** A FROM item of the mirror's live rows, with the columns c0, c1... */
  readonly rows: string;
  readonly signal?: AbortSignal;
}

/** The source is what is expected, and the mirror is what is actual. */
export interface TableComparison extends Comparison {
  /**
   * A temp table, which the session's next comparison replaces. It has a row for each key that differs, with the
   * mirror's columns and `w`: 1 for the source's row, and 0 if the key must go. It is absent if nothing differs, if the
   * table has no key, or if it should be copied again, because so much differs or a value does not fit its type.
   */
  readonly mend: string | undefined;
}

const mostKeysMended = 100_000;

/** A view is asked once, however many tables it serves. */
const hashFunctions = new WeakMap<SourceView, HashFunction>();

async function sourceSide({ session, view, mirror }: SourceComparisonOptions, traffic: Traffic): Promise<Side> {
  const { from, columns, query, queryBeside } = await view.native(mirror.source);
  return {
    spelling: spellings[view.dialect],
    from,
    columns: mirror.source.columns.map(({ type }, index) => {
      const native = columns[index];
      return native && { sql: native.sql, type, native: native.type, charset: native.charset };
    }),
    query: metered(query, traffic),
    queryBeside: queryBeside && metered(queryBeside, traffic),
    async fetch(table, where): Promise<string> {
      const read: Read = (into, room) => view.copy(mirror.source, { table: () => into, room }, where);
      traffic.bytes += where?.length ?? 0;
      await keepRows(session, table, { read, mirror, traffic });
      return table;
    },
  };
}

function mirrorSide({ session, mirror, rows }: SourceComparisonOptions): Side {
  return {
    spelling: spellings.duckdb,
    from: rows,
    columns: mirror.source.columns.map(({ type }, index) => ({ sql: `c${index}`, type })),
    query: async (sql) => asTexts(await session.rows(sql)),
    fetch: async (_, where) => `(select *, null::varchar[] as misfits from ${rows} where ${where ?? 'true'})`,
  };
}

function maskNote({ sides: [source], columns, key }: Tables): string | undefined {
  const masked = [...columns.entries()].filter(([index]) => !source.columns[index]);
  if (masked.some(([index]) => key.includes(index))) return 'its key is masked, so every row was fetched and compared';
  const names = masked.map(([, { name }]) => name);
  return names.length > 0 ? `the checksums leave out masked columns: ${names.join(', ')}` : undefined;
}

async function misfitNote(session: Session, { columns }: Tables): Promise<string | undefined> {
  const [[index, text] = []] = await session.rows(
    `select place, left(misfits[place + 1], 80) from ${expectedRows}, range(${columns.length}) places(place)
     where misfits[place + 1] is not null limit 1`,
  );
  const column = text === undefined ? undefined : columns[Number(index)];
  return column && `the source has ${text} in ${column.name}, which does not fit ${column.type}`;
}

async function keepMend(session: Session, { columns, key }: Tables): Promise<string> {
  const values = columns.map(
    (_, index) => `if(e.w is null, ${key.includes(index) ? 'k' : 'e'}.c${index}, e.c${index}) as c${index}`,
  );
  await session.keep(
    '_freshet_mend',
    `select ${values.join(', ')}, coalesce(e.w, 0) as w
     from ${differingKeys} k left join (select *, 1 as w from ${expectedRows}) e on ${sameKeySql(key, 'k', 'e')}`,
  );
  return '_freshet_mend';
}

/** Compares a mirror with its source's table. */
export async function compareWithSource(options: SourceComparisonOptions): Promise<TableComparison> {
  const { session, view, mirror, signal } = options;
  const { columns, key } = mirror.source;
  const traffic = { bytes: 0 };
  const sides = [await sourceSide(options, traffic), mirrorSide(options)] as const;
  const hashFunction = hashFunctions.get(view) ?? (await chooseHashFunction(sides));
  hashFunctions.set(view, hashFunction);
  const tables: Tables = {
    sides,
    hashFunction,
    rows: Number(await session.value(`select count(*) from ${options.rows}`)),
    columns,
    key: key.map((keyName) => columns.findIndex(({ name }) => name === keyName)),
  };
  const found = await compare(session, tables, signal);
  const wrong = found.missing + found.extra + found.changed;
  const misfit = wrong > 0 ? await misfitNote(session, tables) : undefined;
  const canMend = key.length > 0 && wrong > 0 && wrong <= mostKeysMended && !misfit;
  const note = [misfit, maskNote(tables)].filter(Boolean).join('; ');
  return {
    ...found,
    bytes: traffic.bytes,
    ...(note && { note }),
    mend: canMend ? await keepMend(session, tables) : undefined,
  };
}
