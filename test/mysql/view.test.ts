import { expect, onTestFinished, test } from 'vitest';
import { snapshotPlace } from '../../src/sources/mysql/point.ts';
import { TablesChanged } from '../../src/sources/source.ts';
import { eventually } from '../postgres/database.ts';
import { type Database, mirrorOf, onEachServer } from './database.ts';
import { sourceOf } from './source.ts';

async function viewOf(db: Database) {
  const source = sourceOf(db.url);
  const tables = await source.describe([]);
  const view = await source.view?.(tables, new AbortController().signal);
  if (!view || !tables[0]) throw new Error('No view');
  onTestFinished(() => view.close());
  return { view, table: tables[0] };
}

test("MariaDB's answer to another connection is not taken for the snapshot's place", async () => {
  const offsets = [900, 900, 400, 900];
  const rows = async () => [
    ['Binlog_snapshot_file', 'log.000001'],
    ['Binlog_snapshot_position', String(offsets.shift() ?? 400)],
  ];
  expect(await snapshotPlace({ rows })).toEqual({ file: 'log.000001', offset: 400 });
});

onEachServer(({ flavor, database }) => {
  // With no key, a row that is both copied and streamed shows, as does one that is neither. Two large tables
  // are copied on two connections.
  test('copies and checks stand at an exact point while the server commits without a break', async () => {
    const db =
      await database(`create table t (n int); insert into t values (0); ${'insert into t select * from t;'.repeat(14)}
      create table u as select * from t; analyze table t, u; set global sync_binlog = 1, global innodb_flush_log_at_trx_commit = 1;
      create procedure fill() while is_free_lock('done') do insert into t values (1); insert into u values (1); end while`);
    const writers = await Promise.all([1, 2, 3, 4].map(() => db.connect()));
    const writing = Promise.all(writers.map((writer) => writer.run('call fill()')));
    const mirror = await mirrorOf(db.url);
    mirror.start();
    for (let round = 0; round < 2; round++) {
      await mirror.warehouse.resync(['shop.t']);
      await mirror.settle();
    }
    await db.run("do get_lock('done', 0)");
    await writing;
    await mirror.settle();
    expect((await mirror.table('shop.t'))?.rows).toBeGreaterThan(0);
  });

  test.runIf(flavor === 'mysql')('a lock is taken only if there is no lull, and is not held', async () => {
    const db = await database('create table t (n int)');
    const locks = async () => Number((await db.rows("show global status like 'Com_flush'"))[0]?.[1]);
    const before = await locks();
    await viewOf(db);
    expect(await locks()).toBe(before);
    // To own a GTID is to look like a transaction that is committing.
    const owner = await db.connect();
    await owner.run("set gtid_next = '11111111-1111-1111-1111-111111111111:1'");
    const { view, table } = await viewOf(db);
    await db.run('set lock_wait_timeout = 1; insert into t values (1)');
    const { query } = await view.native(table);
    expect([await locks(), await query('select count(*) from t')]).toEqual([before + 1, [['0']]]);
  });

  test('a view keeps no lock on a table that it has copied, and does not see later rows', async () => {
    const db = await database('create table t (n int); insert into t values (1), (2)');
    const { view, table } = await viewOf(db);
    await db.run('insert into t values (3)');
    let rows = 0;
    const writer = { upsert: () => rows++, setBytes() {} };
    await view.copy(table, { table: () => writer as never, room: async () => {} }, 'n > 1');
    expect(rows).toBe(1);
    await db.run('set lock_wait_timeout = 1; alter table t add m int');
  });

  test.each(['alter table t add m int', 'truncate t', 'drop table t', 'rename table t to old, u to t'])(
    'a view refuses a table after: %s',
    async (sql) => {
      const db = await database(
        `create table t (n int); insert into t values (1); do sleep(${Number(sql.startsWith('rename'))}); create table u like t`,
      );
      const { view, table } = await viewOf(db);
      await db.run(sql);
      await expect(view.native(table).then(({ from, query }) => query(`select * from ${from}`))).rejects.toThrow(
        TablesChanged,
      );
    },
  );

  test('the catalog can be read while DDL waits for a view', async () => {
    const db = await database('create table t (n int) partition by hash (n) partitions 2');
    const { view, table } = await viewOf(db);
    await view.native(table);
    const altering = (await db.connect()).run('alter table t add m int');
    const waiting = "select 1 from information_schema.processlist where state like '%metadata lock'";
    await eventually(async () => expect(await db.rows(waiting)).toHaveLength(1));
    expect(await sourceOf(db.url).describe([])).toMatchObject([{ version: table.version }]);
    await view.close();
    await altering;
  });

  test('closing a view ends its statement on the server', async () => {
    const db = await database('create table t (n int)');
    const { view, table } = await viewOf(db);
    const { query } = await view.native(table);
    const running = () => db.rows("select 1 from information_schema.processlist where info like 'select benchmark%'");
    const failure = query("select benchmark(1e10, md5('x'))").catch((error) => error);
    await eventually(async () => expect(await running()).toHaveLength(1));
    await view.close();
    expect(await failure).toBeInstanceOf(Error);
    await eventually(async () => expect(await running()).toHaveLength(0));
  });
});
