import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Serving } from '../../src/runtime/serving/contract.ts';
import { insert, type LiveProject, remove, truncate, until, update } from '../support/live-project.ts';
import { grantOf, order, servingOf, startShop, totalsSql } from './shop.ts';

let project: LiveProject;
let serving: Serving;

beforeAll(async () => {
  project = await startShop({
    settings: 'serve: { limits: { look_up_memory_mb: 1 } }',
    models: {
      shown: "{{ config(materialized='view') }} select id, note from shop.orders",
      notes: 'select merchant from shop.orders union all select merchant from shop.orders',
      parsed: 'select id, (10 // salary) as share from shop.staff',
    },
  });
  serving = await servingOf(project);
});
afterAll(() => project.dispose());

const rowsOf = async (...args: Parameters<LiveProject['warehouse']['lookUp']>) =>
  (await project.warehouse.lookUp(...args)).rows;
const misses = () => serving.counters().lookUpMisses;

test('a key is found however it is spelt, and a value is never rounded to one', async () => {
  const expected = [{ merchant: 1, orders: 2, total: '30.00' }];
  for (const key of [1, '01', ['1.0'], { MERCHANT: ' 1' }]) expect(await rowsOf('totals', key)).toEqual(expected);
  expect(await rowsOf('totals', 7)).toEqual([]);
  for (const key of ['1.2', 'one', "1'; --"]) await expect(rowsOf('totals', key)).rejects.toThrow('no key of totals');
  await expect(rowsOf('totals', [1, 2])).rejects.toThrow('The key of totals is merchant.');
  await expect(rowsOf('totals', { nope: 1 })).rejects.toThrow('no column named nope');
  await rowsOf('totals', { merchant: 1, orders: 2 });
  await expect(rowsOf('totals', { 'merchant\0orders': 1 })).rejects.toThrow('no column named');
  await expect(rowsOf('notes', 1)).rejects.toThrow('notes has no key.');
});

test('ticks keep what is in memory current, with no further read', async () => {
  const all = () =>
    Promise.all([
      rowsOf('totals', '01'),
      rowsOf('totals', 7),
      rowsOf('totals', null),
      rowsOf('notes', { merchant: 1 }),
    ]);
  expect((await all()).map(({ length }) => length)).toEqual([1, 0, 0, 4]);
  // A tick that had begun before these look-ups would not have kept its deltas for them.
  await project.commit(insert('staff', { id: 2, salary: 1 }));
  await all();
  const before = misses();
  await project.commit(
    remove('orders', { id: 1 }),
    insert('orders', order(4, 7, 5)),
    insert('orders', { id: 5, amount: '1' }),
  );
  expect(await all()).toEqual([
    [{ merchant: 1, orders: 1, total: '20.00' }],
    [{ merchant: 7, orders: 1, total: '5.00' }],
    [{ merchant: null, orders: 1, total: '1.00' }],
    [{ merchant: 1 }, { merchant: 1 }],
  ]);
  expect(misses()).toBe(before);
});

test('a look-up is never behind a query that came before it', async () => {
  const amount = (rows: readonly Record<string, unknown>[]) => Number(rows[0].total);
  for (let next = 21; next < 30; next++) {
    project.append([update('orders', order(2, 1, next))]);
    await until(async () => {
      const queried = amount((await project.warehouse.query('from totals where merchant = 1')).rows);
      expect(amount(await rowsOf('totals', 1))).toBeGreaterThanOrEqual(queried);
      return queried === next;
    });
  }
});

test('a view is read each time', async () => {
  expect(await rowsOf('shown', { id: 2 })).toEqual([{ id: 2, note: 'note 2 of 1' }]);
  await project.commit(update('orders', order(2, 1, 20, 'new')));
  expect(await rowsOf('shown', { id: 2 })).toEqual([{ id: 2, note: 'new' }]);
});

test('a limited token finds only its own rows, even those that another has put in memory', async () => {
  const merchant = await grantOf(serving, { rows: { merchant: '1' } });
  const count = async (relation: string, key: number) => (await serving.lookUp(merchant, relation, [key])).count;
  expect([await rowsOf('shop.orders', 3), await rowsOf('totals', 2)].flat()).toHaveLength(2);
  expect([
    await count('shop.orders', 3),
    await count('totals', 2),
    await count('orders', 2),
    await count('totals', 1),
  ]).toEqual([0, 0, 1, 1]);
  await expect(count('shop.staff', 1)).rejects.toMatchObject({ reason: 'unknown' });
});

test('a paused model comes with a notice, which quotes no row to a limited token', async () => {
  await project.commit(insert('staff', { id: 3, salary: 0 }));
  expect((await project.warehouse.lookUp('parsed', 1)).notices[0]).toMatch(/^parsed is paused.*zero/s);
  const limited = await grantOf(serving, { models: ['parsed'] });
  expect((await serving.lookUp(limited, 'parsed', [1])).notices).toEqual([
    'parsed is paused, so it does not show the latest changes.',
  ]);
  await project.commit(remove('staff', { id: 3 }));
  await until(async () => (await project.model('parsed')).state === 'current');
});

test('memory is bounded, and misses are read together', async () => {
  const ids = Array.from({ length: 600 }, (_, at) => 100 + at);
  await project.commit(...ids.map((id) => insert('orders', order(id, 9, 1, 'x'.repeat(4000)))));
  const all = async () => (await Promise.all(ids.map((id) => rowsOf('shop.orders', id)))).map(([row]) => row.id);
  expect(await all()).toEqual(ids);
  const before = misses();
  expect(await all()).toEqual(ids);
  expect(misses() - before).toBeGreaterThan(300);
});

test('a swap and a rebuild show at once', async () => {
  project.write('models/totals.sql', totalsSql.replace('count(*)', '-count(*)'));
  expect(await rowsOf('totals', 2)).toMatchObject([{ orders: 1 }]);
  await project.warehouse.apply();
  expect(await rowsOf('totals', 2)).toMatchObject([{ orders: -1 }]);
  await project.commit(truncate('orders'));
  expect([await rowsOf('totals', 2), await rowsOf('shop.orders', 3)]).toEqual([[], []]);
});
