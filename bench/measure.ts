import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { openWarehouse, type TickReport, type Warehouse } from '../src/index.ts';
import { loadProject } from '../src/project/load.ts';
import { Store } from '../src/store/store.ts';
import { seconds } from './figures.ts';

export async function inScratchFolder<T>(work: (dir: string) => Promise<T>): Promise<T> {
  const dir = mkdtempSync(join(tmpdir(), 'freshet-bench-'));
  try {
    return await work(dir);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

/** The command as it is installed: starting it from its sources would time their transpiling. */
export function buildCommand(dir: string): string {
  const repository = fileURLToPath(new URL('..', import.meta.url));
  const flags = ['--noCheck', '--declaration', 'false', '--outDir', join(dir, 'dist')];
  execFileSync(join(repository, 'node_modules/.bin/tsc'), flags, { cwd: repository });
  cpSync(join(repository, 'package.json'), join(dir, 'package.json'));
  symlinkSync(join(repository, 'node_modules'), join(dir, 'node_modules'));
  return join(dir, 'dist/src/cli/main.js');
}

/** Opens the project for `work`. No figure counts unless every model verifies afterwards. */
export async function withWarehouse<T>(dir: string, work: (warehouse: Warehouse) => Promise<T>): Promise<T> {
  const warehouse = await openWarehouse(dir);
  try {
    const result = await work(warehouse);
    const wrong = (await warehouse.verify()).filter(({ result }) => result !== 'match');
    if (wrong.length > 0) throw new Error(`Models do not verify: ${JSON.stringify(wrong)}`);
    return result;
  } finally {
    await warehouse.close();
  }
}

/** Keeps the warehouse running during `work`, which can wait until some number of changes is visible. */
export async function whileRunning<T>(
  warehouse: Warehouse,
  work: (visible: (changes: number) => Promise<void>, ticks: readonly (TickReport & { at: number })[]) => Promise<T>,
): Promise<T> {
  const abort = new AbortController();
  const ticks: (TickReport & { at: number })[] = [];
  let applied = 0;
  let onProgress = (): void => {};
  const running = warehouse.run({
    signal: abort.signal,
    onTick: (tick) => {
      ticks.push({ ...tick, at: performance.now() });
      applied += tick.changes;
      onProgress();
    },
  });
  const visible = async (changes: number): Promise<void> => {
    const ended = (): Promise<never> => running.then(() => Promise.reject(new Error('The run has ended')));
    while (applied < changes) await Promise.race([ended(), new Promise<void>((resolve) => (onProgress = resolve))]);
  };
  try {
    return await work(visible, ticks);
  } finally {
    abort.abort();
    await running;
  }
}

/** The seconds that plain DuckDB takes to rebuild each model from the stored tables: the best of some rounds. */
export async function rebuildSeconds(dir: string, rounds = 3): Promise<Map<string, number>> {
  const project = await loadProject(dir);
  const store = await Store.open(dir);
  const session = await store.connect(project, 'real');
  const times = new Map<string, number>();
  try {
    for (const { name, sql } of project.models) {
      for (let round = 0; round < rounds; round++) {
        const time = await seconds(() => session.run(`create table rebuilt as ${sql}`));
        times.set(name, Math.min(time, times.get(name) ?? time));
        await session.run('drop table rebuilt; checkpoint');
      }
    }
    return times;
  } finally {
    session.close();
    store.close();
  }
}

export interface Rebuild {
  /** Freshet building every model anew, durably, with the hidden columns and the order that it keeps them in. */
  readonly own: number;
  /** Plain DuckDB running CREATE TABLE AS for each. */
  readonly plain: number;
}

/** Catches up, and returns the seconds that took. */
export async function runOnce(dir: string): Promise<number> {
  const warehouse = await openWarehouse(dir);
  return seconds(() => warehouse.run({ once: true })).finally(() => warehouse.close());
}

/** The seconds to rebuild all the models from the mirror, each way the best of some rounds. */
export async function rebuildAll(dir: string, rounds = 3): Promise<Rebuild> {
  const [models, aside] = [join(dir, 'models'), join(dir, 'aside')];
  const own: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const startUp = await runOnce(dir);
    renameSync(models, aside);
    mkdirSync(models);
    await runOnce(dir);
    renameSync(aside, models);
    own.push((await runOnce(dir)) - startUp);
  }
  const plain = [...(await rebuildSeconds(dir, rounds)).values()].reduce((sum, time) => sum + time, 0);
  return { own: Math.min(...own), plain };
}

/** How many times quicker than each kind of rebuild some milliseconds are. */
export function againstRebuild({ own, plain }: Rebuild, milliseconds: number): Record<string, number> {
  return {
    rebuild_s: own,
    ratio: (own * 1000) / milliseconds,
    plain_rebuild_s: plain,
    plain_ratio: (plain * 1000) / milliseconds,
  };
}

/** No figure counts unless the mirror equals the source. */
export function requireExactMirror(dir: string): Promise<void> {
  return withWarehouse(dir, async (warehouse) => {
    const results = await warehouse.verifySources();
    if (results.length === 0 || results.some(({ result }) => result !== 'match'))
      throw new Error(`The mirror differs: ${JSON.stringify(results)}`);
  });
}
