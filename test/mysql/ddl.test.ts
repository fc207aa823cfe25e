import { expect, test } from 'vitest';
import { eventually } from '../postgres/database.ts';
import { configure } from '../postgres/warehouse.ts';
import { type Database, mirrorOf, onEachServer, openProject, projectFor } from './database.ts';

const tables = `create table t (id int primary key, a int, b varchar(9), c enum('x','y'));
  insert into t values (1, 10, 'one', 'x'), (2, 20, 'two', 'y'), (150, 30, 'far', 'y');
  create table bystander (id int primary key auto_increment)`;

/** Applied in order to one database. Each leaves a table t whose first column is id, and names what must be copied. */
const steps: [sql: string, copied: string[]][] = [
  ['alter table t add index (a), algorithm = inplace; create unique index u on t (id, b); drop index u on t', []],
  ["optimize table t; analyze table t; alter table t alter column a set default 5, comment = 'a, b'", []],
  ["alter table t add d varchar(5) not null default 'new' after id", ['t']],
  ['alter table t rename column a to amount', ['t']],
  ['alter table t drop d', ['t']],
  ["alter table t modify amount decimal(12,2) default 1.5, modify c enum('y','x')", ['t']],
  ['alter table t drop b; alter table t add b varchar(9) after amount', ['t']],
  ['alter table t convert to character set latin1', ['t']],
  [
    `create table _t_gho like t; insert into _t_gho (id, b) select id, 'ghost' from t;
     rename /* gh-ost */ table t to _t_del, _t_gho to t; drop table if exists _t_del`,
    ['t'],
  ],
  [
    'alter table t partition by range (id) (partition p0 values less than (100), partition p1 values less than (200), partition p2 values less than (9000))',
    ['t'],
  ],
  ['alter table t add partition (partition p3 values less than (9999))', []],
  ['alter table t drop partition p1', ['t']],
  ['create table spare like t; alter table spare remove partitioning; insert into spare (id) values (77)', ['spare']],
  ['alter table t exchange partition p0 with table spare', ['spare', 't']],
  ['alter table t truncate partition p0; drop table spare', ['t']],
  ['truncate t', []],
  ['create table made as select * from t', ['made']],
  ['alter table made rename to renamed', ['renamed']],
  ['drop table t; create table t (id int primary key, z int)', ['t']],
  ['alter table t drop primary key', ['t']],
];

async function columnsOf(db: Database) {
  const rows = await db.rows(`select concat(table_name, '.', column_name) from information_schema.columns
    where table_schema = database() order by cast(table_name as binary), ordinal_position`);
  return rows.flat();
}

