// Run in a process of its own, so that its peak memory is Freshet's alone: catch-up-files.ts PROJECT LIBRARY
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Library from '../src/index.ts';
import { report, seconds } from './figures.ts';

const [dir = '.', library = ''] = process.argv.slice(2);
const { openWarehouse }: typeof Library = await import(pathToFileURL(library).href);
const [live, waiting] = [join(dir, 'data/changes.jsonl'), join(dir, 'data/waiting')];
renameSync(live, waiting);
writeFileSync(live, '');

const warehouse = await openWarehouse(dir);
const backfill = await seconds(() => warehouse.run({ once: true }));
renameSync(waiting, live);
let [changes, ticks] = [0, 0];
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
await warehouse.close();
