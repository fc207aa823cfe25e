import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { MarketplaceScenario } from '../../../examples/marketplace/scenario.ts';
import { type Addresses, FreshetError, openWarehouse } from '../../index.ts';
import { openInBrowser } from '../browser.ts';
import { EXIT, type ExitStatus, type PrintingOptions } from '../command.ts';
import { requirePostgresUrl } from '../database-url.ts';
import { withFileFeed } from '../demo/file-feed.ts';
import { play } from '../demo/play.ts';
import { withPostgresFeed } from '../demo/postgres-feed.ts';
import type { Feed, Scenario } from '../demo/scenario.ts';
import { Screen, totals } from '../demo/screen.ts';
import { colors } from '../output/colors.ts';
import { log } from '../output/log.ts';
import { printBlocks } from '../output/print.ts';
import { printVerifications } from '../output/verifications.ts';
import { counted, shellWord } from '../output/words.ts';
import { stopSignal } from '../stop-signal.ts';

const UNATTENDED_SECONDS = 5;

interface DemoOptions extends PrintingOptions {
  readonly postgres?: string;
  readonly seconds?: number;
  readonly rate: number;
  readonly open: boolean;
}

export async function demo(options: DemoOptions): Promise<ExitStatus> {
  const { postgres, project } = options;
  if (postgres !== undefined) requirePostgresUrl(postgres, '--postgres');
  // A closed terminal must not leave a replication slot behind either.
  const signal = stopSignal('SIGHUP');
  const scenario: Scenario = new MarketplaceScenario();
  const dir = project === undefined ? await mkdtemp(join(tmpdir(), 'freshet-demo-')) : await emptyFolder(project);
  const use = async (feed: Feed): Promise<ExitStatus> => {
    await scenario.writeProject(dir, feed.schema);
    const settings = { name: feed.projectName, sources: { [scenario.source]: feed.settings } };
    await writeFile(join(dir, 'freshet.yaml'), stringify(settings));
    return show(scenario, feed, dir, options, signal);
  };
  try {
    log.info(`Setting up ${scenario.subject} in ${dir}`);
    return await (postgres === undefined
      ? withFileFeed(scenario, dir, use)
      : withPostgresFeed(scenario, postgres, use));
  } finally {
    if (project === undefined) await rm(dir, { recursive: true, force: true });
  }
}

async function show(
  scenario: Scenario,
  feed: Feed,
  dir: string,
  { format, rate, seconds, open }: DemoOptions,
  signal: AbortSignal,
): Promise<ExitStatus> {
  const live = process.stdout.isTTY === true;
  // In a clone, `freshet` is not on the PATH.
  const command = process.env.npm_package_name === 'freshet-warehouse' ? 'npm run freshet --' : 'freshet';
  const screen = new Screen(
    {
      title: `Freshet is following ${scenario.subject} through ${feed.medium}`,
      boardTitle: scenario.boardTitle,
      footer: [
        'Ctrl-C stops and verifies. Meanwhile, try this in another terminal:',
        `  ${command} query --project ${shellWord(dir)} \\`,
        `    ${shellWord(scenario.sampleQuery)}`,
      ],
    },
    live,
    feed.expectedWarning,
  );
  const onListening = (addresses: Addresses): void => {
    screen.announce(addresses);
    // Without the secret: every user of the machine can read a browser's command line.
    if (live && open && addresses.http) openInBrowser(addresses.http).catch(() => {});
  };
  const warehouse = await openWarehouse(dir, { reporter: screen.reporter });
  try {
    await warehouse.run({ once: true, signal });
    if (signal.aborted) return EXIT.done;
    seconds ??= live ? undefined : UNATTENDED_SECONDS;
    const { meter, boards } = await play({ scenario, feed, warehouse, screen, rate, seconds, signal, onListening });
    const verifications = await warehouse.verify();
    if (format === 'table') await printBlocks(['', ...screen.boardLines(boards), '', `Applied ${totals(meter)}.`, '']);
    await printVerifications(format, verifications);
    if (meter.changes !== scenario.changeCount) {
      throw new FreshetError(
        `The simulation made ${counted(scenario.changeCount, 'change')}, but ${meter.changes} arrived`,
      );
    }
    if (verifications.some(({ result }) => result !== 'match')) throw new FreshetError('Not every model was verified');
    if (format === 'table')
      await printBlocks(['', colors.green('Verified: every model equals its SQL run from scratch.')]);
    return EXIT.done;
  } finally {
    await warehouse.close();
  }
}

async function emptyFolder(path: string): Promise<string> {
  await mkdir(path, { recursive: true });
  if ((await readdir(path)).length === 0) return resolve(path);
  throw new FreshetError('The demo writes a project of its own, and this folder is not empty', {
    place: path,
    hint: 'Name a new folder, or leave --project out for a temporary one.',
  });
}
