import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { FreshetError } from '../../support/errors.ts';
import { EXIT, type ExitStatus, type ProjectOptions } from '../command.ts';
import { log } from '../output/log.ts';
import { shellWord } from '../output/words.ts';
import { postgresStarter, sampleStarter } from '../starters.ts';

export async function init(
  argument: string | undefined,
  { project, from }: ProjectOptions & { readonly from?: string },
): Promise<ExitStatus> {
  const dir = resolve(argument ?? project ?? '.');
  const name = projectName(dir);
  const { files, nextSteps } = from === undefined ? sampleStarter(name) : postgresStarter(name, from);
  const taken = Object.keys(files).filter((path) => existsSync(join(dir, path)));
  if (taken.length > 0) {
    throw new FreshetError(`${taken.join(', ')} would be overwritten, so nothing was written`, {
      place: dir,
      hint: 'Name a new folder: freshet init DIR',
    });
  }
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

function projectName(dir: string): string {
  const words = basename(dir)
    .toLowerCase()
    .match(/[a-z][a-z0-9]*/g);
  return words?.join('_').slice(0, 40) ?? 'warehouse';
}

async function create(path: string, content: string): Promise<void> {
  await writeFile(path, content, { flag: 'wx' });
}
