import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { grantOf, read, servingOf } from '../serving/shop.ts';
import { insert, LiveProject } from '../support/live-project.ts';

const incremental = "{{ config(refresh='incremental') }}";
const view = "{{ config(materialized='view') }}";
const month = '(d + interval 1 month)::date a';
const pair = `${month}, (d + interval 30 day)::date b`;
const latest = "select max(d + interval '1 month')::date, max(d + 2 * interval 15 day)::date from shop.t";
const both = "d + interval 1 month >= '2026-01-01' and d + interval (n) day > '2026-01-31'";
const dates = [['2026-02-01', '2026-01-31']];

/** Each gives `dates`, as a model and as a query. */
const pairs = {
  plain: `select ${pair} from shop.t`,
  grouped: `select ${pair} from shop.t group by all`,
  grouped_by_text: `select ${pair} from shop.t group by d + interval 1 month, d + interval 30 day`,
  latest,
  called: 'select max(next_month(d))::date a, max(d + interval 30 day)::date b from shop.t',
  aggregated: 'select max(d + interval 1 month)::date a, max(add_days(d, 30))::date b from shop.t',
  in_macro: 'select max(d + interval 1 month)::date a, last_day_of(d, 30)::date b from shop.t',
  argument: `select ${month}, add_days(d, 30)::date b from shop.t`,
  passed: 'select shift(d, interval 1 month)::date a, shift(d, interval 30 day)::date b from shop.t',
  aliased: `select a, b from (select 30 n, ${month}, (d + interval (n) day)::date b from shop.t)`,
  subtracted: `select ${month}, (d + (timestamp '2026-01-31' - timestamp '2026-01-01'))::date b from shop.t`,
  tried: 'select next_month(d)::date a, try(d + interval 30 day)::date b from shop.t',
  tried_alone: "select try(date '2026-01-01' + interval 1 month)::date a, (d + interval 30 day)::date b from shop.t",
  partitioned: `select (max(d + id * interval 1 month) over (partition by d + id * interval 1 month))::date a,
    (d + id * interval 30 day)::date b from shop.t`,
  counted: `select ${month}, add_days(d, 30)::date b from shop.t, main.range(1) with ordinality r(x, place) where place < 'NaN'::double * id`,
  inlined: `with p as (select interval 1 month i, interval 30 day j)
    select max(d + i)::date a, max(d + j)::date b from shop.t, p`,
  numbered: `with p as (select 30 n) select max(d + interval 1 month)::date a, max(d + interval (n) day)::date b from shop.t, p`,
  windowed: `select (max(d + interval 1 month) over w)::date a, (max(d + interval 30 day) over w)::date b from shop.t
    window w as (partition by d + interval 1 month order by d + interval 30 day)`,
  of_views: 'select next::date a, later::date b from monthly, daily',
};

/** Each counts no row. */
const filters = {
  over_view: "select count(*) from monthly where next >= '2026-01-01' and d + interval 30 day > '2026-01-31'",
  over_views: "select count(*) from stacked where next >= '2026-01-01' and later > '2026-01-31'",
  named_below: `select count(*) from (select d, 30 n from shop.t) where ${both}`,
  named_beside: `with p as (select 30 n) select count(*) from shop.t join p on ${both}`,
};

let project: LiveProject;

beforeAll(async () => {
  const maintained = Object.entries({ ...pairs, ...filters }).map(([name, sql]) => [
    name,
    ['counted', 'named_beside', 'of_views'].includes(name) ? sql : `${incremental} ${sql}`,
  ]);
  const models = {
    ...Object.fromEntries(maintained),
    whole: `{{ config(refresh='full') }} ${latest}`,
    shown: `${view} ${latest}`,
    monthly: `${view} select d, d + interval 1 month as next from shop.t`,
    daily: `${view} select d + interval 30 day as later from shop.t`,
    stacked: `${view} select next, d + interval 30 day as later from monthly`,
    saving: "select hour(z + interval 1 day) a, hour(z + '24 hours') b from shop.t",
    recent: `${incremental} select count(*) filter (d >= now() - interval 1 month) a, count(*) filter (d >= now() - interval 30 day) b
      from shop.t`,
  };
  const files = {
    'functions/dates.sql': `create macro next_month(d) as d + interval 1 month;
      create macro add_days(d, n) as d + interval (n) day; 
      create macro last_day_of(d, n) as max(add_days(d, n));
      create macro days_total(x, d, n) as sum(x) filter (where d > now() - interval (n) day or x < 0);
      create macro months_total(x, d, n) as sum(x) filter (d > now() - interval (n) month or x < 0);
      create macro shift(d, i) as d + i;`,
    'jobs/step.ts': `import { defineJob } from 'freshet-warehouse';
      export default defineJob({ retries: 0, run: (db) => globalThis.step(db) });`,
  };
  const schema = 'create table t (id integer primary key, d date not null, z timestamptz)';
  project = new LiveProject({ schema, models, settings: 'time_zone: Europe/Berlin', files });
  vi.stubEnv('FRESHET_REFRESH', 'incremental');
  project.now = Date.parse('2026-01-20T12:00:00Z');
  await project.start();
  await project.commit(insert('t', { id: 1, d: '2026-01-01', z: '2026-03-28T11:00:00Z' }));
});

