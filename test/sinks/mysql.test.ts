import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/sinks/mysql/connection.ts';
import { onEachServer } from '../mysql/database.ts';
import { eventually, statementsIn } from '../postgres/database.ts';
import { insert } from '../support/live-project.ts';
import { behavesAsASink, delivered, startWithSink } from './conformance.ts';
import { facts, keepsTables, openSink, tableWith } from './tables.ts';
import { expectVerified, keepsValues, problemOf, schema } from './values.ts';

// By default MySQL has local_infile off and MariaDB has it on, so each way of sending rows is taken.
onEachServer(
  ({ flavor, database }) => {
    async function create() {
      const db = await database();
      const table = (label: string) => label.replace('.', '_');
      const text = (name: string) => `cast(${name} as char)`;
      return {
        db,
        url: db.url,
        run: db.run,
        settings: { type: 'mysql', url: db.url },
        rows: async (label: string, columns: string[]) =>
          (await db.rows(`select ${columns.map(text)} from ${table(label)}`)) as string[][],
        occupy: (label: string) => db.run(`create table ${label} (n int primary key)`),
        damage: (label: string) => db.run(`delete from ${label} where id = 1`),
        addIndex: () => db.run('create index by_n on facts (n)'),
        hasIndex: async () => (await db.rows("show index from facts where key_name = 'by_n'")).length > 0,
        addView: () => db.run('create view seen as select id from facts'),
        moveMarker: (from: string, to: string) =>
          db.run(`update _freshet_sinks set marker = replace(marker, '${from}', '${to}')`),
      };
    }

    if (flavor === 'mysql') behavesAsASink(create);
    keepsTables(create);
    keepsValues(create, {
      holds: {
        varchar: ["'a' || chr(0)"],
        date: ["'0001-01-01'", "'9999-12-31'"],
        timestamptz: ["'0001-01-01 00:00:00+00'", "'9999-12-31 23:59:59.999999+00'"],
      },
      prints: {
        uuid: '00112233-4455-6677-8899-aabbccddeeff',
        'decimal(18,6)': '999999999999.999999',
        'map(varchar, double)': '{"z":1.0,"":null}',
        timestamptz: '2026-02-28 19:32:03.456789',
        date: '0001-01-01',
        boolean: '1',
        varchar: '\\N',
      },
      refuses: [
        ['double', "'nan'"],
        ['date', "'infinity'"],
        ['timestamp', "'10000-01-01'"],
        ['decimal(38,38)', `'0.${'9'.repeat(38)}'`],
        ['varchar', "repeat('a', 9000000)"],
      ],
    });

    test('check prints the rights that a user lacks, and they are enough', async () => {
      const destination = await create();
      const { db } = destination;
      const user = `${db.name}@'127.0.0.1'`;
      await db.run(`create user ${user} identified by 'secret'`, `grant select on ${db.name}.* to ${user}`);
      const settings = { type: 'mysql', url: db.url.replace('root@', `${db.name}:secret@`) };
      const [finding] = await (await openSink(settings)).check();
      expect(finding?.hint).toContain('GRANT INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, CREATE TEMPORARY TABLES ON');
      await db.run(...statementsIn(finding?.hint));
      expect(await (await openSink(settings)).check()).toMatchObject([{ level: 'ok' }]);
      expect(await db.rows('show tables')).toEqual([]);
      const project = await startWithSink({ ...destination, settings }, { schema, models: facts }, ['facts']);
      await delivered(project);
      await project.commit(insert('items', { id: 1 }));
      await expectVerified(project);
      expect((await db.rows('show tables')).flat().sort()).toEqual(['_freshet_sinks', 'facts']);
    });

    test('a column that was narrowed cuts no value short, and the whole delivery is undone', async () => {
      const destination = await create();
      const project = await startWithSink(destination, { schema, models: facts }, ['facts']);
      await project.commit(insert('items', { id: 1, word: 'a' }));
      await delivered(project);
      await destination.run('alter table facts modify word varchar(3)');
      await project.commit(insert('items', { id: 1, word: 'b' }), insert('items', { id: 2, word: 'longer' }));
      expect((await problemOf(project, 'facts'))?.message).toContain("column 'word'");
      expect(await destination.rows('facts', ['id', 'word'])).toEqual([['1', 'a']]);
    });

    test('the server gets no file that it asks for, and is known to be busy only while it is', async () => {
      const { db } = await create();
      await db.run('create table taken (line varchar(200) primary key)');
      const connection = await connect({ url: db.url, place: 'sink out' }, new AbortController().signal);
      onTestFinished(connection.close);
      const { session, takesFiles } = connection.session;
      const load = `load data local infile '${fileURLToPath(import.meta.url)}' into table taken`;
      await expect(session.run(load)).rejects.toThrow();
      if (takesFiles) await session.run(load, () => Readable.from([Buffer.from('ours')]));
      expect(await db.rows('select line from taken')).toEqual(flavor === 'mariadb' ? [['ours']] : []);

      const isBusy = () => connection.isBusy(new AbortController().signal);
      await eventually(async () => expect(await isBusy()).toBe(false));
      await db.run("do get_lock('gate', 0)");
      const waiting = session.run("do get_lock('gate', 100)");
      await eventually(async () => expect(await isBusy()).toBe(true));
      await db.run("do release_lock('gate')");
      await waiting;
    });

    test('a name that it cannot have is refused', async () => {
      const sink = await openSink((await create()).settings);
      for (const name of ['a'.repeat(65), 'a ', '😀'])
        expect(() => sink.outlet(tableWith(name))).toThrow(`cannot have the name "${name}"`);
    });
  },
  (flavor) => ({ max_allowed_packet: '8M', ...(flavor === 'mysql' && { sql_require_primary_key: 'ON' }) }),
);
