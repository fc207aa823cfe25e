import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatVersion } from '../../src/store/identity.ts';
import { Store } from '../../src/store/store.ts';
import { corruptStore } from '../support/corrupt.ts';
import { insert, type LiveProject, remove, truncate, update } from '../support/live-project.ts';
import { Random } from '../support/random.ts';
import { startProject } from '../support/use-project.ts';

const schema = 'create table t (id integer primary key, n integer, note text)';

async function corrupt(project: LiveProject, model: string, sql: (table: string, columns: string[]) => string) {
  await project.stop();
  await corruptStore(project.dir, model, sql);
  await project.open();
}

test('closing the store ends a session that was left open, so that it cannot write over the next holder', async () => {
  const project = await startProject({ schema });
  await project.stop();
  const store = await Store.open(project.dir);
  const stray = await store.connect({ dir: project.dir, timeZone: 'UTC' }, 'real');
  store.close();
  await expect(stray.run('create table late (n int)')).rejects.toThrow();
});

test('verify shows the rows of a corrupted model, even one with ties and floats', async () => {
  const project = await startProject({
    schema,
    models: { m: 'select id, n / 3 as third from shop.t order by n limit 2' },
  });
  await project.commit(insert('t', { id: 1, n: 3 }), insert('t', { id: 2, n: 6 }), insert('t', { id: 3, n: 6 }));
  await corrupt(project, 'm', (table, [, third]) => `update ${table} set ${third} = ${third} * (1 + 1e-13)`);
  expect(await project.unverified()).toEqual([]);
  await corrupt(project, 'm', (table, [id, third]) => `update ${table} set ${third} = 1.00001 where ${id} = 1`);
  const [verdict] = await project.unverified();
  expect(verdict).toMatchObject({ result: 'mismatch', missing: 1, extra: 1 });
  expect(verdict?.differences).toEqual([
    { kind: 'missing', row: { id: 1, third: 1 } },
    { kind: 'extra', row: { id: 1, third: 1.00001 } },
  ]);
});

test('a store records its format, and a newer one is refused untouched', async () => {
  const project = await startProject({ schema });
  await project.stop();
  const read = (name: string) => readFileSync(join(project.dir, '.freshet', name));
  expect(JSON.parse(String(read('store.json'))).format).toBe(formatVersion);
  const database = read('warehouse.duckdb');
  project.write('.freshet/store.json', JSON.stringify({ format: formatVersion + 1 }));
  await expect(project.open()).rejects.toMatchObject({
    message: expect.stringContaining(`format ${formatVersion + 1}`),
    hint: expect.stringContaining('Upgrade'),
  });
  expect(read('warehouse.duckdb').equals(database)).toBe(true);
});

test('a query cannot write, by any route', async () => {
  const project = await startProject({ schema });
  await project.commit(insert('t', { id: 1 }));
  const attempts = [
    'drop view shop.t',
    'select 1; commit; drop view shop.t',
    'with gone as (delete from _freshet.entries returning *) from gone',
    "from json_execute_serialized_sql(json_serialize_sql('select 1'))",
    `copy (select 1) to '${join(project.dir, 'out.csv')}'`,
    'pivot shop.t on id; drop view shop.t',
  ];
  for (const sql of attempts) await expect(project.warehouse.query(sql), sql).rejects.toThrow('one SELECT');
  expect((await project.warehouse.query('pivot shop.t on id using count(*) group by n')).rows).toEqual([
    { n: null, 1: 1 },
  ]);
});

test('a query gives values that JSON cannot hold as exact text', async () => {
  const project = await startProject({ schema });
  const sql =
    "select 9007199254740993 a, 12::hugeint b, 0.10 c, 'nan'::double d, 'infinity'::date e, timestamptz '2030-01-01 08:00+08' f, [1::bigint] g, $1 h";
  expect((await project.warehouse.query(sql, ["it's"])).rows).toEqual([
    {
      a: '9007199254740993',
      b: 12,
      c: '0.10',
      d: 'NaN',
      e: 'infinity',
      f: '2030-01-01 00:00:00+00',
      g: [1],
      h: "it's",
    },
  ]);
});

