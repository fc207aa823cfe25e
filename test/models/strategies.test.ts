import { expect, test, vi } from 'vitest';
import { StatementCache } from '../../src/store/statement-cache.ts';
import { insert, remove, update } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = `create table a (id integer primary key, g integer, n integer, tags integer[], seen timestamptz);
  create table b (id integer primary key, a_id integer, n integer, seen timestamptz); create table loose (g integer, n integer)`;

const incremental = {
  full_join: 'select a.id, b.id as b from shop.a full join shop.b on b.a_id = a.id',
  comma_join: 'select a.id, b.n from shop.a, shop.b where b.a_id = a.id and b.n >= a.n',
  asof_join: 'select a.id, b.n from shop.a asof join shop.b on b.a_id = a.id and a.seen >= b.seen',
  asof_ties: 'select a.id, b.id as b from shop.a asof join shop.b on b.a_id % 100 = a.g and a.seen >= b.seen',
  asof_full: 'select a.id, b.id as b from shop.a asof full join shop.b on b.a_id = a.id and a.seen >= b.seen',
  asof_right: 'select a.id, b.id as b from shop.a asof right join shop.b on b.a_id = a.id and a.seen >= b.seen',
  either: 'select a.id, b.id as b from shop.a left join shop.b on b.a_id = a.id or b.id = a.id + 1',
  among: 'select id from shop.a where exists (from shop.b where a.id in (b.id, b.a_id + 1))',
  wide_not_in: 'select id from shop.a where (id, n, g, seen) not in (select a_id, n, id, seen from shop.b)',
  ungrouped: `select median(id), quantile_cont(n, [0.5, 0.9]), sum(n / 3), stddev(n), arg_max(id, n), mode(g),
    first(n order by id), string_agg(distinct n::text, ',' order by n::text) from shop.a`,
  rolled_up_median: 'select g, median(n), avg(n / 3) from shop.a group by rollup (g)',
  share_of_most: 'select id, n / max(n) over () from shop.a',
  open_pivot: 'with w as (select g, n, id from shop.a) pivot w on n using sum(id)',
  by_text: "select g, histogram(n::text), approx_top_k(n, 2), mode(n) from query_table('shop.a') group by g",
  wide_pivot: `pivot shop.a on n in (${Array.from({ length: 25 }, (_, n) => n)}) using sum(id) group by g`,
  lateral_join: 'select a.id, x.n from shop.a, lateral (select n from shop.b where a_id = a.id order by n limit 2) x',
  not_exists: 'select id from shop.a where not exists (from shop.b where a_id = a.id and b.n > a.n)',
  lapsed: 'select id from shop.a where not exists (from shop.b where a_id = a.id and b.seen > now() - interval 2 day)',
  pair_not_in: 'select id from shop.a where (id, n) not in (select a_id, n from shop.b)',
  not_in: 'select id from shop.a where id not in (select a_id from shop.b)',
  scalar: 'select id, (select count(*) from shop.b where a_id = a.id) from shop.a',
  looked_up:
    'select id, n * (select n from shop.b where id = 3) + (select any_value(n) from shop.b where n = 4) from shop.a',
  holistic: "select g, median(n), string_agg(n::text, ',' order by id), sum(n::double) from shop.a group by g",
  totals: 'select count(*), count(distinct g), avg(n) filter (n > 1) from shop.a',
  rolled_up: 'select g, n, sum(id) from shop.a group by rollup (g, n) having sum(id) > 0',
  pivoted: 'pivot shop.a on n in (1, 2) using sum(id) group by g',
  windowed: 'select id, sum(n) over (partition by g order by id) from shop.a',
  latest: 'select distinct on (g) g, id from shop.a order by g, seen desc, id',
  top: 'select id, n from shop.a order by n desc, id limit 5',
  sets: 'select g from shop.a except all select a_id from shop.b union select g from shop.loose',
  unnested: 'select id, tag from shop.a, unnest(tags) t(tag)',
  keyless: 'select loose.n, a.n as m from shop.loose join shop.a on a.id = loose.g',
  thirty: `select a0.id, a29.n from shop.a a0 ${Array.from({ length: 29 }, (_, i) => `join shop.a a${i + 1} on a${i + 1}.id = a${i}.id`).join(' ')}`,
};

