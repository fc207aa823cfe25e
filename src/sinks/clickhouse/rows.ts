// Moves versioned rows to a table, and back.

import { mkdtemp, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { quotePath, quoteText } from '../../sql/quote.ts';
import { parquetGroupOption } from '../../store/thrift.ts';
import type { Encoding } from '../encoding.ts';
import type { Snapshot } from '../sink.ts';
import { type Arrangement, deletedColumn, versionColumn } from './arrangement.ts';
import type { Client, Request } from './client.ts';
import { quoteText as clickhouseText, quoteName } from './quote.ts';
import type { ClickhouseConversion } from './types.ts';

export interface Carriage {
  readonly client: Client;
  readonly encoding: Encoding<ClickhouseConversion>;
  readonly arrangement: Arrangement;
}

/** The server holds each in memory. */
const fileSize = '128MB';

/**
 * A FROM item of slots and `deleted`: these rows, and a tombstone for each of `gone` that none of them replaces. That is
 * so when a row is deleted, and also when it moves to another partition or place in the order. A tombstone is
 * kept for good, so it has no more of the row than it takes to find it.
 */
export function versionsSql({ encoding, arrangement }: Carriage, rows: string, gone?: string): string {
  const live = `select *, false as deleted from ${encoding.rowsSql(rows)}`;
  if (!gone) return `(${live})`;
  const isReplaced = arrangement.locating.map(({ slot, stored }) => {
    // To SQL, -0.0 is 0.0.
    const cast = stored.startsWith('Float') ? '::varchar' : '';
    return `g.${slot}${cast} is not distinct from r.${slot}${cast}`;
  });
  const kept = encoding.columns.map((column) => (arrangement.locating.includes(column) ? `g.${column.slot}` : 'null'));
  return `(with live as materialized (${live}) from live union all
    select ${kept.join(', ')}, true from ${encoding.rowsSql(gone)} g anti join live r on ${isReplaced.join(' and ')})`;
}

/** Returns the paths of the Parquet files. */
export async function stage({ encoding }: Carriage, { session, dir }: Snapshot, versions: string): Promise<string[]> {
  const folder = await mkdtemp(join(dir, 'rows-'));
  const copy = `copy (from ${versions}) to ${quoteText(folder)}
    (format parquet, compression lz4, file_size_bytes '${fileSize}', write_bloom_filter false, ${parquetGroupOption()})`;
  const rows = await encoding.explaining(session.run(copy));
  return rows > 0 ? (await readdir(folder)).map((name) => join(folder, name)) : [];
}

/** Tombstones get the version before `version`, so a row that moved outranks its own when FINAL spans partitions. */
export async function insert(
  { client, encoding, arrangement }: Carriage,
  target: string,
  files: readonly string[],
  version: bigint,
  request: Request,
): Promise<void> {
  const { columns } = encoding;
  const fields = columns.map((it) => `${it.slot} ${arrangement.typeOf(it, it.travelsAsText ? 'String' : it.stored)}`);
  const sql = `INSERT INTO ${target} (${columns.map(({ name }) => quoteName(name)).join(', ')}, ${versionColumn}, ${deletedColumn})
    SELECT ${columns.map(({ slot }) => slot).join(', ')}, toUInt64(if(deleted, toUInt64(${version - 1n}), toUInt64(${version}))), deleted
    FROM input(${clickhouseText(`${fields.join(', ')}, deleted Bool`)}) FORMAT Parquet`;
  for (const file of files) await client.run(sql, request, file);
}

/** A FROM item, in the table's columns and types, of `SELECT ... FROM rest`. */
export async function fetchRows(
  { client, encoding }: Carriage,
  dir: string,
  rest: string,
  request: Request,
): Promise<string> {
  const path = join(await mkdtemp(join(dir, 'held-')), 'rows.parquet');
  const list = encoding.columns.map(
    ({ name, slot, select }) => `${select?.(quoteName(name)) ?? quoteName(name)} AS _freshet_${slot}`,
  );
  await client.download(`SELECT ${list.join(', ')} FROM ${rest}`, path, request);
  return encoding.decodedSql(`read_parquet(${quotePath(path)}, hive_partitioning = false)`);
}
