import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { report } from './figures.ts';
import { runOnce, whileRunning, withWarehouse } from './measure.ts';
import { withEmptyServer } from './postgres-bulk.ts';
import { manyTables } from './wide-cases.ts';

/** After the last change come a checkpoint, the freeing of plans, and V8's shrinking of its heap. Each happens once. */
const [settlingMs, settledMs] = [100_000, 60_000];

async function percentOfCore(ms: number): Promise<number> {
  const before = process.cpuUsage();
  await sleep(ms);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 10 / ms;
}

/** What a run that follows 500 tables of PostgreSQL takes while nothing changes. */
export function benchIdle(): Promise<void> {
  const shape = manyTables(10);
  return withEmptyServer(async ({ dir, client }) => {
    await client.query(`${shape.schema}; analyze`);
    for (const [name, sql] of Object.entries(shape.models)) writeFileSync(join(dir, 'models', `${name}.sql`), sql);
    await runOnce(dir);
    await withWarehouse(dir, (warehouse) =>
      whileRunning(warehouse, async (visible) => {
        await client.query(shape.change);
        await visible(1);
        const settling = await percentOfCore(settlingMs);
        report('idle', { settling_percent: settling, settled_percent: await percentOfCore(settledMs) });
      }),
    );
  });
}
