import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { percentile, report, seconds } from './figures.ts';
import { writeManyModels } from './many-models-project.ts';
import { buildCommand, inScratchFolder, whileRunning, withWarehouse } from './measure.ts';

const [starts, warmUpTicks, timedTicks] = [3, 5, 20];

/** Ticks that each add a payment to the first domain, and so reach the same models whatever the project's size. */
function timeTicks(dir: string): Promise<{ models: number; tests: number; tick_ms: number }> {
  return withWarehouse(dir, async (warehouse) => {
    const times = await whileRunning(warehouse, async (visible, ticks) => {
      for (let id = 1; id <= warmUpTicks + timedTicks; id++) {
        const after = { id: -id, order_id: id, method: 'card', cents: 100 };
        const event = { op: 'c', after, source: { schema: 'public', table: 'd0_payments', txId: id } };
        appendFileSync(join(dir, 'data/changes.jsonl'), `${JSON.stringify(event)}\n{"status":"END","id":"${id}"}\n`);
        await visible(id);
      }
      return ticks.slice(warmUpTicks).map(({ durationMs }) => durationMs);
    });
    const { models, tests } = await warehouse.status();
    const failing = tests.filter(({ state, result }) => state !== 'current' || result !== 'pass');
    if (failing.length > 0) throw new Error(`Tests do not pass: ${JSON.stringify(failing)}`);
    return { models: models.length, tests: tests.length, tick_ms: percentile(times, 0.5) };
  });
}

/** `run --once` from process start to exit, and the same tick, in projects of 25 and of 500 models. */
export function benchManyModels(): Promise<void> {
  return inScratchFolder(async (scratch) => {
    const command = buildCommand(scratch);
    for (const domains of [1, 20]) {
      const dir = join(scratch, `project-${domains}`);
      const runOnce = (): Promise<number> =>
        seconds(async () => execFileSync(process.execPath, [command, 'run', '--once'], { cwd: dir, stdio: 'pipe' }));
      writeManyModels(dir, domains);
      const firstBuild = await runOnce();
      const unchanged: number[] = [];
      for (let round = 0; round < starts; round++) unchanged.push(await runOnce());
      appendFileSync(join(dir, 'models/marts/d0/d0_methods.sql'), 'having count(*) > 0\n');
      const edited = await runOnce();
      const startUps = { first_build_s: firstBuild, unchanged_s: percentile(unchanged, 0.5), one_edit_s: edited };
      report('many-models', { ...(await timeTicks(dir)), ...startUps });
    }
  });
}
