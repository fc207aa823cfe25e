import { describe, expect, test } from 'vitest';
import { SnapshotNeeded } from '../../src/sources/source.ts';
import { postgresIsMissing } from '../support/postgres.ts';
import { usePostgres } from './database.ts';
import { copied, sourceAt } from './recorder.ts';

const schema = `create type mood as enum ('sad'); create table t (id int primary key, n int, mood mood);
  create table keyless (id int); create table p (id int primary key) partition by list (id);
  create table p1 partition of p for values in (1); create table p2 (id int primary key)`;

describe.skipIf(postgresIsMissing())('a change of shape in PostgreSQL', () => {
  const { database } = usePostgres();

  test('one made while stopped needs a new copy, even where the description stays the same', async () => {
    const db = await database(schema);
    const source = sourceAt(db.url);
    for (const change of [
      'alter table t alter n type int using n * 2',
      `alter type mood rename value 'sad' to 'blue'`,
      'alter table t drop mood; alter table t add mood mood',
      'alter table p attach partition p2 for values in (2)',
      'truncate p1',
      'alter table p detach partition p2; alter table p attach partition p2 for values in (2)',
      'drop table t; create table t (id int primary key, n int, mood mood)',
      'alter publication SLOT drop table t; alter publication SLOT add table t',
      'drop publication SLOT',
      'alter table keyless add primary key (id)',
      'create table fresh (id int primary key)',
    ]) {
      const { catchUp } = await copied(source);
      await db.run(change.replaceAll('SLOT', (await db.slot()).slot_name));
      await expect(catchUp(), change).rejects.toThrow(SnapshotNeeded);
    }
  });

  test('upkeep, indexes and tables that are not followed need none', async () => {
    const db = await database(schema);
    const { catchUp } = await copied(sourceAt(db.url, { exclude: ['other'] }));
    await db.run('vacuum full t', 'analyze', 'create index on t (n)', 'truncate t', 'create table other (id int)');
    await db.run('create temporary table scratch (id int)', 'insert into t values (1)');
    expect((await catchUp()).events).toEqual([
      ['truncate', 't'],
      ['upsert', 't', '1', null, null],
    ]);
  });

  test('a row written under a shape that was later undone is never passed on', async () => {
    const db = await database(schema);
    const following = (await copied(sourceAt(db.url))).follow();
    await following.caughtUp();
    await db.run('alter table t add extra int; insert into t values (1); alter table t drop extra');
    await expect(following.ended).rejects.toThrow(new SnapshotNeeded('The table public.t has changed'));
    expect(following.into.events).toEqual([]);
  });

  test("a table that loses its identity is unpublished, so the application's writes work again", async () => {
    const db = await database(`${schema}; insert into t values (1)`);
    const following = (await copied(sourceAt(db.url))).follow();
    await following.caughtUp();
    await db.run('alter table t drop constraint t_pkey');
    await expect(following.ended).rejects.toThrow(SnapshotNeeded);
    await db.run('update t set n = 1');
    expect(await db.published()).toEqual(['p', 'p2']);
  });
});