test('a value left out as unchanged is followed through any chain of updates and key changes in a tick', async () => {
  const project = await startProject({ schema });
  const random = new Random(7);
  const notes = new Map<number, string | null>();
  let nextId = 0;
  for (let tick = 0; tick < 12; tick++) {
    const changes = random.times(25, (step) => {
      const id = random.pick([...notes.keys()]);
      const roll = notes.size < 4 ? 0 : random.below(60);
      if (roll === 59) {
        notes.clear();
        return truncate('t');
      }
      if (roll < 10) {
        const target = roll < 2 ? nextId++ : id;
        notes.set(target, random.chance(0.2) ? null : `a note too long to be inline: ${tick}.${step}`);
        return update('t', { id: target, note: notes.get(target) });
      }
      const target = roll < 35 ? id : random.pick([...Array(++nextId).keys()].filter((free) => !notes.has(free)));
      const note = notes.get(id) ?? null;
      notes.delete(id);
      notes.set(target, note);
      return update('t', { id: target, n: step, note: '__debezium_unavailable_value' }, { id });
    });
    await project.commit(...changes);
    expect(await project.rows('(select id, note from shop.t)')).toEqual([...notes].sort(([a], [b]) => a - b));
  }
});

test('a transaction larger than the buffer, and one that is still being written, appear whole or not at all', async () => {
  const project = await startProject({ schema, models: { m: 'select count(*) from shop.t' } });
  const note = 'x'.repeat(100_000);
  project.append(
    [insert('t', { id: -1 })],
    Array.from({ length: 1200 }, (_, id) => insert('t', { id, note })),
  );
  const counts = new Set<unknown>();
  while (!counts.has(1201)) counts.add((await project.rows('m'))[0]?.[0]);
  expect([...counts].filter((count) => ![0, 1, 1201].includes(Number(count)))).toEqual([]);
  expect(await project.rows('(select min(length(note)) from shop.t)')).toEqual([[100_000]]);
});

test('ORDER BY with LIMIT finds the first row after the earlier first was deleted', async () => {
  const project = await startProject({ schema });
  await project.commit(insert('t', { id: 7 }), insert('t', { id: 0 }));
  await project.restart();
  await project.commit(insert('t', { id: 5 }));
  await project.commit(remove('t', { id: 7 }));
  expect(await project.rows('(select id from shop.t order by id desc limit 1)')).toEqual([[5]]);
});

test('text keeps a leading byte order mark', async () => {
  const project = await startProject({ schema });
  await project.commit(insert('t', { id: 1, note: '\ufeffa' }));
  expect(await project.rows('(select note from shop.t)')).toEqual([['\ufeffa']]);
});

test('slow queries hold up neither ticks nor closing', async () => {
  const project = await startProject({ schema });
  const slow = Array.from({ length: 6 }, () =>
    project.warehouse.query('select max(sha256(range::text)) from range(1e11::bigint)'),
  );
  const ended = Promise.allSettled(slow);
  await project.commit(insert('t', { id: 1 }));
  await project.stop();
  expect((await ended).map(({ status }) => status)).toEqual(slow.map(() => 'rejected'));
});

test('verify allows for rounding inside a struct, and for no more', async () => {
  const project = await startProject({
    schema,
    models: { m: "select id, {'label': note, 'third': n / 3} as s from shop.t" },
  });
  await project.commit(insert('t', { id: 1, n: 3, note: 'a' }));
  const setTo = (value: string) => corrupt(project, 'm', (table, [, s]) => `update ${table} set ${s} = ${value}`);
  await setTo("{'label': 'a', 'third': 0.9999999999999}");
  expect(await project.unverified()).toEqual([]);
  for (const wrong of [
    "{'label': 'b', 'third': 1}",
    "{'label': 'a', 'third': 1.001}",
    "{'label': 'a', 'third': null}",
  ]) {
    await setTo(wrong);
    expect(await project.unverified(), wrong).toMatchObject([{ result: 'mismatch' }]);
  }
});
