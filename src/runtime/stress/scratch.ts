import {
  constants,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statfsSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { Project } from '../../project/project.ts';
import { copyDatabase } from '../../store/copies.ts';
import { readIdentity, stateDir } from '../../store/identity.ts';
import { databaseIn } from '../../store/store.ts';
import { digestOf } from '../../support/digest.ts';
import { FreshetError } from '../../support/errors.ts';
import { downloadLatest } from '../copies/backup.ts';
import { detachment } from '../copies/standing.ts';
import { withStore } from '../open-store.ts';

/** A process id means nothing on another machine, which may share the folder. */
const prefix = `freshet-stress-${digestOf(hostname()).slice(0, 6)}-`;

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** What a rehearsal that was killed has left holds the warehouse's rows. */
function removeAbandoned(parent: string): void {
  for (const name of readdirSync(parent).filter((name) => name.startsWith(prefix))) {
    const path = join(parent, name);
    const isOwn = statSync(path, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0);
    if (isOwn && isGone(Number.parseInt(name.slice(prefix.length), 10))) rmSync(path, { recursive: true, force: true });
  }
}

function bytesIn(dir: string): number {
  try {
    const names = readdirSync(dir, { recursive: true, encoding: 'utf8' });
    return names.reduce((sum, name) => sum + (statSync(join(dir, name), { throwIfNoEntry: false })?.size ?? 0), 0);
  } catch {
    // DuckDB's folder of spilled files comes and goes.
    return statSync(databaseIn(dir).path, { throwIfNoEntry: false })?.size ?? 0;
  }
}

/** A private folder with everything that a rehearsal writes. */
export class Scratch {
  readonly #dir: string;
  readonly #project: Project;
  /** A running warehouse writes this, and a service sees a temporary folder of its own. So by default it is beside the store. */
  readonly #backupDir: string;
  /** Stands in for the project's folder: it links to all that is there but the store. */
  readonly projectDir: string;

  constructor(project: Project, given?: string) {
    const [parent, storeDir] = [given ?? tmpdir(), stateDir(project.dir)];
    if (!statSync(parent, { throwIfNoEntry: false })?.isDirectory())
      throw new FreshetError('There is no such folder for the scratch copy.', { place: parent, hint: 'Create it.' });
    for (const dir of [parent, storeDir].filter(existsSync)) removeAbandoned(dir);
    const names = readdirSync(project.dir).filter((name) => name !== '.freshet');
    this.#project = project;
    this.#dir = mkdtempSync(join(resolve(parent), `${prefix}${process.pid}-`));
    this.#backupDir = given === undefined ? join(storeDir, basename(this.#dir)) : this.path('backup');
    this.projectDir = this.path('project');
    mkdirSync(this.projectDir);
    for (const name of names) symlinkSync(join(project.dir, name), join(this.projectDir, name));
  }

  path(name: string): string {
    return join(this.#dir, name);
  }

  /** Writes the backup at `url`, or else the project's store as of now, to `file`. */
  async fetch(file: string, url: string | undefined, backup: (url: string) => Promise<unknown>): Promise<void> {
    const project = this.#project;
    const from = url ?? project.state?.url;
    if (from !== undefined) return void (await downloadLatest(project, from, file));
    const identity = readIdentity(project.dir);
    if (!identity) throw new FreshetError('Nothing is stored yet.', { hint: 'Run `freshet run --once` first.' });
    // A copy on a spare machine is the best place to rehearse, and takes no backups.
    if (detachment(identity, stateDir(project.dir), project))
      return withStore(project, (store) => store.withSession((it) => copyDatabase(it, file, async () => {})));
    await backup(this.#backupDir);
    await downloadLatest(project, this.#backupDir, file);
    await rm(this.#backupDir, { recursive: true });
  }

  /** Makes a copy of `file` the scratch store, in place of any that was. */
  async install(file: string): Promise<void> {
    const dir = stateDir(this.projectDir);
    const { path } = databaseIn(dir);
    mkdirSync(dir, { recursive: true });
    await rm(`${path}.wal`, { force: true });
    await copyFile(file, path, constants.COPYFILE_FICLONE);
  }

  get storeBytes(): number {
    return bytesIn(join(this.projectDir, '.freshet'));
  }

  get freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.#dir);
    return bavail * bsize;
  }

  get isOnProjectDisk(): boolean {
    return statSync(this.#dir).dev === statSync(this.#project.dir).dev;
  }

  readonly remove = (): void => {
    for (const dir of [this.#backupDir, this.#dir]) rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  };
}
