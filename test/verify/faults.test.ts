import { describe, expect, test } from 'vitest';
import { mirrored } from './mirrored.ts';
import { isMissing, series, useServer } from './servers.ts';

const none = { missing: 0, extra: 0, changed: 0, differences: [], fetched: 0, mend: undefined };

describe.each(['postgres', 'mysql'] as const)('a mirror of %s', (kind) => {
  describe.skipIf(isMissing(kind))('compared with its source', () => {
    const database = useServer(kind);
    const isPostgres = kind === 'postgres';
    const bigint = (sql: string) => `cast(${sql} as ${isPostgres ? 'bigint' : 'signed'})`;
    const plain = `create table t (id int primary key, a int, b int, s varchar(20), u varchar(20));
      insert into t select n, n, 7, concat('s', n), 'u' from ${series(1000)}`;

    // The columns of a key, and their values for row n.
    const keys: Record<string, [string, string]> = {
      dense: ['k bigint', 'n - 5000'],
      skewed: ['k bigint', `case when n <= 62 then ${bigint('power(-2, least(n, 62))')} else 2 * n + 1 end`],
      text: ['k varchar(40)', `concat(case n % 3 when 0 then 'É' when 1 then 'e' else '_Z' end, n)`],
      uuid: [`k ${kind === 'mysql' ? 'binary(16)' : 'uuid'}`, isPostgres ? 'md5(n::text)::uuid' : `unhex(md5(n))`],
      composite: ['k int, j varchar(9), d date', `n % 2, concat('j', n), date '2024-02-29'`],
    };
    if (!isPostgres) keys.unsigned = ['k bigint unsigned', '18446744073709551615 - cast(n * 1000 as unsigned)'];

    test.each(Object.keys(keys))(
      'with a %s key, only the wrong rows are fetched, and mend puts them right',
      async (name) => {
        const [columns, values] = keys[name];
        const db = await database(`create table t (n int, v varchar(200), ${columns},
          primary key (${columns.split(', ').map((column) => column[0])}));
        insert into t select n, repeat('v', 200), ${values} from ${series(20_000)}`);
        const { session, compare, mend, copiedBytes } = await mirrored(db.url, 't');
        const same = await compare();
        expect(same).toMatchObject({ ...none, rows: 20_000 });
        expect(same.bytes).toBeLessThan(copiedBytes / 1000);

        await session.run(
          `delete from mirror where c0 in (1, 62, 7000); update mirror set c1 = 'w' where c0 in (61, 20000)`,
        );
        await db.run('delete from t where n = 9000');
        const found = await compare();
        expect(found).toMatchObject({ rows: 19_999, missing: 3, changed: 2, extra: 1 });
        expect(found.fetched).toBeLessThanOrEqual(20);
        expect(found.bytes).toBeLessThan(copiedBytes / 40);
        await mend(found.mend);
        expect(await compare()).toMatchObject(none);
      },
    );

    test('errors that offset each other are found, and each names its key and columns', async () => {
      const { session, compare, mend } = await mirrored((await database(plain)).url, 't');
      const faults = {
        'c1 = c1 + if(c0 = 1, 1, -1) where c0 in (1, 2)': 2,
        'c1 = c1 + [1, -3, 3, -1][c0] where c0 <= 4': 4,
        'c1 = 11 - c1 where c0 in (5, 6)': 2,
        "c3 = 's' || (11 - c0) where c0 in (5, 6)": 2,
        'c1 = c2, c2 = c1 where c0 = 9': 1,
        'c3 = c4, c4 = c3 where c0 = 9': 1,
        "c3 = 's', c4 = '9u' where c0 = 9": 1,
      };
      for (const [fault, changed] of Object.entries(faults)) {
        await session.run(`update mirror set ${fault}`);
        const found = await compare();
        expect(found, fault).toMatchObject({ changed, missing: 0, extra: 0 });
        await mend(found.mend);
      }
      await session.run(`update mirror set c2 = null, c4 = 'U' where c0 = 3; update mirror set c0 = 2000 where c0 = 4;
        insert into mirror from mirror where c0 = 5`);
      const found = await compare();
      const columns = [
        { name: 'b', expected: '7', actual: null },
        { name: 'u', expected: 'u', actual: 'U' },
      ];
      expect(found.differences).toEqual([
        { kind: 'changed', key: { id: 3 }, columns },
        { kind: 'missing', key: { id: 4 }, columns: [] },
        { kind: 'extra', key: { id: 5 }, columns: [] },
        { kind: 'extra', key: { id: 2000 }, columns: [] },
      ]);
      await mend(found.mend);
      expect(await compare()).toMatchObject({ ...none, rows: 1000 });
    });

    test('common texts are looked up, by their bytes and not by a collation', async () => {
      const db = await database(`create table t (id int primary key, state varchar(9));
        insert into t select n, case n % 3 when 0 then 'payé' when 1 then '' end from ${series(2000)}`);
      const { compare, statements } = await mirrored(db.url, 't');
      expect(await compare()).toMatchObject(none);
      expect(statements.at(-1)?.toLowerCase()).toContain(Buffer.from('payé').toString('hex'));
      await db.run(`update t set state = case id when 900 then 'PAYE' when 901 then ' ' when 902 then '' else 'payé ' end
        where id between 900 and 903`);
      expect(await compare()).toMatchObject({ changed: 4 });
    });

    test('a server that refuses MD5 and SHA-1 is asked for SHA-256, in the same transaction', async () => {
      const rewrite = (sql: string) => sql.replace(/\b(md5|sha1)\(/g, 'refused_$1(');
      const mirror = await mirrored((await database(plain)).url, 't', { rewrite });
      await mirror.database.begin();
      expect(await mirror.compare()).toMatchObject(none);
      await mirror.session.run("update mirror set c3 = 'x' where c0 = 7");
      expect(await mirror.compare()).toMatchObject({ changed: 1, fetched: 1 });
    });

    test('with no key, repeated rows are counted', async () => {
      const db = await database(
        `create table t (a int, s text); insert into t select n % 100, null from ${series(1000)}`,
      );
      const { session, compare } = await mirrored(db.url, 't');
      expect(await compare()).toMatchObject(none);
      await session.run('update mirror set c0 = 2 where rowid in (select rowid from mirror where c0 = 1 limit 2)');
      expect(await compare()).toMatchObject({
        missing: 2,
        extra: 2,
        changed: 0,
        mend: undefined,
        differences: [
          { kind: 'missing', key: { a: 1, s: null } },
          { kind: 'extra', key: { a: 2, s: null } },
        ],
      });
    });

    test('an empty side, and a table that differs everywhere, are counted exactly', async () => {
      const db = await database('create table t (id int primary key, a int)');
      const { session, compare, mend } = await mirrored(db.url, 't');
      expect(await compare()).toMatchObject({ ...none, rows: 0 });
      await db.run(`insert into t select n, n from ${series(10_000)}`);
      const found = await compare();
      expect(found).toMatchObject({ missing: 10_000, differences: { length: 20 } });
      await mend(found.mend);
      await session.run('insert into mirror select range, 0 from range(10001, 110002)');
      expect(await compare()).toMatchObject({ extra: 100_001, mend: undefined });
      await db.run('delete from t');
      expect(await compare()).toMatchObject({ rows: 0, extra: 110_001 });
    });

    test('masked columns are left out and named, and a masked key has every row fetched', async () => {
      const db = await database(plain);
      const masked = await mirrored(db.url, 't', { masked: ['a', 's'] });
      expect(await masked.compare()).toMatchObject({ ...none, note: expect.stringContaining('a, s') });
      const { session, compare, statements } = await mirrored(db.url, 't', { masked: ['id'] });
      await session.run('update mirror set c0 = 3 - c0 where c0 <= 2');
      expect(await compare()).toMatchObject({ rows: 1000, changed: 2, note: expect.stringContaining('key is masked') });
      expect(statements.join()).not.toContain('sum(');
    });

    test('any of 300 columns can be the wrong one', async () => {
      const types = [
        ['text', "'x'"],
        ['bigint', '9223372036854775807'],
        ['double precision', '0.1'],
        ['int', '-2147483648'],
      ];
      const columns = Array.from({ length: 300 }, (_, at) => types[at % 4]);
      const db = await database(`create table t (id int primary key, ${columns.map(([type], at) => `v${at} ${type}`)});
        insert into t select n, ${columns.map(([, value]) => value)} from ${series(300)}`);
      const { session, compare } = await mirrored(db.url, 't');
      expect(await compare()).toMatchObject(none);
      await session.run(
        `update mirror set ${columns.map((_, at) => `c${at + 1} = if(c0 = ${at + 1}, '1', c${at + 1})`)}`,
      );
      const found = await compare();
      expect(found.changed).toBe(300);
      expect(found.differences[19].columns).toEqual([{ name: 'v19', expected: '-2147483648', actual: '1' }]);
    });

    test('the last character of a 50 MB value counts', async () => {
      const long = isPostgres ? 'text' : 'longtext';
      const db = await database(`create table t (id int primary key, a ${long}, b ${long});
        insert into t values (1, concat(repeat('0123456789', 5000000), 'a'), 'b'), (2, '', '')`);
      const { session, compare } = await mirrored(db.url, 't');
      expect(await compare()).toMatchObject(none);
      await session.run("update mirror set c1 = replace(c1, 'a', 'A')");
      const found = await compare();
      expect(found).toMatchObject({ changed: 1, fetched: 1 });
      expect(JSON.stringify(found).length).toBeLessThan(1000);
    });

    test.runIf(isPostgres)('a database in another encoding agrees', async () => {
      const table = `create table t (id text primary key, a text[]); insert into t values ('é', '{ü}')`;
      const db = await database(table, "encoding 'LATIN1' template template0");
      expect(await (await mirrored(db.url, 't')).compare()).toMatchObject(none);
    });

    // A type, what the mirror holds, and what the source comes to hold.
    const misfits = isPostgres
      ? [
          ['numeric', '1', `1.${'0'.repeat(49)}1`],
          ['numeric(5,2)', null, 'NaN'],
          ['int[]', '{1,2}', '[0:1]={1,2}'],
        ]
      : [
          ['date', '2020-03-02', '2020-02-31'],
          ['datetime', null, '2020-00-01 00:00:00'],
        ];
    test.each(misfits)('a %s that no mirror could hold is a difference, and is named', async (type, held, misfit) => {
      const db = await database(`${isPostgres ? '' : "set sql_mode = 'ALLOW_INVALID_DATES';"}
        create table t (id int primary key, v ${type}); insert into t values (1, ${held && `'${held}'`})`);
      const { compare } = await mirrored(db.url, 't');
      await db.run(`update t set v = '${misfit}'`);
      expect(await compare()).toMatchObject({
        changed: 1,
        differences: [{ key: { id: 1 }, columns: [{ name: 'v', expected: misfit }] }],
        note: expect.stringContaining(`the source has ${misfit} in v`),
        mend: undefined,
      });
    });
  });
});
