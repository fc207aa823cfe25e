// Small inputs that provoke faults which other view maintainers have shipped.
import { expect, test } from 'vitest';
import { insert, remove, update } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = 'create table t (id integer primary key, g text, n integer, day date)';
const withModel = (m: string) => startProject({ schema, models: { m } });

test('a group whose last value is deleted stays, with a NULL sum', async () => {
  const project = await withModel('select g, sum(n), avg(n), max(n) from shop.t group by g');
  await project.commit(insert('t', { id: 1, g: 'a', n: 9 }), insert('t', { id: 2, g: 'a', n: null }));
  expect(await project.rows('m')).toEqual([['a', 9, 9, 9]]);
  await project.commit(remove('t', { id: 1 }));
  expect(await project.rows('m')).toEqual([['a', null, null, null]]);
});

test('renaming a team while one of its players leaves gives only the new name', async () => {
  const project = await startProject({
    schema:
      'create table teams (id integer primary key, name text); create table players (id integer primary key, team integer)',
    models: {
      m: 'select t.name, count(p.id) from shop.teams t left join shop.players p on p.team = t.id group by t.name',
    },
  });
  await project.commit(
    insert('teams', { id: 1, name: 'old' }),
    insert('players', { id: 1, team: 1 }),
    insert('players', { id: 2, team: 1 }),
  );
  await project.commit(update('teams', { id: 1, name: 'new' }), remove('players', { id: 2 }));
  expect(await project.rows('m')).toEqual([['new', 1]]);
});

test('two joined rows that agree on every column are two rows, then one', async () => {
  const project = await startProject({
    schema: `${schema}; create table lines (id integer primary key, t_id integer, sku text)`,
    models: { m: 'select t.id, sku from shop.t join shop.lines on t_id = t.id' },
  });
  await project.commit(
    insert('t', { id: 1 }),
    insert('lines', { id: 1, t_id: 1, sku: 'x' }),
    insert('lines', { id: 2, t_id: 1, sku: 'x' }),
  );
  expect(await project.rows('m')).toEqual([
    [1, 'x'],
    [1, 'x'],
  ]);
  await project.commit(remove('lines', { id: 2 }));
  expect(await project.rows('m')).toEqual([[1, 'x']]);
});

test('a row inserted as a draft and made live in one transaction is only ever live', async () => {
  const project = await withModel('select id, g from shop.t');
  await project.commit(insert('t', { id: 1, g: 'draft' }), update('t', { id: 1, g: 'live' }));
  expect(await project.rows('m')).toEqual([[1, 'live']]);
});

test('a group whose sum passes through zero stays until its last row goes', async () => {
  const project = await withModel('select g, sum(n) from shop.t group by g');
  await project.commit(insert('t', { id: 1, g: 'a', n: 5 }));
  await project.commit(insert('t', { id: 2, g: 'a', n: -5 }));
  expect(await project.rows('m')).toEqual([['a', 0]]);
  await project.commit(remove('t', { id: 1 }), remove('t', { id: 2 }));
  expect(await project.rows('m')).toEqual([]);
});

test('both sides of a CTE that is joined to itself follow a change', async () => {
  const project = await withModel(
    'with c as (select id, g, n * 10 as n from shop.t) select a.n, b.n from c a join c b on a.g = b.g',
  );
  await project.commit(insert('t', { id: 1, g: 'a', n: 1 }), insert('t', { id: 2, g: 'a', n: 2 }));
  await project.commit(update('t', { id: 2, g: 'a', n: 3 }));
  expect(await project.rows('m')).toEqual([
    [10, 10],
    [10, 30],
    [30, 10],
    [30, 30],
  ]);
});

test('rows with a NULL grouping key make one group as they come and go', async () => {
  const project = await withModel('select g, count(*), median(n) from shop.t group by g');
  await project.commit(insert('t', { id: 1, g: null, n: 1 }));
  await project.commit(insert('t', { id: 2, g: null, n: 3 }));
  expect(await project.rows('m')).toEqual([[null, 2, 2]]);
  await project.commit(remove('t', { id: 1 }));
  expect(await project.rows('m')).toEqual([[null, 1, 3]]);
});

test('a late row corrects the day that it belongs to', async () => {
  const project = await withModel('select day, sum(n) from shop.t group by day');
  await project.commit(
    insert('t', { id: 1, day: '2030-01-07', n: 1 }),
    insert('t', { id: 2, day: '2030-01-11', n: 2 }),
  );
  await project.commit(insert('t', { id: 3, day: '2030-01-07', n: 4 }));
  expect(await project.rows('m')).toEqual([
    ['2030-01-07', 5],
    ['2030-01-11', 2],
  ]);
});

test('a change from 0.0 to -0.0, or from 1 month to 30 days, is a change', async () => {
  const project = await startProject({
    schema: 'create table t (id integer primary key, x double precision, gap interval, unread integer)',
    models: { m: 'select id, x::text, gap::text from shop.t' },
  });
  await project.commit(insert('t', { id: 1, x: '0.0', gap: 'P1M' }), insert('t', { id: 2, x: '0.0', gap: 'P1M' }));
  await project.commit(update('t', { id: 1, x: '-0.0', gap: 'P1M' }), update('t', { id: 2, x: '0.0', gap: 'P30D' }));
  expect(await project.rows('m')).toEqual([
    [1, '-0.0', '1 month'],
    [2, '0.0', '30 days'],
  ]);
});

test('a LIMIT, a window and a list follow the order of the subquery or the array that they read', async () => {
  const sorted = 'with s as (select * from shop.t order by n desc)';
  const project = await startProject({
    schema,
    models: {
      best: `${sorted} select id from s where id > 0 limit 1`,
      numbered: `${sorted} select id, row_number() over () from s union all select count(*), 0 from s`,
      gathered: `${sorted} select g, list(id), first(id) from s group by g`,
      selected: "select id, list(x) from (select id, unnest(['z', g, 'b']) as x from shop.t where id = 1) group by id",
      joined: "select (select string_agg(x, '>') from unnest(['z', g, 'b']) u(x)) from shop.t where id = 1",
    },
  });
  await project.commit(insert('t', { id: 1, g: 'k', n: 5 }), insert('t', { id: 2, g: 'k', n: 1 }));
  await project.commit(insert('t', { id: 3, g: 'k', n: 9 }));
  expect(await project.rows('best')).toEqual([[3]]);
  expect(await project.rows('numbered')).toEqual([
    [1, 2],
    [2, 3],
    [3, 0],
    [3, 1],
  ]);
  expect(await project.rows('gathered')).toEqual([['k', [3, 1, 2], 3]]);
  expect([await project.rows('selected'), await project.rows('joined')]).toEqual([[[1, ['z', 'k', 'b']]], [['z>k>b']]]);
  expect((await project.warehouse.explain()).filter(({ stages }) => stages[0]?.operation === 'whole model')).toEqual(
    [],
  );
});

test('no row is above the average of equal decimals', async () => {
  const project = await startProject({
    schema: 'create table t (id integer primary key, g integer, price numeric(12,2))',
    models: {
      by_group: 'select id from shop.t where price <> (select avg(price) from shop.t same where same.g = t.g)',
      overall: 'select avg(price) = 0.1 from shop.t where g = 10',
    },
  });
  await project.commit(
    ...Array.from({ length: 900 }, (_, id) => insert('t', { id, g: id % 300, price: ((id % 300) / 100).toFixed(2) })),
  );
  expect([await project.rows('by_group'), await project.rows('overall')]).toEqual([[], [[true]]]);
  expect(await project.unverified()).toEqual([]);
});
