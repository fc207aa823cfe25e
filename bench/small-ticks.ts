import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  copyProject,
  Marketplace,
  type MarketplaceOptions,
  toDebezium,
  writeStartingRows,
} from '../examples/marketplace/index.ts';
import { mean, percentile, report } from './figures.ts';
import { againstRebuild, inScratchFolder, rebuildAll, runOnce, whileRunning, withWarehouse } from './measure.ts';

const warmUpTicks = 20;
const timedTicks = 300;

/** Ticks of at least 10 changes, one after another, against a rebuild of the models. */
export function benchSmallTicks(options: MarketplaceOptions): Promise<void> {
  return inScratchFolder(async (dir) => {
    const marketplace = new Marketplace(options);
    const events = join(dir, 'data/changes.jsonl');
    await copyProject(dir);
    await writeStartingRows(marketplace, join(dir, 'data/base'));
    writeFileSync(events, '');
    await runOnce(dir);
    const times = await withWarehouse(dir, (warehouse) =>
      whileRunning(warehouse, async (visible, ticks) => {
        for (let tick = 0; tick < warmUpTicks + timedTicks; tick++) {
          const lines = [...marketplace.transactions(10)].map((transaction) => toDebezium(transaction));
          appendFileSync(events, `${lines.join('')}{"status":"END","id":"${marketplace.transactionCount}"}\n`);
          await visible(marketplace.changeCount);
        }
        return ticks.slice(warmUpTicks).map(({ durationMs }) => durationMs);
      }),
    );
    const rebuild = await rebuildAll(dir, options.orders > 1_000_000 ? 1 : 3);
    const median = percentile(times, 0.5);
    report('ticks', {
      orders: options.orders,
      median_ms: median,
      mean_ms: mean(times),
      p99_ms: percentile(times, 0.99),
      ...againstRebuild(rebuild, median),
    });
  });
}
