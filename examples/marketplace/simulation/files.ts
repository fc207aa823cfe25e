import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startingCsv, toDebezium, toSql } from './formats.ts';
import type { Marketplace } from './marketplace.ts';
import { TABLES } from './rows.ts';

const CHANGES_PER_WRITE = 5000;

/** Writes DIR/TABLE.csv for each table. */
export async function writeStartingRows(marketplace: Marketplace, dir: string): Promise<void> {
  await mkdir(dir, { recursive: true });
  for (const table of TABLES) await writeFile(join(dir, `${table}.csv`), startingCsv(marketplace, table));
}

/** Writes DIR/base/TABLE.csv, then the same transactions to both DIR/changes.jsonl and DIR/changes.sql. */
export async function writeWorkload(marketplace: Marketplace, dir: string, changes: number): Promise<void> {
  await writeStartingRows(marketplace, join(dir, 'base'));
  const end = marketplace.changeCount + changes;
  let flag = 'w';
  do {
    const batch = [...marketplace.transactions(Math.min(CHANGES_PER_WRITE, end - marketplace.changeCount))];
    await writeFile(join(dir, 'changes.jsonl'), batch.map((transaction) => toDebezium(transaction)).join(''), { flag });
    await writeFile(join(dir, 'changes.sql'), batch.map(toSql).join(''), { flag });
    flag = 'a';
  } while (marketplace.changeCount < end);
}
