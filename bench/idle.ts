import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { report } from './figures.ts';
import { runOnce, whileRunning, withWarehouse } from './measure.ts';
import { withEmptyServer } from './postgres-bulk.ts';
import { manyTables } from './wide-cases.ts';

/** The first is long enough for the checkpoint that follows a change. */
const [settlingMs, timedMs] = [10_000, 60_000];

/** The share of a core that a run takes while nothing changes, following 50 tables of PostgreSQL and then 500. */
export async function benchIdle(): Promise<void> {
  for (const shape of [manyTables(1), manyTables(10)]) {
    await withEmptyServer(async ({ dir, client }) => {
      await client.query(`${shape.schema}; analyze`);
      for (const [name, sql] of Object.entries(shape.models)) writeFileSync(join(dir, 'models', `${name}.sql`), sql);
      await runOnce(dir);
      await withWarehouse(dir, (warehouse) =>
        whileRunning(warehouse, async (visible) => {
          await client.query(shape.change);
          await visible(1);
          await sleep(settlingMs);
          const before = process.cpuUsage();
          await sleep(timedMs);
          const { user, system } = process.cpuUsage(before);
          report(`idle ${shape.size}`, { percent_of_core: (user + system) / 10 / timedMs });
        }),
      );
    });
  }
}
