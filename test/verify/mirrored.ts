import { onTestFinished } from 'vitest';
import { mirrorOf } from '../../src/mirror/mirror.ts';
import { openDatabase } from '../../src/sources/open-database.ts';
import type { SourceView } from '../../src/sources/view.ts';
import { Engine } from '../../src/store/engine.ts';
import { keepRows } from '../../src/verify/tables/fetched.ts';
import { compareWithSource } from '../../src/verify/tables/with-source.ts';

interface Options {
  masked?: string[];
  /** Changes each statement on its way to the source. */
  rewrite?: (sql: string) => string;
}

/** Copies a database's table into a DuckDB table named `mirror`. Either can then be changed, and the two compared. */
export async function mirrored(url: string, name: string, { masked = [], rewrite = (sql) => sql }: Options = {}) {
  const database = await openDatabase({ url, place: 'test' });
  const engine = await Engine.start({});
  const session = await engine.connect({ timeZone: 'Asia/Kolkata', dir: '.' });
  const close = async () => {
    session.close();
    engine.close();
    await database.close();
  };
  onTestFinished(close);
  const selection = await database.describeTable(database.defaultSchema, name);
  const mirror = mirrorOf({ schema: 'shop', name, ...selection });
  const statements: string[] = [];
  const view: SourceView = {
    dialect: database.dialect,
    locate: () => 0,
    copy: async (table, into, where = 'true') =>
      void (await database.read(selection, `where ${where}`, into.table(table), into.room)),
    native: async () => ({
      from: selection.from,
      columns: selection.columns.map((column) => (masked.includes(column.name) ? undefined : column.native)),
      query: (sql) => {
        statements.push(sql);
        return database.query(rewrite(sql));
      },
    }),
    close: database.close,
  };
  const traffic = { bytes: 0 };
  const read = (into, room) => database.read(selection, '', into, room);
  await keepRows(session, 'mirror', { read, mirror, traffic });
  await session.run('alter table mirror drop misfits');
  const compare = (signal?: AbortSignal) =>
    session.transaction(() => compareWithSource({ session, view, mirror, rows: 'mirror', signal }));
  return {
    session,
    database,
    statements,
    copiedBytes: traffic.bytes,
    compare,
    close,
    async mend(table: string | undefined) {
      const key = mirror.relation.table.key.map((column) => `m.${column} = mirror.${column}`).join(' and ');
      await session.run(`delete from mirror using ${table} m where ${key}`);
      await session.run(`insert into mirror select * exclude (w) from ${table} where w = 1`);
    },
  };
}
