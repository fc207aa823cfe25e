// Run in a process of its own, so that its peak memory is Freshet's alone: catch-up-files.ts PROJECT
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { report, seconds, withWarehouse } from './measure.ts';

const [dir = '.'] = process.argv.slice(2);
const [live, waiting] = [join(dir, 'data/changes.jsonl'), join(dir, 'data/waiting')];
renameSync(live, waiting);
writeFileSync(live, '');

await withWarehouse(dir, async (warehouse) => {
  const backfill = await seconds(() => warehouse.run({ once: true }));
  renameSync(waiting, live);
  let changes = 0;
  let ticks = 0;
  const onTick = (tick: { changes: number }): void => {
    changes += tick.changes;
    ticks++;
  };
  const catchUp = await seconds(() => warehouse.run({ once: true, onTick }));
  report('files', {
    backfill_s: backfill,
    changes_per_s: changes / catchUp,
    ticks,
    rss_mb: process.resourceUsage().maxRSS / 1024,
  });
});
