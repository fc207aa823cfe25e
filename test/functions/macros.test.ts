import { expect, onTestFinished, test } from 'vitest';
import { checkProject } from '../../src/index.ts';
import { insert, LiveProject, update } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = 'create table orders (id int primary key, amount int, placed timestamptz);';
const full = `{{ config(refresh='full') }}`;

test('rebuilds the models that use a changed macro, and only those', async () => {
  const macros = (rate: number, note = '') =>
    `\ufeff-- Überblick; ${note}\r\nCREATE OR REPLACE MACRO gross(x) AS x + tax(x), (x, extra) AS gross_of(x) + extra;\r\n
    create\u00a0function tax(x)\u00a0as /* ${note} */ x * ${rate};
    create macro gross_of(x) as x + tax(x);
    create macro "Label"(x, suffix := ';\u00a0é') as x || suffix`;
  const project = await startProject({
    schema,
    files: { 'functions/money.sql': macros(1) },
    models: {
      staged: 'select id, gross(amount), gross(amount, 1) from orders',
      whole: `${full} select gross(amount) from orders`,
      other: `${full} select label(id) as gross from orders -- not gross(id)`,
    },
  });
  await project.commit(insert('orders', { id: 1, amount: 10 }));
  expect(await project.rows('staged')).toEqual([[1, 20, 21]]);
  expect(await project.rows('other')).toEqual([['1;\u00a0é']]);

  project.write('functions/money.sql', macros(2));
  await project.restart();
  expect([await project.rows('staged'), await project.rows('whole')]).toEqual([[[1, 30, 31]], [[30]]]);
  const recomputed = () => Promise.all(['staged', 'whole', 'other'].map((name) => project.recomputed(name)));
  expect(await recomputed()).toEqual([[1], [1], [0]]);

  await project.commit(insert('orders', { id: 2, amount: 1 }));
  const before = await recomputed();
  project.write('functions/money.sql', macros(2, 'only a comment'));
  await project.restart();
  expect(await recomputed()).toEqual(before);
  expect(await project.unverified()).toEqual([]);
});

test('follows the tables and models that macros read', async () => {
  const project = await startProject({
    schema,
    files: {
      'functions/tables.sql': `create macro above(least) as table select id, (amount) as amount from z_doubled where amount > least;
        create macro total() as (select sum(amount) from shop.orders);
        create macro ids_of(name) as table select id from query_table(name);`,
    },
    models: {
      a_staged: 'from above(10)',
      a_whole: `${full} select count(*), total() from above(10)`,
      b_named: `${full} from ids_of('z_doubled')`,
      b_computed: `from ids_of('ord' || 'ers')`,
      z_doubled: 'select id, amount * 2 as amount from orders',
    },
  });
  await project.commit(insert('orders', { id: 1, amount: 4 }), insert('orders', { id: 2, amount: 7 }));
  await project.commit(update('orders', { id: 1, amount: 6 }));
  expect(await project.rows('a_staged')).toEqual([
    [1, 12],
    [2, 14],
  ]);
  expect(await project.recomputed('a_staged')).toEqual([1]);
  expect(await project.rows('a_whole')).toEqual([[2, 13]]);
  expect([await project.rows('b_named'), await project.rows('b_computed')]).toEqual(Array(2).fill([[1], [2]]));
  expect(await project.unverified()).toEqual([]);

  await project.stop();
  await project.open();
  expect(await project.rows('above(13)')).toEqual([[2, 14]]);
  expect(await project.unverified()).toEqual([]);
});

test("a macro reads the models' clock, and one that is volatile makes its model so", async () => {
  const recent = 'select id from orders where is_recent(placed)';
  const project = await startProject(
    {
      schema,
      files: {
        'functions/time.sql': `create macro is_recent(t) as t > now() - interval 1 day and t::date <= current_date;
          create macro noise() as random();`,
      },
      models: { staged: recent, whole: `${full} ${recent}`, noisy: 'select noise() from orders' },
    },
    { now: '2020-01-01T12:00:00Z' },
  );
  await project.commit(insert('orders', { id: 1, placed: '2020-01-01T00:00:00Z' }));
  expect([await project.rows('staged'), await project.rows('whole')]).toEqual([[[1]], [[1]]]);
  expect(await project.unverified()).toMatchObject([{ model: 'noisy', result: 'volatile' }]);
  expect(await project.rows(`(${recent})`)).toEqual([]);
  await project.moveClock('2020-01-02T00:00:01Z');
  expect([await project.rows('staged'), await project.rows('whole')]).toEqual([[], []]);
});

test('a macro that does not bind pauses only the models that call it', async () => {
  const project = await startProject({
    schema,
    files: { 'functions/bad.sql': '\ncreate macro bad() as table\n  select id\n  from nowhere;' },
    models: { broken: 'from bad()', fine: 'select id from orders' },
  });
  await project.commit(insert('orders', { id: 1 }));
  const problem = { place: 'functions/bad.sql:4', message: expect.stringMatching('nowhere') };
  expect(await project.model('broken')).toMatchObject({ state: 'paused', problem });
  expect(await project.rows('(select id as bad from fine)')).toEqual([[1]]);
  await expect(project.warehouse.query('from bad()')).rejects.toMatchObject(problem);
});

test.each([
  ['create macro a(x) as x;\n\ncreate macro b(x) as x + from;', 3, 'syntax error'],
  ['create macro a(x) as x;\ndrop table orders;', 2, 'not a CREATE MACRO'],
  ['create macro shop.a(x) as x;', 1, 'plain name'],
  ['create macro a(x) as x;\ncreate macro A(y) as y;', 2, 'also defined by functions/f.sql:1'],
  ['create macro sum(x) as x;', 1, 'also defined by DuckDB'],
  ['create macro parse_money(x) as x;', 1, 'also defined by Freshet'],
  ['create macro a(x) as b(x);\ncreate macro b(x) as a(x);', 1, 'a → b → a'],
  ['-- unused\ncreate macro a(x) as\n  no_such(x);', 3, 'no_such'],
])('check gives the line of the fault in %j', async (text, line, message) => {
  const project = new LiveProject({ schema, files: { 'functions/f.sql': text } });
  onTestFinished(() => project.dispose());
  expect((await checkProject(project.dir)).filter(({ level }) => level === 'error')).toMatchObject([
    { place: `functions/f.sql:${line}`, message: expect.stringContaining(message) },
  ]);
});
