import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import {
  MARKETPLACE_DIR,
  Marketplace,
  TABLES,
  toDebezium,
  toSql,
  writeStartingRows,
} from '../../examples/marketplace/index.ts';
import { scratchDir } from '../cli/scratch.ts';

// Published figures were measured on these bytes, so a change to them needs new measurements.
test.each([
  ['--orders 6000 --changes 12000', '210c7340f1850fad153f496be671abf6c9aa87b862bce2a5159503677d4e0623'],
  [
    '--orders 25000 --changes 3000 --spread uniform --seed 7',
    '7c62a2dbc286eb81908586b830b88d59b9f09e47cadeb1521ddcf4033120a894',
  ],
])('the generator writes the reference workload for %s', (args, digest) => {
  const dir = scratchDir();
  execFileSync(process.execPath, ['--import', 'tsx', join(MARKETPLACE_DIR, 'generate.ts'), dir, ...args.split(' ')]);
  const hash = createHash('sha256');
  for (const file of [...TABLES.map((table) => `base/${table}.csv`), 'changes.jsonl', 'changes.sql'].sort()) {
    hash.update(readFileSync(join(dir, file)));
  }
  expect(hash.digest('hex')).toBe(digest);
});

test('the events and the SQL describe the same changes to the starting rows', async () => {
  const dir = scratchDir();
  const marketplace = new Marketplace({ orders: 200 });
  await writeStartingRows(marketplace, dir);
  const instance = await DuckDBInstance.create();
  const database = await instance.connect();
  await database.run(readFileSync(join(MARKETPLACE_DIR, 'schema.sql'), 'utf8'));
  for (const table of TABLES) await database.run(`copy ${table} from '${dir}/${table}.csv' (header)`);
  const orders = new Map(Array.from(marketplace.startingRows('orders'), (row) => [row.id, row]));

  for (const transaction of marketplace.transactions(600)) {
    await database.run(toSql(transaction));
    for (const line of toDebezium(transaction, 1234).trimEnd().split('\n')) {
      const { before, after, source, ts_ms } = JSON.parse(line);
      expect([source.txId, ts_ms]).toEqual([transaction.id, 1234]);
      if (source.table !== 'orders') continue;
      expect(orders.get((before ?? after).id) ?? null).toEqual(before);
      if (after) orders.set(after.id, after);
      else orders.delete(before.id);
    }
  }

  const stored = await database.runAndReadAll('select id::integer, status from orders order by id');
  expect(stored.getRows()).toEqual(Array.from(orders.values(), ({ id, status }) => [id, status]));
  expect(orders.size).toBeGreaterThan(200);
  database.closeSync();
  instance.closeSync();
});
