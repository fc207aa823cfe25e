import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { keepTrying } from '../../src/runtime/sources/keep-trying.ts';

vi.mock('node:timers/promises', () => ({ setTimeout: vi.fn(async () => {}) }));

async function restsAfter(copyMs: number | undefined, failures: number, isImpatient = false) {
  vi.mocked(sleep).mockClear();
  let left = failures;
  await keepTrying(() => (left-- > 0 ? Promise.reject(new Error('The connection was cut')) : Promise.resolve()), {
    isImpatient,
    signal: new AbortController().signal,
    onFailure() {},
    copyingSince: () => copyMs && Date.now() - copyMs,
  });
  return vi.mocked(sleep).mock.calls.map(([ms = 0]) => Math.round(ms / 1000));
}

test('a long copy that keeps failing leaves its source alone for ever longer, up to four times its own length', async () => {
  expect(await restsAfter(10_000, 4)).toEqual([1, 4, 16, 40]);
});

test('a failure that cost the source little is tried again with no such rest', async () => {
  expect([await restsAfter(undefined, 1), await restsAfter(1000, 1)]).toEqual([[], []]);
});

test('a run that gives up does not rest after its last try', async () => {
  await expect(restsAfter(10_000, 5, true)).rejects.toThrow('The connection was cut');
  expect(sleep).toHaveBeenCalledTimes(4);
});
