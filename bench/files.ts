import { execFileSync, execSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { copyProject, Marketplace, type MarketplaceOptions, writeWorkload } from '../examples/marketplace/index.ts';
import { inScratchFolder } from './measure.ts';

/** A backfill and then a backlog from files, three times. `peer` is a command that times another engine on the data. */
export function benchFiles(options: MarketplaceOptions, changes: number, peer: string | undefined): Promise<void> {
  return inScratchFolder(async (dir) => {
    await copyProject(dir);
    await writeWorkload(new Marketplace(options), join(dir, 'data'), changes);
    execSync('sync');
    for (let round = 0; round < 3; round++) {
      rmSync(join(dir, '.freshet'), { recursive: true, force: true });
      const script = fileURLToPath(new URL('catch-up-files.ts', import.meta.url));
      execFileSync(process.execPath, [...process.execArgv, script, dir], { stdio: 'inherit' });
    }
    if (peer) execFileSync('sh', ['-c', `${peer} "$0"`, join(dir, 'data')], { stdio: 'inherit' });
  });
}
