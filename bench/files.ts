import { execFileSync, execSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { copyProject, Marketplace, type MarketplaceOptions, writeWorkload } from '../examples/marketplace/index.ts';
import { percentile, report } from './figures.ts';
import { timeFlink, writeEvents } from './flink-job.ts';
import { buildCommand, inScratchFolder, withWarehouse } from './measure.ts';

/** The lines that three runs of the built library print. No figure counts unless the last run's models verify. */
async function timeFreshet(scratch: string, options: MarketplaceOptions, changes: number): Promise<string[]> {
  const dir = join(scratch, 'project');
  const library = join(dirname(buildCommand(scratch)), '../index.js');
  await copyProject(dir);
  await writeWorkload(new Marketplace(options), join(dir, 'data'), changes);
  const script = fileURLToPath(new URL('catch-up-files.ts', import.meta.url));
  const lines = [1, 2, 3].map(() => {
    rmSync(join(dir, '.freshet'), { recursive: true, force: true });
    execSync('sync');
    const line = execFileSync(process.execPath, [...process.execArgv, script, dir, library], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    process.stdout.write(line);
    return String(line);
  });
  return withWarehouse(dir, async () => lines);
}

/** A backfill and then a backlog from files: Freshet, and then Flink's hand-tuned job. `only` may name freshet alone. */
export async function benchFiles(
  options: MarketplaceOptions,
  changes: number,
  only?: readonly string[],
): Promise<void> {
  const lines = await inScratchFolder((dir) => timeFreshet(dir, options, changes));
  if (only && !only.includes('flink')) return;
  const flink = await inScratchFolder(async (dir) => timeFlink('by-hand', await writeEvents(dir, options, changes)));
  report('files flink', flink);
  const median = (figure: string): number =>
    percentile(
      lines.map((line) => Number(new RegExp(` ${figure}=(\\S+)`).exec(line)?.[1])),
      0.5,
    );
  report('files freshet/flink', {
    backfill: flink.backfill_s / median('backfill_s'),
    changes: median('changes_per_s') / flink.changes_per_s,
  });
}
