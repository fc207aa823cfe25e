import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { render } from './queries.ts';
import { randomTrial, runTrial, type Trial } from './trial.ts';

const cases = new URL('cases/', import.meta.url);

async function faultsOf(trial: Trial) {
  const { faults, invalid } = await runTrial(trial);
  expect(invalid).toBe(0);
  return [...faults].map(([index, fault]) => [trial.queries.slice(index, index + 1).map(render), fault]);
}

test.each([1, 2, 3, 4, 5, 6])('random queries equal their recomputation after every tick (seed %i)', async (seed) => {
  expect(await faultsOf(randomTrial(seed, 25))).toEqual([]);
});

test.each(readdirSync(cases))('%s, which once failed, passes', async (name) => {
  expect(await faultsOf(JSON.parse(readFileSync(new URL(name, cases), 'utf8')))).toEqual([]);
});
