import { expect, test } from 'vitest';
import { statementsIn } from '../postgres/database.ts';
import { mirrorOf, onEachServer } from './database.ts';
import { sourceOf } from './source.ts';

onEachServer(({ flavor, database }) => {
  test('the SQL in the findings cures every one of them, and those rights are enough to follow', async () => {
    const db = await database(`create table p (id int primary key); create table old (id int) engine = MyISAM;
      create table c (id int primary key, p int, foreign key (p) references p (id) on delete cascade); create table half (a int, b int);
      insert into p values (1), (2); insert into c values (1, 1), (2, 2)`);
    await db.run(`create user reader identified by 'p@ss/word'; grant select on c to reader; grant select on old to reader; grant select (a) on half to reader;
      set global binlog_format = MIXED, global binlog_row_image = NOBLOB, global binlog_expire_logs_seconds = 60`);
    if (flavor === 'mysql') await db.run('set global binlog_row_value_options = PARTIAL_JSON');
    const url = db.url.replace('root@', 'reader:p%40ss%2Fword@');
    const failures = async () => (await sourceOf(url).check()).filter(({ level }) => level !== 'ok');

    const found = await failures();
    const causes = [
      /binlog_format is MIXED/,
      /binlog_row_image is NOBLOB/,
      /REPLICATION CLIENT/,
      /REPLICATION SLAVE/,
      /MyISAM/,
      /cascade to .*`c` from .*`p`/,
      /not read all of .*`half`/,
      /for 60 seconds/,
    ];
    for (const cause of [...causes, ...(flavor === 'mysql' ? [/PARTIAL_JSON/, /momentary lock/] : [])])
      expect(found.map(({ message }) => message).join('\n')).toMatch(cause);
    await expect(mirrorOf(url)).rejects.toThrow(/binlog_format is MIXED/);
    await db.run(...found.flatMap(({ hint }) => statementsIn(hint)));
    expect(await failures()).toEqual([]);

    const mirror = await mirrorOf(url);
    await db.run('delete from p where id = 1');
    expect(await mirror.settle()).toEqual([]);
  });

  test('check warns of cascades through a table that is not followed, and of patterns that match nothing', async () => {
    const db = await database(`create table a (id int primary key);
      create table b (id int primary key, foreign key (id) references a (id) on delete cascade);
      create table c (id int primary key, foreign key (id) references b (id) on delete cascade)`);
    const findings = await sourceOf(db.url, { tables: ['c', 'typo'] }).check();
    expect(findings.filter(({ level }) => level !== 'ok').map(({ message }) => message)).toEqual([
      expect.stringMatching(/cascade to .*`c` through .*`b`/),
      'No table matches typo',
    ]);
  });

  test('a failure to connect names its cause, and never the password', async () => {
    const { url } = await database();
    const cases: [string, RegExp][] = [
      [url.replace('root@', 'root:hunter2@'), /Access denied.*user and password/s],
      [url.replace('root@', 'root:hun/ter2@'), /@ after the host/],
      [`${url}_missing`, /Unknown database.*database in the url/s],
      [url.replace(/\w+$/, ''), /names no database/],
      [`${url}?sslmode=verify-full`, /parameter sslmode is not one of ssl-mode/],
      [`${url}?ssl-mode=VERIFY_CA`, /VERIFY_CA needs ssl-ca/],
      [`${url}?ssl-mode=${flavor === 'mysql' ? 'VERIFY_IDENTITY' : 'REQUIRED'}`, /certificate|secure connection/],
    ];
    for (const [wrong, cause] of cases) {
      const findings = JSON.stringify(await sourceOf(wrong).check());
      expect(findings).toMatch(cause);
      expect(findings).not.toMatch(/ter2/);
    }
  });

  test('list gives every table with its problem, whatever is chosen', async () => {
    const db = await database(
      'create table a (id int); create table b (id int) engine = MyISAM; create view v as select 1',
    );
    const listed = (await sourceOf(db.url, { tables: ['a'] }).list?.())?.filter(({ schema }) => schema === db.name);
    expect(listed).toMatchObject([
      { name: 'a', rows: 0, problem: undefined },
      { name: 'b', problem: { message: expect.stringMatching(/MyISAM/) } },
    ]);
  });
});
