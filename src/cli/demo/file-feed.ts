import { appendFile, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Feed, Scenario } from './scenario.ts';

const CHANGES_PER_FILE = 50_000;
/** Without it, the last transaction of a write would wait for the next write to show that it is whole. */
const END = '{"status":"END"}\n';

/** Plays the scenario into change files, and deletes those that are applied, so that it can go on for hours. */
export async function withFileFeed<T>(scenario: Scenario, dir: string, use: (feed: Feed) => Promise<T>): Promise<T> {
  const settings = { type: 'changes', path: 'data/changes', schema: 'schema.sql', snapshot: 'data/base' };
  const file = (number: number): string => join(dir, settings.path, `${String(number).padStart(8, '0')}.jsonl`);
  const fileOf = (change: number): number => Math.floor(change / CHANGES_PER_FILE);
  await scenario.writeStartingRows(join(dir, settings.snapshot));
  await mkdir(join(dir, settings.path));
  let oldest = 0;
  return use({
    medium: 'change files',
    projectName: 'demo',
    schema: scenario.source,
    settings,
    expectedWarning: /files already read are gone/,
    async write(changes, applied) {
      await appendFile(file(fileOf(scenario.changeCount)), scenario.nextEvents(changes).join('') + END);
      // A write can run past its file's share, so the source's position may be a file or two further back.
      while (oldest < fileOf(applied) - 2) await rm(file(oldest++), { force: true });
    },
  });
}
