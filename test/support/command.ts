import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { madeOnce } from './made-once.ts';
import { repository } from './package.ts';

/** Libraries of many small files that most commands load, and the plug-in that must share their zod. */
const inlined = /^(zod|fastify-type-provider-zod|yaml|lossless-json|p-limit|p-retry|picomatch|string-width)$/;
/** The cache of plans is stamped with the code that it finds in these folders, relative to its own. */
const [place, ...stamped] = ['dist/models/compile', 'dist/sql', 'dist/functions'] as const;

/** The command and the library, bundled once, so that a start is cheap and edits do not reach a running suite. */
export async function bundled() {
  const dir = await madeOnce('command', async (dir) => {
    const { dependencies, devDependencies } = JSON.parse(readFileSync(join(repository, 'package.json'), 'utf8'));
    for (const folder of [place, ...stamped]) mkdirSync(join(dir, folder), { recursive: true });
    await build({
      absWorkingDir: repository,
      entryPoints: { main: 'src/cli/main.ts', index: 'src/index.ts', thread: 'src/sources/changes/ahead/thread.ts' },
      outdir: join(dir, place),
      bundle: true,
      splitting: true,
      format: 'esm',
      platform: 'node',
      external: Object.keys({ ...dependencies, ...devDependencies }).filter((name) => !inlined.test(name)),
      banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
      logLevel: 'error',
    });
    cpSync(join(repository, 'package.json'), join(dir, 'package.json'));
    for (const name of ['node_modules', 'examples']) symlinkSync(join(repository, name), join(dir, name));
  });
  return { command: join(dir, place, 'main.js'), library: join(dir, place, 'index.js') };
}
