import { existsSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { remoteService, Unreachable } from '../../src/server/client.ts';
import type { Service } from '../../src/server/protocol.ts';
import { serve } from '../../src/server/serve.ts';
import { FreshetError } from '../../src/support/errors.ts';
import { scratchDir } from '../cli/scratch.ts';

async function served(service: Partial<Service>, dir = scratchDir()) {
  const serving = await serve(dir, service as Service);
  onTestFinished(() => serving.stop());
  return { dir, serving, remote: remoteService(dir) };
}

const echo: Service['query'] = async (sql, parameters = []) => ({
  columns: [],
  rows: [{ sql, parameters }],
  notices: [],
});

test('values cross the socket unchanged', async () => {
  const { remote } = await served({ query: echo });
  const parameters = [-0, Number.NaN, 2 ** 53, '\0\ud800é', null, true];
  expect((await remote.query('select', parameters)).rows).toEqual([{ sql: 'select', parameters }]);
});

test('an error keeps its kind, place and hint', async () => {
  const { remote } = await served({
    explain: () => Promise.reject(new FreshetError('No such model', { place: 'models/a.sql:3', hint: 'Try b.' })),
    status: () => Promise.reject(new TypeError('a fault')),
  });
  const refusal = await remote.explain('a').catch((error) => error);
  expect(refusal).toBeInstanceOf(FreshetError);
  expect(refusal).toMatchObject({ message: 'No such model', place: 'models/a.sql:3', hint: 'Try b.' });
  const fault = await remote.status().catch((error) => error);
  expect(fault).not.toBeInstanceOf(FreshetError);
  expect(fault.message).toBe('a fault');
});

test("the socket's folder is closed to other users, even if it was open, and the socket goes at a stop", async () => {
  const dir = scratchDir();
  const folder = join(dir, '.freshet', 'private');
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  const { serving, remote } = await served({ query: echo }, dir);
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  expect(statSync(join(folder, 'socket')).isSocket()).toBe(true);
  await serving.stop();
  expect(existsSync(join(folder, 'socket'))).toBe(false);
  await expect(remote.query('select')).rejects.toBeInstanceOf(Unreachable);
});

test('deep projects that differ only past the limit on socket paths each get their own', async () => {
  const parent = join(scratchDir(), 'é'.repeat(100));
  const one = await served({ holder: async () => ({ pid: 1, running: true }) }, join(parent, 'one'));
  const two = await served({ holder: async () => ({ pid: 2, running: true }) }, join(parent, 'two'));
  expect([(await one.remote.holder()).pid, (await two.remote.holder()).pid]).toEqual([1, 2]);
});

test('a stop cuts off a call that does not end', async () => {
  let arrived = () => {};
  const arrival = new Promise<void>((resolve) => {
    arrived = resolve;
  });
  const { remote, serving } = await served({ status: () => new Promise(() => arrived()) });
  const call = remote.status().catch((error) => error);
  await arrival;
  await serving.stop();
  expect(await call).toBeInstanceOf(Unreachable);
});

test('an oversized query is refused, and the next is answered', async () => {
  const { remote } = await served({ query: echo });
  await expect(remote.query('x'.repeat(17 * 2 ** 20))).rejects.toThrow('larger than 16 MiB');
  expect((await remote.query('select')).rows).toHaveLength(1);
});
