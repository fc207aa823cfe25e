import { expect, test, vi } from 'vitest';
import { insert, until } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = 'create table t (id integer primary key, seen timestamptz)';
const hourly = (count: number) =>
  Array.from({ length: count }, (_, id) => insert('t', { id, seen: new Date(Date.UTC(2030, 0, 1, id)).toISOString() }));

test('rows enter and leave a window as the clock moves, and only they are recomputed', async () => {
  const models = {
    m: 'select count(*), avg(id) from shop.t where seen > now() - interval 7 day and seen <= current_timestamp',
  };
  const project = await startProject({ schema, models }, { now: '2030-01-10T00:30:00Z' });
  await project.commit(...hourly(1000));
  expect(await project.rows('m')).toEqual([[168, 132.5]]);
  await project.moveClock('2030-01-10T03:30:00Z');
  expect(await project.rows('m')).toEqual([[168, 135.5]]);
  expect(await project.recomputed('m')).toEqual([3, 1, 1]);
  expect(await project.unverified()).toEqual([]);
});

test("current_date turns at the project's midnight, whatever the machine's zone", async () => {
  vi.stubEnv('TZ', 'America/Los_Angeles');
  const models = { m: 'select id, current_date as today from shop.t where seen::date = current_date and id % 24 = 16' };
  const project = await startProject(
    { schema, models, settings: 'time_zone: Asia/Singapore' },
    { now: '2030-01-02T15:59:00Z' },
  );
  await project.commit(...hourly(100));
  expect(await project.rows('m')).toEqual([[16, '2030-01-02']]);
  await project.moveClock('2030-01-02T16:00:00Z');
  expect(await project.rows('m')).toEqual([[40, '2030-01-03']]);
});

test('a series that ends today grows by itself, and the join to it stays incremental', async () => {
  const m = `select day::date, count(t.id) from generate_series(date '2030-01-01', current_date, interval 1 day) s(day)
    left join shop.t on seen::date = day::date group by all`;
  const project = await startProject({ schema, models: { m } }, { now: '2030-01-01T12:00:00Z' });
  await project.commit(...hourly(30));
  await project.moveClock('2030-01-02T12:00:00Z');
  expect(await project.rows('m')).toEqual([
    ['2030-01-01', 24],
    ['2030-01-02', 6],
  ]);
  expect(await project.warehouse.explain()).toMatchObject([{ strategy: 'incremental' }]);
});

test('a late row corrects each hopping window that it falls in', async () => {
  const m = `select hour(time_bucket(interval 1 hour, seen) - to_hours(back)) as opens, count(*) from shop.t, range(2) r(back) group by all`;
  const project = await startProject({ schema, models: { m } });
  await project.commit(
    insert('t', { id: 1, seen: '2030-01-01T05:10:00Z' }),
    insert('t', { id: 2, seen: '2030-01-01T09:00:00Z' }),
  );
  await project.commit(insert('t', { id: 3, seen: '2030-01-01T04:59:00Z' }));
  expect(await project.rows('m')).toEqual([
    [3, 1],
    [4, 2],
    [5, 1],
    [8, 1],
    [9, 1],
  ]);
});

test('a lagged model keeps its own position, with its dependants, until it is due', async () => {
  const models = { slow: "{{ config(lag='5m') }} select count(*) as n from shop.t", after: 'select n * 2 from slow' };
  const project = await startProject({ schema, models }, { now: '2030-01-01T00:00:00Z' });
  const { position } = await project.model('slow');
  await project.commit(...hourly(3));
  expect(await project.model('slow')).toMatchObject({ state: 'lagged', position });
  expect(await project.warehouse.query('from "after"')).toMatchObject({
    notices: [expect.stringContaining('after is lagged')],
  });
  expect(await project.rows('"after"')).toEqual([[0]]);
  project.now = Date.parse('2030-01-01T00:05:00Z');
  await until(async () => (await project.model('after')).state === 'current');
  expect(await project.rows('"after"')).toEqual([[6]]);
  expect((await project.model('slow')).position).not.toEqual(position);
});

test('a bound that comes from a CTE of parameters is maintained like one written in place', async () => {
  const params = 'with p as (select now() - interval 1 day as since)';
  const models = {
    joined: `${params} select count(*) filter (seen > since), count(*) from shop.t, p`,
    scalar: `${params} select id from shop.t where seen > (select since from p)`,
  };
  const project = await startProject({ schema, models }, { now: '2030-01-03T00:30:00Z' });
  await project.commit(...hourly(100));
  await project.moveClock('2030-01-03T02:30:00Z');
  expect(await project.rows('joined')).toEqual([[73, 100]]);
  expect([await project.recomputed('joined'), await project.recomputed('scalar')]).toEqual([[2, 1], [0]]);
  expect(await project.unverified()).toEqual([]);
});