const seen = '2030-01-01T00:00:00Z';
const rowsOf = (count: number) =>
  Array.from({ length: count }, (_, id) => [
    insert('a', { id, g: id % 100, n: id % 7, tags: [id, 1], seen }),
    insert('b', { id, a_id: id, n: id % 5, seen }),
    insert('loose', { g: id, n: 1 }),
  ]).flat();

test('each shape of query is incremental, and a small change recomputes few of its rows', async () => {
  const project = await startProject({ schema, models: incremental });
  await project.commit(...rowsOf(2000));
  await project.commit(
    update('a', { id: 8, g: 9, n: 2, tags: [], seen }),
    remove('b', { id: 8 }),
    insert('loose', { g: 8, n: 1 }),
  );
  for (const { model, strategy } of await project.warehouse.explain()) {
    expect([model, strategy]).toEqual([model, 'incremental']);
    expect(Math.max(...(await project.recomputed(model))), model).toBeLessThan(120);
  }
  expect(await project.unverified()).toEqual([]);
});

test('a full stage says why, and the stages around it stay incremental', async () => {
  const project = await startProject({
    schema,
    models: {
      ranked:
        'with r as (select a.id, row_number() over (order by a.id) as place from shop.a join shop.b on a_id = a.id) select place % 2, count(*) from r group by 1',
      walked:
        'with recursive r as (select id from shop.a where id = 1 union select id + 1 from r where id < 3) select r.id, b.n from r join shop.b on a_id = r.id',
    },
  });
  await project.commit(...rowsOf(50));
  await project.commit(remove('a', { id: 49 }));
  const [ranked, walked] = await project.warehouse.explain();
  expect(ranked).toMatchObject({ strategy: 'full', reason: expect.stringContaining('no PARTITION BY') });
  expect(ranked?.stages.map(({ strategy }) => strategy)).toEqual(['keyed', 'full', 'additive']);
  expect(await project.recomputed('ranked')).toEqual([0, 49, 1]);
  expect(walked?.stages.map(({ strategy }) => strategy)).toEqual(['full', 'keyed']);
  expect(await project.unverified()).toEqual([]);
});

test('an uncorrelated subquery forces a full tick only when its own result changes', async () => {
  const project = await startProject({
    schema,
    models: { m: 'select id from shop.a where n < (select max(n) from shop.b)' },
  });
  await project.commit(...rowsOf(70));
  expect(await project.warehouse.explain()).toMatchObject([
    { strategy: 'incremental', reason: expect.stringContaining('recomputes every row') },
  ]);
  await project.commit(insert('b', { id: 100, n: 1 }));
  expect((await project.recomputed('m')).at(-1)).toBe(0);
  await project.commit(insert('b', { id: 101, n: 99 }));
  expect((await project.recomputed('m')).at(-1)).toBe(70);
});

test('the latest row of each key rereads its partition only when that row leaves', async () => {
  const project = await startProject({
    schema,
    models: {
      m: 'select id, g, row_number() over (partition by g order by n desc) as place from shop.a qualify place = 1',
      tied: 'select id from shop.a qualify rank() over (partition by g order by n // 2 desc) <= 1',
    },
  });
  await project.commit(...Array.from({ length: 300 }, (_, id) => insert('a', { id, g: 0, n: id })));
  await project.commit(remove('a', { id: 1 }));
  expect(await project.recomputed('m')).toEqual([0]);
  await project.commit(insert('a', { id: 300, g: 0, n: 300 }));
  expect([await project.recomputed('m'), await project.recomputed('tied')]).toEqual([[1], [1]]);
  expect(await project.unverified()).toEqual([]);
  await project.commit(update('a', { id: 300, g: 0, n: -1 }));
  expect(await project.recomputed('m')).toEqual([300]);
  expect(await project.unverified()).toEqual([]);
});

test('a top N is refilled as its rows leave, and ignores changes far below it', async () => {
  const project = await startProject({ schema, models: { m: 'select id from shop.a order by id desc limit 3' } });
  await project.commit(...rowsOf(400));
  await project.commit(remove('a', { id: 1 }));
  expect(await project.recomputed('m')).toEqual([0, 0]);
  await project.commit(...Array.from({ length: 200 }, (_, index) => remove('a', { id: 399 - index })));
  expect(await project.rows('m')).toEqual([[197], [198], [199]]);
});