onEachServer(({ flavor, database }) => {
  test.each(['running', 'stopped'])(
    'each migration ends equal to the source while %s, copying only its table',
    async (state) => {
      const db = await database(tables);
      const mirror = await mirrorOf(db.url);
      if (state === 'running') mirror.start();
      let id = 1000;
      const write = () => db.run(`insert into t (id) values (${id++}); insert into bystander values ()`);
      for (const [sql, expected] of steps) {
        await write();
        await db.run(sql);
        await write();
        const copied = new Set(await mirror.settle());
        // A running warehouse may also meet the tables that a step makes only for a moment.
        expect(
          [...copied].filter((name) => !name.startsWith('_')),
          sql,
        ).toEqual(expected);
        const stored = await mirror.rows(`select table_name || '.' || column_name from information_schema.columns
        where table_schema = 'shop' order by table_name, ordinal_position`);
        expect(stored.flat(), sql).toEqual(await columnsOf(db));
      }
    },
  );

  test('rows that a reorganised list of partitions no longer takes leave the mirror', async () => {
    const db = await database(`${tables}; alter table t partition by list (id) (partition p values in (1, 2, 150))`);
    const mirror = await mirrorOf(db.url);
    await db.run('alter table t reorganize partition p into (partition p values in (1), partition q values in (2))');
    expect(await mirror.settle()).toEqual(['t']);
    expect(await mirror.rows('select id from shop.t order by id')).toEqual([[1], [2]]);
  });

  test('a filled column that is renamed stays one column, with its values, in kept rows too', async () => {
    const db = await database(tables);
    const mirror = await mirrorOf(db.url, { options: { t: { deletes: 'keep' } } });
    await db.run('delete from t where id = 2');
    await mirror.settle();
    await db.run('alter table t change b label varchar(9)');
    await mirror.settle();
    expect(await mirror.rows('select * exclude (a, c) from shop.t where id < 9 order by id')).toEqual([
      [1, 'one', false],
      [2, 'two', true],
    ]);
  });

  test.each([
    ['first', 'add note text'],
    ['later', 'drop partition p1'],
  ])('a %s snapshot that DDL overtakes has that table alone copied afterwards', async (which, change) => {
    const db = await database(
      `${tables}; alter table t partition by list (id) (partition p0 values in (1, 2), partition p1 values in (150))`,
    );
    const mirror = await openProject(projectFor(db.url));
    if (which === 'later') {
      await mirror.settle();
      await db.run(flavor === 'mysql' ? 'reset binary logs and gtids' : 'reset master', 'update t set a = 0');
    }
    await db.run('lock tables t write');
    const running = mirror.catchUp();
    const watcher = await db.connect();
    const waiting = "select 1 from information_schema.processlist where state like '%metadata lock'";
    await eventually(async () => expect(await watcher.rows(waiting)).toHaveLength(1));
    await db.run(`alter table t ${change}; unlock tables`);
    await running;
    expect(await mirror.settle()).toEqual(['bystander', 't']);
  });

  test.each([
    'rename column b to d, rename column d to b',
    'rename column b to old, add b varchar(9)',
    'change b old varchar(20), add b varchar(9) first',
  ])('a hidden column does not get out by: %s', async (change) => {
    const db = await database(`${tables}; alter table t add d varchar(9)`);
    const first = await mirrorOf(db.url, { options: { t: { exclude_columns: ['b'] } } });
    await db.run('alter table t add e varchar(9), add f int after a, add g varchar(9) after b');
    await first.settle();
    await db.run(`alter table t ${change}`);
    await first.catchUp();
    const [, name] = /"(\w+)" stands where a hidden/.exec((await first.table('shop.t'))?.problem?.message ?? '') ?? [];
    expect(JSON.stringify(await first.rows('from shop.t'))).not.toMatch('one');
    // Nor does a new snapshot read it, to a file or otherwise.
    await db.run(flavor === 'mysql' ? 'reset binary logs and gtids' : 'reset master');
    await first.catchUp();
    expect(first.copied).toEqual(['shop.bystander']);
    await first.warehouse.close();

    configure(first.dir, { options: { t: { exclude_columns: ['b', name] } } });
    const second = await openProject(first.dir);
    await second.settle();
    expect(JSON.stringify(await second.rows('from shop.t'))).not.toMatch('one');
  });

  test('DDL that is kept out of the log is found too', async () => {
    const db = await database(tables);
    const mirror = await mirrorOf(db.url);
    mirror.start();
    await mirror.settle();
    await db.run(
      'set sql_log_bin = 0; alter table t add d int default 4; set sql_log_bin = 1; insert into t (id) values (3)',
    );
    await mirror.shows('select sum(d)::int from shop.t', [[16]]);
  });

  test('a table that cannot be followed is paused alone, and starts once that is put right', async () => {
    const db = await database(`${tables}; alter table t engine = MyISAM`);
    const mirror = await mirrorOf(db.url);
    mirror.start();
    await db.run('insert into bystander values (1)');
    await mirror.shows('from shop.bystander', [[1]]);
    expect((await mirror.table('shop.t'))?.problem?.hint).toMatch(/ENGINE = InnoDB/);
    await db.run('alter table t engine = InnoDB');
    await eventually(async () => expect(await mirror.table('shop.t')).toMatchObject({ state: 'current', rows: 3 }));
  });
});