afterAll(() => project.dispose());

test('models and queries do not take intervals that compare equal for each other', async () => {
  for (const [queries, rows] of [
    [{ ...pairs, whole: latest, shown: latest }, dates],
    [filters, [[0]]],
  ]) {
    for (const [name, sql] of Object.entries(queries)) {
      expect.soft(await project.rows(name).catch(String), name).toEqual(rows);
      expect.soft(await project.rows(`(${sql})`).catch(String), `${name} as a query`).toEqual(rows);
    }
  }
  expect(await project.rows('saving')).toEqual([[12, 13]]);
  expect(await project.rows('recent')).toEqual([[1, 1]]);
  await project.moveClock('2026-01-31T12:00:00Z');
  expect(await project.rows('recent')).toEqual([[1, 0]]);
  expect(await project.unverified()).toEqual([]);

  const named = `(select "(d + CAST('30 days' AS INTERVAL))"::date
    from (select d + interval '1 month', d + interval '30 days' from shop.t))`;
  expect(await project.rows(named)).toEqual([['2026-01-31']]);
  await expect(project.rows('(select next_month(d), add_days(d, 30) from shop.t)')).rejects.toThrow(
    'would take the interval 30 days for 1 month',
  );
  const totals = (days) =>
    project.rows(`(select days_total(id, d, ${days})::int, months_total(id, d, 1)::int from shop.t)`);
  expect(await totals(3)).toHaveLength(1);
  await expect(totals(30)).rejects.toThrow('would take the interval');
  const remedied = "(select next_month(d)::date, add_days(d, coalesce(30, error('apart')))::date from shop.t)";
  expect(await project.rows(remedied)).toEqual(dates);
});

test("a reader's parameters are kept apart, though the statement was checked with others", async () => {
  const serving = await servingOf(project);
  const grant = await grantOf(serving, {});
  const rows = (sql, ...parameters) => read(serving, grant, sql, { parameters });
  expect((await rows(filters.over_view)).flat().map(Number)).toEqual([0]);
  const texts = 'select (d::timestamp + ?)::date, (d::timestamp + ?)::date from shop.t';
  await rows(texts, '00:00:01', '00:00:02');
  expect(await rows(texts, '1 month', '30 days')).toEqual(dates);
  for (const days of ['(d + interval ($1) day)::date', 'add_days(d, $1)::date']) {
    expect(await rows(`select ${month}, ${days} from shop.t`, 1)).toEqual([['2026-02-01', '2026-01-02']]);
    expect(await rows(`select ${month}, ${days} from shop.t`, 30)).toEqual(dates);
  }
});

test("a job's intervals are kept apart, or its statement is refused", async () => {
  const run = async (step) => {
    globalThis.step = step;
    return (await project.warehouse.runJob('step', { restart: true }))[0].problem;
  };
  const problem = await run(async (db) => {
    expect(await db.rows`select (d + interval 1 month)::date a, (d + interval 30 day)::date b from shop.t`).toEqual([
      { a: '2026-02-01', b: '2026-01-31' },
    ]);
    await db.query`create table due as select (d + interval 1 month)::date a, add_days(d, 30)::date b from shop.t`;
    await db.query`insert into due select d + ${'1 month'}::interval, d + interval (${30}) day from shop.t`;
    await db.query`create table keyed (a date primary key, b date)`;
    expect(
      await db.rows`insert into keyed select d + interval 1 month, d + interval 30 day from (from shop.t) -- Any.
        on conflict do nothing returning *`,
    ).toEqual([{ a: '2026-02-01', b: '2026-01-31' }]);
    await db.query`create table terms (i interval); insert into terms values ('1 month'), ('30 days')`;
  });
  expect(problem).toBeUndefined();
  expect(await project.rows('jobs.due')).toEqual([...dates, ...dates]);
  const update = (db) => db.query`update due set a = a + interval 1 month, b = a + interval 30 day`;
  expect((await run(update)).message).toContain('would take the interval');
});
