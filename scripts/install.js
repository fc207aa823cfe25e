// Installs the dependencies unless they are there, so that `npm test` and `npm run demo` work in a fresh clone.
// This is JavaScript because it runs before anything can compile TypeScript.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const read = (path) => JSON.parse(readFileSync(path, 'utf8'));
const { packages } = read('package-lock.json');
const { dependencies, devDependencies } = packages[''];

const isInstalled = (name) => {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(manifest) && read(manifest).version === packages[`node_modules/${name}`].version;
};

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  const install = 'npm install --no-save --include=dev --ignore-scripts --no-audit --no-fund';
  process.exitCode = spawnSync(install, { shell: true, stdio: ['ignore', 2, 2] }).status ?? 1;
}