test('SQL that cannot be taken apart still runs and stays right', async () => {
  const project = await startProject({
    schema,
    models: {
      placed:
        'select a.id, b.id as b from (from shop.a order by id) a positional join (from shop.b order by id) b; -- done',
      drawn: 'select id, random() as lot from shop.a',
    },
  });
  await project.commit(...rowsOf(3));
  await project.commit(remove('b', { id: 0 }));
  expect(await project.rows('placed')).toEqual([
    [0, 1],
    [1, 2],
    [2, null],
  ]);
  expect((await project.warehouse.explain()).map(({ strategy }) => strategy)).toEqual(['full', 'full']);
  expect(await project.unverified()).toMatchObject([{ model: 'drawn', result: 'volatile', rows: 3 }]);
});

test("refresh='incremental' makes a full stage an error that says what would avoid it", async () => {
  const project = await startProject({
    schema,
    models: { m: "{{ config(refresh='incremental') }} select id, rank() over (order by n) from shop.a" },
  });
  expect(await project.model('m')).toMatchObject({
    state: 'paused',
    problem: { place: 'models/m.sql', message: expect.stringContaining('partition it') },
  });
});

test('a change that touches most rows is a rebuild, and a small one is not', async () => {
  const project = await startProject(
    { schema, models: { m: 'select a.id, b.n from shop.a join shop.b on b.id = a.n' } },
    { byCost: true },
  );
  await project.commit(...rowsOf(7000));
  await project.commit(update('a', { id: 1, n: 2 }));
  expect(await project.recomputed('m')).toEqual([1]);
  await project.commit(...[0, 1, 2, 3, 4, 5].map((id) => update('b', { id, n: 50 })));
  expect(await project.recomputed('m')).toEqual([7000]);
  expect(await project.unverified()).toEqual([]);
});

test('texts that a collation takes for equal stay apart', async () => {
  const words = "(select if(id = 1, 'a', 'A') collate nocase as word from shop.a)";
  const project = await startProject({
    schema,
    models: { plain: `from ${words}`, nested: `select [word] from ${words}` },
  });
  await project.commit(insert('a', { id: 1 }), insert('a', { id: 2 }), insert('a', { id: 3 }));
  expect((await project.rows('plain')).flat()).toEqual(['A', 'A', 'a']);
  expect((await project.rows('nested')).flat(2)).toEqual(['A', 'A', 'a']);
});

test('a right or full ASOF join never reaches DuckDB, which can hang on it', async () => {
  const join = (type: string) =>
    `select a.id, b.id as b from shop.a asof ${type} join shop.b on b.n = a.n and a.id >= b.id`;
  const models = {
    right_join: join('right'),
    full_join: join('full'),
    whole: `{{ config(refresh='full') }} ${join('right')}`,
    seen: `{{ config(materialized='view') }} ${join('full')}`,
    asking: `{% set answer = run_query("${join('right')}") %} select 1 as n`,
  };
  const project = await startProject({ schema, models });
  const rows = (table: string, ...pairs: number[][]) => pairs.map(([id, n]) => insert(table, { id, n }));
  await project.commit(...rows('a', [5, 1], [6, 2]), ...rows('b', [1, 1], [2, 1], [3, 3], [7, 1]));
  const right = [
    [5, 2],
    [null, 1],
    [null, 3],
    [null, 7],
  ];
  expect(await project.rows('right_join')).toEqual(right);
  expect(await project.rows('full_join')).toEqual(right.toSpliced(1, 0, [6, null]));
  const spy = vi.spyOn(StatementCache.prototype, 'run');
  expect(await project.warehouse.verify(['right_join', 'full_join'])).toMatchObject([
    { result: 'match' },
    { result: 'match' },
  ]);
  project.write('tests/unapplied.sql', `from (${join('right')}) where b = 3`);
  expect(await project.warehouse.test()).toMatchObject([{ result: 'fail', rows: [{ id: null, b: 3 }] }]);
  expect(spy.mock.calls.join()).toMatch(/asof left/i);
  expect(spy.mock.calls.filter((call) => !/json_serialize|explain|describe/.test(`${call}`)).join()).not.toMatch(
    /asof (right|full)/i,
  );
  spy.mockRestore();
  for (const name of ['whole', 'seen', 'asking'])
    expect((await project.model(name)).problem?.message).toMatch(/can hang/);
  await expect(project.warehouse.query(join('full outer'))).rejects.toThrow(/can hang/);
});
