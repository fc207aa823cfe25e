import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { copyProject, type Marketplace, type MarketplaceOptions, toSql } from '../examples/marketplace/index.ts';
import type { Warehouse } from '../src/index.ts';
import { percentile, report, seconds } from './figures.ts';
import { againstRebuild, rebuildAll, runOnce, whileRunning, withWarehouse } from './measure.ts';
import { loadMarketplace, type Setting, withEmptyServer } from './postgres-bulk.ts';

interface Copied extends Setting {
  readonly marketplace: Marketplace;
}

/** A marketplace in a real server, and a warehouse that has copied it. */
export function withCopiedMarketplace(
  options: MarketplaceOptions,
  work: (setting: Copied) => Promise<void>,
): Promise<void> {
  return withEmptyServer(async (setting) => {
    const marketplace = await loadMarketplace(options, setting.client);
    const settings = join(setting.dir, 'freshet.yaml');
    const own = readFileSync(settings);
    await copyProject(setting.dir);
    writeFileSync(settings, own);
    await runOnce(setting.dir);
    await work({ ...setting, marketplace });
  });
}

/** A backlog through a slot, against pg_recvlogical draining a twin of that slot to nowhere. */
export function benchSlot(options: MarketplaceOptions, changes: number): Promise<void> {
  return withCopiedMarketplace(options, async ({ dir, server, client, marketplace }) => {
    const value = async (sql: string): Promise<string> =>
      (await client.query({ text: sql, rowMode: 'array' })).rows[0]?.[0];
    await client.query("select pg_create_logical_replication_slot('bare', 'pgoutput'); set synchronous_commit = off");
    while (marketplace.changeCount < changes)
      await client.query([...marketplace.transactions(2000)].map(toSql).join(''));
    await client.query('vacuum analyze');
    await client.query('checkpoint');
    const [end, publication] = [
      await value('select pg_current_wal_lsn()'),
      await value('select pubname from pg_publication'),
    ];
    const flags = [
      '-d',
      server.url,
      '-S',
      'bare',
      '--start',
      '-E',
      end,
      '-f',
      devNull,
      '-F',
      '0',
      '-o',
      'proto_version=1',
      '-o',
      `publication_names=${publication}`,
    ];
    const bare = await seconds(() => promisify(execFile)(join(server.binDir, 'pg_recvlogical'), flags));
    const own = await withWarehouse(dir, (warehouse) => seconds(() => warehouse.run({ once: true })));
    const { changeCount } = marketplace;
    report('slot', {
      changes_per_s: changeCount / own,
      bare_changes_per_s: changeCount / bare,
      share_of_bare: bare / own,
    });
  });
}

/**
 * Writes at a steady rate while `goesOn`. Gives the milliseconds from just before each transaction is sent until the
 * tick that holds it is visible.
 */
export function underLoad(
  { client, marketplace }: Copied,
  warehouse: Warehouse,
  changesPerSecond: number,
  goesOn: (seconds: number) => boolean,
): Promise<{ lags: { at: number; ms: number }[]; rate: number }> {
  return whileRunning(warehouse, async (visible, ticks) => {
    await client.query([...marketplace.transactions(1)].map(toSql).join(''));
    await visible(marketplace.changeCount);
    const started = performance.now();
    const elapsed = (): number => (performance.now() - started) / 1000;
    const sent: { at: number; through: number }[] = [];
    while (goesOn(elapsed())) {
      const owed = elapsed() * changesPerSecond - marketplace.changeCount;
      const due = owed > 0 ? [...marketplace.transactions(owed)] : [];
      sent.push(...due.map(({ offset, changes }) => ({ at: performance.now(), through: offset + changes.length })));
      await (due.length > 0 ? client.query(due.map(toSql).join('')) : sleep(1));
    }
    const rate = marketplace.changeCount / elapsed();
    await visible(marketplace.changeCount);
    let [next, applied] = [0, 0];
    const lags = sent.map(({ at, through }) => {
      while (applied < through) applied += ticks[next++]?.changes ?? Number.POSITIVE_INFINITY;
      return { at, ms: (ticks[next - 1]?.at ?? Number.NaN) - at };
    });
    return { lags, rate };
  });
}

/** A run that has just started has to read its tables from disk, and plan its statements. That is reported apart. */
const warmUpSeconds = 10;

export function benchLatency(options: MarketplaceOptions, changesPerSecond: number, duration: number): Promise<void> {
  return withCopiedMarketplace(options, async (setting) => {
    const { dir } = setting;
    const { rate, ...load } = await withWarehouse(dir, (warehouse) =>
      underLoad(setting, warehouse, changesPerSecond, (elapsed) => elapsed < warmUpSeconds + duration),
    );
    const warmAt = (load.lags[0]?.at ?? 0) + 1000 * warmUpSeconds;
    const lags = load.lags.flatMap(({ at, ms }) => (at < warmAt ? [] : ms));
    const first = load.lags.flatMap(({ at, ms }) => (at < warmAt ? ms : []));
    const rebuild = await rebuildAll(dir, options.orders > 1_000_000 ? 1 : 3);
    const p99 = percentile(lags, 0.99);
    report('latency', {
      orders: options.orders,
      changes_per_s: rate,
      p50_ms: percentile(lags, 0.5),
      p99_ms: p99,
      max_ms: percentile(lags, 1),
      warm_up_max_ms: percentile(first, 1),
      ...againstRebuild(rebuild, p99),
    });
  });
}
