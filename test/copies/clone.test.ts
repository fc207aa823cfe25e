import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cloneWarehouse, takeOverWarehouse } from '../../src/index.ts';
import { KEY, planted, pseudonym, tracesOf } from '../masking/traces.ts';
import { usePostgres } from '../postgres/database.ts';
import { folderOf } from '../project/folder.ts';
import { insert } from '../support/live-project.ts';
import { postgresIsMissing } from '../support/postgres.ts';
import { startProject } from '../support/use-project.ts';
import { rowsIn, runOnce, using } from './shop.ts';

describe.skipIf(postgresIsMissing())('a clone', () => {
  const { database } = usePostgres();

  test('has no trace of a masked value, and is worked on offline', async () => {
    const secrets = ['first', 'second', 'name', 'old column', 'token'].map(planted);
    const [first, second, name, old, token] = secrets;
    const [source, sink] = [
      await database(`create table users (id int primary key, email text, name text, old text, age int, extra jsonb);
        insert into users values (1, '${first}', '${name}', '${old}', 30);
        create table events (id int primary key, body jsonb); insert into events values (1, '{"kind": "visit"}')`),
      await database(),
    ];
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('SHOP_URL', source.url);
    const options = { users: { history: true }, events: { documents: { body: null } } };
    const dir = folderOf({
      'freshet.yaml': JSON.stringify({
        pseudonym_key: KEY,
        sources: { shop: { type: 'postgres', url: `\${SHOP_URL}`, options } },
        sinks: { reports: { type: 'postgres', url: sink.url, models: ['people'] } },
        clone: { mask: { 'shop.users': { id: 'pseudonym', email: 'pseudonym', name: null } } },
      }),
      'models/people.sql': 'select email, name, age from shop.users',
      'models/kinds.sql': 'select kind from shop.events_body',
      'functions/twice.sql': 'create macro twice(n) as n * 2',
      'models/doubled.sql': "{{ config(materialized='view') }} select twice(age) as age from people",
      'tests/adults.sql': 'select * from people where age < 18',
    });
    await runOnce(dir);
    await using(dir, (warehouse) => warehouse.freeze('people', { as: 'people_then' }));
    await source.run(`update users set email = '${second}'`, 'alter table users drop column old');
    await runOnce(dir);
    writeFileSync(join(dir, '.freshet/private/api.tokens.json'), JSON.stringify({ token }));
    vi.unstubAllEnvs();

    const [laptop, plain] = [join(folderOf({}), 'laptop'), folderOf({})];
    expect((await cloneWarehouse(dir, laptop)).masked).toEqual([
      'shop.users.id',
      'shop.users.email',
      'shop.users.name',
    ]);
    await cloneWarehouse(dir, plain, { mask: false });
    expect(tracesOf(plain, secrets)).toEqual([first, second, name, old]);
    expect(tracesOf(laptop, secrets)).toEqual([]);
    expect(await rowsIn(laptop, 'from people')).toEqual([[pseudonym(`${second}`), null, 30]]);
    for (const copy of [laptop, plain]) expect(await rowsIn(copy, 'from doubled')).toEqual([[60]]);
    expect(await rowsIn(laptop, 'from kinds')).toEqual([['visit']]);
    expect((await rowsIn(laptop, 'select distinct id, email from shop.users_history')).sort()).toEqual(
      [first, second].map((email) => [pseudonym('1'), pseudonym(`${email}`)]).sort(),
    );

    writeFileSync(join(laptop, 'models/people.sql'), 'select email, name, age + 1 as age from shop.users');
    await using(laptop, async (warehouse) => {
      expect((await warehouse.plan()).changes).toContainEqual(
        expect.objectContaining({ model: 'people', change: 'edited' }),
      );
      await warehouse.apply();
      expect(await warehouse.test()).toMatchObject([{ result: 'pass' }]);
      expect((await warehouse.query('select age from people')).rows).toEqual([{ age: 31 }]);
    });
    expect(await sink.value('select age from people')).toBe(30);
    await expect(takeOverWarehouse(laptop)).rejects.toThrow('A clone cannot take over');
    await expect(cloneWarehouse(dir, plain)).rejects.toThrow('a store here already');
    await cloneWarehouse(dir, plain, { replace: true });
    expect(tracesOf(plain, secrets)).toEqual([]);

    const settings = JSON.parse(readFileSync(join(dir, 'freshet.yaml'), 'utf8'));
    for (const [mask, message] of [
      [{ 'shop.users': { emial: null } }, 'no column "emial"'],
      [{ people: { email: null } }, 'not a stored table of a source'],
      [{ 'shop.events': { body: null } }, 'derived from the documents'],
    ] as const) {
      writeFileSync(join(dir, 'freshet.yaml'), JSON.stringify({ ...settings, clone: { mask } }));
      await expect(cloneWarehouse(dir, folderOf({}))).rejects.toThrow(message);
    }
  });
});

test('a masked clone has no message that was rejected, since that holds the raw values', async () => {
  const email = planted('rejected');
  const project = await startProject({
    schema: 'create table users (id int primary key, email text, age int)',
    sourceSettings: 'unreadable: reject',
    settings: 'clone: { mask: { shop.users: { email: null } } }',
  });
  await project.commit(insert('users', { id: 1, email, age: 'old' }), insert('users', { id: 2, age: 3 }));
  await project.stop();
  const rejects = 'select table_name, message from shop._rejects';
  expect(await rowsIn(project.dir, rejects)).toEqual([['shop.users', expect.stringContaining(email)]]);
  const laptop = folderOf({});
  await cloneWarehouse(project.dir, laptop);
  expect(await rowsIn(laptop, rejects)).toEqual([['shop.users', null]]);
  expect(tracesOf(laptop, [email])).toEqual([]);
});
