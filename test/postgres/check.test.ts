import { describe, expect, test } from 'vitest';
import type { Source } from '../../src/sources/source.ts';
import { postgresIsMissing } from '../support/postgres.ts';
import { freePort } from '../support/servers.ts';
import { type Database, statementsIn, usePostgres } from './database.ts';
import { copied, sourceAt } from './recorder.ts';

const errorsOf = async (source: Source) => (await source.check()).filter((finding) => finding.level === 'error');
const messagesOf = async (source: Source) => (await errorsOf(source)).map((finding) => finding.message);

async function runRemedies(db: Database, source: Source) {
  for (const { hint } of await errorsOf(source)) await db.run(...statementsIn(hint));
}

describe.skipIf(postgresIsMissing())('checking a PostgreSQL source', () => {
  const { database } = usePostgres();

  test('a sound source passes, and nothing is created', async () => {
    const db = await database('create table t (id int primary key)');
    const findings = await sourceAt(db.url, { tables: ['t', 'typo'] }).check();
    expect(findings.filter(({ level }) => level === 'error')).toEqual([]);
    expect(findings.map(({ message }) => message)).toEqual(
      expect.arrayContaining(['1 table can be followed', 'No table matches typo']),
    );
    expect([await db.slot(), await db.rows('select from pg_publication')]).toEqual([undefined, []]);
  });

  test('the printed SQL takes a bare role to following, and leaves out what would break writes', async () => {
    const db =
      await database(`create schema "Sales"; create table "Sales".t (id int primary key); create table keyless (id int);
      create role reader login; insert into "Sales".t values (1); insert into keyless values (1)`);
    const bare = sourceAt(db.urlAs('reader'));
    const hints = (await errorsOf(bare)).map(({ hint }) => hint).join('\n');
    expect(hints).toContain('GRANT rds_replication TO "reader"');
    expect(hints).toContain('`publication: freshet_test_project_shop`');
    await runRemedies(db, bare);
    await db.run('update keyless set id = 2');
    await expect(copied(bare)).rejects.toMatchObject({
      name: 'FreshetError',
      message: expect.stringContaining('may not create'),
    });

    const source = sourceAt(db.urlAs('reader'), { publication: 'freshet_test_project_shop', exclude: ['keyless'] });
    expect(await errorsOf(source)).toEqual([]);
    const { rows, catchUp } = await copied(source);
    await db.run('insert into "Sales".t values (2)');
    expect([...rows, ...(await catchUp()).events]).toEqual([
      ['upsert', 't', '1'],
      ['upsert', 't', '2'],
    ]);
  });

  test('row-level security is an error for that table alone, until the remedy is run', async () => {
    const db = await database(`create table open (id int primary key); create table secret (id int primary key);
      insert into open values (1); insert into secret values (1), (2);
      alter table secret enable row level security; create policy one on secret using (id = 1);
      create role guarded login replication; grant select on open, secret to guarded; create publication "it's" for all tables`);
    const source = sourceAt(db.urlAs('guarded'), { publication: "it's" });
    expect(await messagesOf(source)).toEqual([expect.stringContaining('Row-level security on public.secret')]);
    const { rows, catchUp } = await copied(source);
    await db.run('insert into secret values (3)');
    expect([...rows, ...(await catchUp()).events]).toEqual([['upsert', 'open', '1']]);
    await runRemedies(db, source);
    expect((await copied(source)).rows).toHaveLength(4);
  });

  test("each gap in an administrator's publication is named, and its remedy closes it", async ({ skip }) => {
    const db = await database(`create table missing (id int primary key); create table filtered (id int primary key);
      create table narrow (id int primary key, n int); create table keyless (id int);
      create table p (id int primary key) partition by list (id); create table p1 partition of p default`);
    skip(db.version < 150000, 'Row filters and column lists came with PostgreSQL 15');
    await db.run(
      `create publication given for table filtered where (id > 0), narrow (id), keyless, p with (publish = 'insert, update')`,
    );
    const source = sourceAt(db.url, { publication: 'given', exclude: ['keyless'] });
    expect(await messagesOf(source)).toEqual(
      [
        'does not publish delete, truncate',
        'filters the rows of public.filtered',
        'public.missing is not in the publication',
        'column list for public.narrow that leaves out n',
        'does not publish public.p through its root',
        'public.keyless has no replica identity',
      ].map((part) => expect.stringContaining(part)),
    );
    await expect(copied(source)).rejects.toThrow('does not publish delete');
    await runRemedies(db, source);
    expect(await errorsOf(source)).toEqual([]);
  });

  test("a table that the role does not own is paused, and the role's own are published", async () => {
    const db = await database(`create role app login replication; create table mine (id int primary key);
      alter table mine owner to app; create table theirs (id int primary key); grant select on theirs to app`);
    await db.run(`grant create on database ${db.name} to app`);
    const { tables } = await copied(sourceAt(db.urlAs('app')));
    expect(tables.map((table) => table.problem?.message)).toEqual([undefined, expect.stringContaining('does not own')]);
    expect(await db.published()).toEqual(['mine']);
  });

  test("another store's idle slot is reported with the SQL that drops it", async () => {
    const db = await database('create table t (id int primary key)');
    await copied(sourceAt(db.url));
    const { slot_name } = await db.slot();
    const warning = (await sourceAt(db.url).check()).find(({ message }) => message.includes(slot_name));
    await db.run(...statementsIn(warning?.hint));
    expect([await db.slot(), await db.published()]).toEqual([undefined, []]);
  });

  test('no error shows the password', async () => {
    const db = await database();
    const { host } = new URL(db.url);
    for (const url of [
      `postgres://nobody:s3cret@${host}/${db.name}`,
      `postgres://postgres:s3cret@${host}/absent`,
      `postgres://postgres:s3cret@${host}/${db.name}?sslmode=require`,
      `postgres://postgres:s3cret@127.0.0.1:${await freePort()}/db`,
      `postgres://postgres:s3cret@127.0.0.1:port/db`,
      `postgres://postgres:12/s3cret@${host}/db`,
      `postgres://postgres:s3cret#1@${host}/db`,
      `host=127.0.0.1 password=s3cret`,
    ]) {
      const errors = await errorsOf(sourceAt(url));
      expect(errors, url).toEqual([expect.objectContaining({ hint: expect.any(String) })]);
      expect(JSON.stringify(errors)).not.toContain('s3cret');
    }
  });

  describe('on a server that is not set up for it', () => {
    const plain = usePostgres({ wal_level: 'replica' });

    test('wal_level is named, by the check and by the copy', async () => {
      const source = sourceAt((await plain.database('create table t (id int primary key)')).url);
      expect(await messagesOf(source)).toEqual([expect.stringContaining('wal_level is replica')]);
      await expect(copied(source)).rejects.toMatchObject({ hint: expect.stringContaining('wal_level = logical') });
    });
  });
});
