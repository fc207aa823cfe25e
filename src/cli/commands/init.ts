import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { describeProblem, FreshetError, toProblem } from '../../support/errors.ts';
import { EXIT, type ExitStatus, type ProjectOptions } from '../command.ts';
import { requireDatabaseUrl } from '../database-url.ts';
import { log } from '../output/log.ts';
import { shellWord } from '../output/words.ts';
import { databaseStarter, type Starter, sampleStarter } from '../starters.ts';
import { refuseUsage } from '../usage.ts';

export interface InitOptions extends ProjectOptions {
  readonly from?: string;
  readonly tables?: string;
  readonly poll?: boolean;
}

export async function init(argument: string | undefined, options: InitOptions): Promise<ExitStatus> {
  const { project, from, tables, poll } = options;
  if (from === undefined && (tables !== undefined || poll)) refuseUsage('--tables and --poll go with --from');
  const dir = resolve(argument ?? project ?? '.');
  const { files, nextSteps } =
    from === undefined ? sampleStarter(projectName(dir)) : await startFrom(from, dir, options);
  refuseTaken(dir, Object.keys(files));
  await mkdir(join(dir, 'models'), { recursive: true });
  for (const [path, content] of Object.entries(files)) await create(join(dir, path), content);
  if (existsSync(join(dir, '.gitignore')))
    log.info('Add .freshet/ to your .gitignore: it will hold a copy of the data.');
  else await create(join(dir, '.gitignore'), '.freshet/\n');
  const steps = dir === process.cwd() ? nextSteps : [`cd ${shellWord(argument ?? project ?? dir)}`, ...nextSteps];
  log.info(
    `Created ${Object.keys(files).join(', ')} in ${dir}\n\nNext:\n${steps.map((step) => `  ${step}`).join('\n')}`,
  );
  return EXIT.done;
}

/** A database that cannot be reached from here still gets its project, with the tables as they were asked for. */
async function startFrom(url: string, dir: string, { tables, poll: polls = false }: InitOptions): Promise<Starter> {
  const type = requireDatabaseUrl(url, '--from');
  const patterns = tables?.split(',').flatMap((pattern) => pattern.trim() || []);
  if (patterns?.length === 0) refuseUsage('--tables takes names or patterns, such as orders,sales.*');
  refuseTaken(dir, ['freshet.yaml']);
  const name = projectName(dir);
  const [{ discover }, { choose }] = await Promise.all([import('../init/discover.ts'), import('../init/choose.ts')]);
  const discovery = await discover(url, { name, dir }, polls).catch((error: unknown) =>
    log.warn(`The tables could not be listed. ${describeProblem({ ...toProblem(error), place: undefined })}`),
  );
  if (discovery) return databaseStarter(name, url, await choose(discovery, { patterns, polls }));
  const asked = (patterns ?? []).map((pattern) => ({ name: pattern, note: '', isChosen: true }));
  return databaseStarter(name, url, { type: polls ? 'poll' : type, tables: asked });
}

function refuseTaken(dir: string, paths: readonly string[]): void {
  const taken = paths.filter((path) => existsSync(join(dir, path)));
  if (taken.length === 0) return;
  throw new FreshetError(`${taken.join(', ')} would be overwritten, so nothing was written`, {
    place: dir,
    hint: 'Name a new folder: freshet init DIR',
  });
}

function projectName(dir: string): string {
  const words = basename(dir)
    .toLowerCase()
    .match(/[a-z][a-z0-9]*/g);
  return words?.join('_').slice(0, 40) ?? 'warehouse';
}

async function create(path: string, content: string): Promise<void> {
  await writeFile(path, content, { flag: 'wx' });
}
