import { createHmac } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { checkProject } from '../../src/index.ts';
import { insert } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = 'create table users (id int primary key, email text);';
const settings = `pseudonym_key: \${TEST_PSEUDONYM_KEY}`;
const hmac = (key: string, text: string) => createHmac('sha256', key).update(text).digest('hex');

test.each(['k', 'ключ'.repeat(8), 'long '.repeat(20).trim()])("equals Node's HMAC under the key %j", async (key) => {
  const { warehouse } = await startProject({ schema, settings: `pseudonym_key: ${key}` });
  for (const text of ['x'.repeat(5000), '', 'a@example.com', '\ufeffZoë 😀', 'back\\slash\0']) {
    expect((await warehouse.query('select pseudonym($1) as it', [text])).rows).toEqual([{ it: hmac(key, text) }]);
  }
  const { rows } = await warehouse.query('select pseudonym(42) as number, pseudonym(null) as absent');
  expect(rows).toEqual([{ number: hmac(key, '42'), absent: null }]);
});

test('keeps the key out of the engine and the store, and rebuilds what uses it when it changes', async () => {
  const [key, nextKey] = ['first-secret-key-1f3a', 'second-secret-key-9c2e'];
  vi.stubEnv('TEST_PSEUDONYM_KEY', key);
  const project = await startProject({
    schema,
    settings,
    models: {
      staged: 'select id, pseudonym(email) as who from users',
      ranked: 'select id, pseudonym(email) as who from users order by who limit 1',
      whole: `{{ config(refresh='full') }} select id, pseudonym(email) as who from users`,
    },
  });
  await project.commit(insert('users', { id: 1, email: 'a@example.com' }));
  expect(await project.rows('staged')).toEqual([[1, hmac(key, 'a@example.com')]]);
  expect(await project.unverified()).toEqual([]);
  const explained = await project.warehouse.explain();
  expect(explained.map(({ strategy }) => strategy)).toEqual(['incremental', 'incremental', 'full']);
  const macros = await project.rows('(select macro_definition from duckdb_functions() where not internal)');
  const shown = JSON.stringify([explained, macros, await project.rows('duckdb_variables()'), project.warnings]);
  await project.stop();
  const stored = readdirSync(join(project.dir, '.freshet'), { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => readFileSync(join(project.dir, '.freshet', name)));
  const everything = Buffer.concat([Buffer.from(shown), ...stored]);
  expect(everything.includes('pseudonym(email)')).toBe(true);
  for (const pad of [0, 0x36, 0x5c]) {
    const padded = Buffer.from(Buffer.from(key).map((byte) => byte ^ pad));
    expect([everything.includes(padded), everything.includes(padded.toString('hex'))]).toEqual([false, false]);
  }

  vi.stubEnv('TEST_PSEUDONYM_KEY', nextKey);
  await project.start();
  for (const model of ['staged', 'ranked', 'whole'])
    expect(await project.rows(model)).toEqual([[1, hmac(nextKey, 'a@example.com')]]);

  await project.stop();
  vi.stubEnv('TEST_PSEUDONYM_KEY', undefined);
  await project.open();
  expect(await project.rows('staged')).toHaveLength(1);
  await expect(project.warehouse.query(`select pseudonym('a')`)).rejects.toThrow('needs a key');
});

test('says that a model needs a key', async () => {
  const project = await startProject({ schema, models: { who: 'select pseudonym(email) from users' } });
  expect(await checkProject(project.dir)).toContainEqual(
    expect.objectContaining({ level: 'error', place: 'models/who.sql', hint: expect.stringMatching('pseudonym_key') }),
  );
});
