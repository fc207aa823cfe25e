import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { chooseEnvironment, environmentOf } from '../../project/environment-choice.ts';
import { DBT_FILE, SETTINGS_FILE } from '../../project/find.ts';
import { copyDatabase } from '../../store/copies.ts';
import { stateDir } from '../../store/identity.ts';
import { databaseIn } from '../../store/store.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { openLocalWarehouse } from '../local-warehouse.ts';
import { loadSettings, withStore } from '../open-store.ts';
import { downloadLatest } from './backup.ts';
import { installStore } from './install.ts';
import { maskStore } from './masking.ts';
import type { Cloned, CloneOptions } from './results.ts';

/** Not the whole folder, which may hold the sources' own files, or secrets. */
const definitions = [
  ...[SETTINGS_FILE, DBT_FILE, 'packages.yml', 'dbt_packages'],
  ...['models', 'macros', 'functions', 'jobs', 'tests', 'seeds', 'snapshots'],
];

export interface CloneRequest extends CloneOptions {
  readonly reporter: Reporter;
  /** Backs up the project's store, whoever holds it. */
  readonly backup: (url: string) => Promise<unknown>;
}

async function copyDefinitions(from: string, to: string): Promise<void> {
  if ([SETTINGS_FILE, DBT_FILE].some((name) => existsSync(join(to, name)))) return;
  for (const name of definitions.filter((name) => existsSync(join(from, name))))
    await cp(join(from, name), join(to, name), { recursive: true, dereference: true, force: false });
}

/** Values that are to be masked stay in a temporary folder, and never reach the clone's. */
export async function clone(projectDir: string, into: string, request: CloneRequest): Promise<Cloned> {
  const project = await loadSettings(projectDir);
  const isMasked = request.mask !== false && Object.keys(project.clone?.mask ?? {}).length > 0;
  const target = resolve(into);
  const url = request.from ?? project.state?.url;
  if (url === undefined && existsSync(target) && stateDir(target) === stateDir(project.dir))
    throw new FreshetError('A store cannot be cloned onto itself.', {
      place: target,
      hint: 'Name another folder, or a backup with --from.',
    });
  const staging = await mkdtemp(join(tmpdir(), 'freshet-clone-'));
  let cloned!: Cloned;
  const fill = async (file: string): Promise<number> => {
    if (url === undefined) await request.backup(staging);
    await mkdir(stateDir(staging));
    const copy = await downloadLatest(project, url ?? staging, isMasked ? databaseIn(stateDir(staging)).path : file);
    cloned = { tick: copy.tick, takenAt: copy.takenAt, masked: [] };
    if (!isMasked) return copy.storeFormat;
    return withStore({ ...project, dir: staging }, (store) =>
      store.withSession(async (session) => {
        cloned = { ...cloned, masked: await maskStore(session, project) };
        await copyDatabase(session, file, async () => {});
        return store.identity.format;
      }),
    );
  };
  try {
    await mkdir(target, { recursive: true });
    // With an id of its own, it could not name the original's slots even if it were attached.
    const id = randomBytes(6).toString('hex');
    await installStore({ ...project, dir: target }, request.replace === true, async (file) => ({
      format: await fill(file),
      id,
      detached: 'clone',
    }));
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  await copyDefinitions(project.dir, target);
  if (!isMasked) return cloned;
  chooseEnvironment(target, environmentOf(project.dir));
  const warehouse = await openLocalWarehouse(target, request);
  await warehouse.run({ once: true }).finally(() => warehouse.close());
  return cloned;
}
