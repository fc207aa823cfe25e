import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { MarketplaceOptions } from '../examples/marketplace/index.ts';
import type { Applied, Warehouse } from '../src/index.ts';
import { percentile, report } from './figures.ts';
import { rebuildAll, withWarehouse } from './measure.ts';
import { underLoad, withCopiedMarketplace } from './postgres.ts';

const calmMs = 12_000;

/** Every order's profit changes, and so does every model. */
function editProfit(dir: string): void {
  const path = join(dir, 'models/order_facts.sql');
  writeFileSync(path, readFileSync(path, 'utf8').replace('* m.commission', '* m.commission - 0.01'));
}

/** Reads throughout, and fails if a summary ever disagrees with the facts, as it would in a mix of versions. */
async function readUntil(warehouse: Warehouse, isDone: () => boolean): Promise<number> {
  let reads = 0;
  for (; !isDone(); reads++) {
    const { rows } = await warehouse.query(`select (select sum(gross_profit) from order_facts
        where merchant_id = 1 and status <> 'pending')
      = (select sum(gross_profit) from merchant_totals where merchant_id = 1) as agrees`);
    if (rows[0]?.agrees !== true) throw new Error('A reader saw a mix of versions');
    await sleep(500);
  }
  return reads;
}

/** Applies an edit to the fact model under a steady load, and then rolls it back. */
export function benchReprocess(options: MarketplaceOptions, changesPerSecond: number): Promise<void> {
  return withCopiedMarketplace(options, async (setting) => {
    const { dir } = setting;
    const span = { from: 0, to: 0 };
    const { lags, applied, rolledBack, reads } = await withWarehouse(dir, async (warehouse) => {
      let isDone = false;
      const swapping = (async (): Promise<Record<'applied' | 'rolledBack', Applied>> => {
        await sleep(calmMs);
        editProfit(dir);
        span.from = performance.now();
        const applied = await warehouse.apply();
        span.to = performance.now();
        await sleep(3000);
        return { applied, rolledBack: await warehouse.rollback() };
      })().finally(() => {
        isDone = true;
      });
      const [load, swaps, count] = await Promise.all([
        underLoad(setting, warehouse, changesPerSecond, () => !isDone),
        swapping,
        readUntil(warehouse, () => isDone),
      ]);
      return { ...load, ...swaps, reads: count };
    });
    const p99Between = (from: number, to: number): number =>
      percentile(
        lags.flatMap(({ at, ms }) => (at >= from && at < to ? ms : [])),
        0.99,
      );
    const [calm, meanwhile] = [p99Between(0, span.from), p99Between(span.from, span.to)];
    const { own, plain } = await rebuildAll(dir, 2);
    report('reprocess', {
      orders: options.orders,
      built_s: applied.builtMs / 1000,
      swapped_s: applied.swappedMs / 1000,
      rollback_s: rolledBack.swappedMs / 1000,
      plain_rebuild_s: plain,
      rebuild_s: own,
      built_ratio: applied.builtMs / 1000 / plain,
      swapped_ratio: applied.swappedMs / 1000 / plain,
      calm_p99_ms: calm,
      p99_ms: meanwhile,
      p99_ratio: meanwhile / calm,
      reads,
    });
  });
}
