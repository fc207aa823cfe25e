import { cp } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

// Found through the package's name, because this file is a folder deeper once it is compiled.
const packageDir = dirname(createRequire(import.meta.url).resolve('freshet-warehouse/package.json'));

export const MARKETPLACE_DIR: string = join(packageDir, 'examples', 'marketplace');

/** Copies freshet.yaml, schema.sql and the models. The project runs once `writeWorkload` has filled DIR/data. */
export async function copyProject(dir: string): Promise<void> {
  for (const entry of ['models', 'freshet.yaml', 'schema.sql']) {
    await cp(join(MARKETPLACE_DIR, entry), join(dir, entry), { recursive: true });
  }
}
