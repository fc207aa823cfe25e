import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { checkProject } from '../../src/index.ts';
import { insert, LiveProject, remove, truncate, until, update } from '../support/live-project.ts';
import { apply, at, OFFERS, startOffers, versions } from './offers.ts';

vi.stubEnv('FRESHET_REFRESH', 'incremental');

const UNCHANGED = '__debezium_unavailable_value';
const offer = (id, price, note = 'n') => update('offers', { id, price, note });

test('each commit is a version, whatever its time, and changes inside one are not', async () => {
  const project = await startOffers();
  await apply(
    project,
    at(100, offer(1, 11), offer(1, 12)),
    at(200, offer(1, 13)),
    at(200, offer(1, 14), insert('offers', { id: 2 }), remove('offers', { id: 2 })),
  );
  await apply(project, at(150, offer(1, 15), offer(3, 30)), at(300, remove('offers', { id: 1 })));
  await apply(project, at(400, remove('offers', { id: 1 })), at(500, offer(1, 16)));
  expect(await versions(project)).toEqual([
    '1 10 snapshot ..100',
    '1 12 update 100..200',
    '1 13 update 200..200.001',
    '1 14 update 200.001..200.002',
    '1 15 update 200.002..300',
    '1 delete 300..500',
    '1 16 insert 500..',
    '3 30 insert 150..',
  ]);
  expect((await project.warehouse.status()).tables).toMatchObject([
    { name: 'shop.offers', rows: 2 },
    { name: 'shop.offers_history', state: 'current', rows: 8 },
  ]);
});

test('key changes, truncations and unchanged values', async () => {
  const project = await startOffers();
  await apply(
    project,
    at(100, offer(1, 11, UNCHANGED)),
    at(200, update('offers', { id: 2, price: 12, note: UNCHANGED }, { id: 1 })),
    at(300, offer(2, 13, 'second'), offer(3, 30)),
    at(400, offer(2, 14, UNCHANGED)),
    at(500, offer(4, 40), truncate('offers'), offer(3, 31)),
    at(600, truncate('offers')),
  );
  expect(await versions(project, 'id, price, note')).toEqual([
    '1 10 first snapshot ..100',
    '1 11 first update 100..200',
    '1 delete 200..',
    '2 12 first insert 200..300',
    '2 13 second update 300..400',
    '2 14 second update 400..500',
    '2 delete 500..',
    '3 30 n insert 300..500',
    '3 31 n update 500..600',
    '3 delete 600..',
  ]);
});

test("Debezium's own copies count from the beginning, or only where they differ; microseconds are kept", async () => {
  const project = await startOffers();
  const line = (op, id, price, microseconds) =>
    `${JSON.stringify({ op, after: { id, price, note: 'n' }, source: { table: 'offers', ts_ms: 1, ts_us: microseconds } })}\n`;
  const lines = [line('r', 2, 20, 1000), line('u', 2, 21, 2345), line('r', 2, 21, 3000), line('r', 2, 22, 4000)];
  appendFileSync(join(project.dir, 'changes.jsonl'), lines.join(''));
  await project.caughtUp();
  expect((await versions(project)).slice(1)).toEqual([
    '2 20 snapshot ..2.345',
    '2 21 update 2.345..4',
    '2 22 update 4..',
  ]);
});

test('a paused table keeps its versions across a restart, and marks the one that did not fit', async () => {
  const project = await startOffers({ models: { n: 'select count(*) as n from shop.offers_history' } });
  await apply(project, at(100, offer(1, 11)), at(200, offer(2, 1.5)));
  await apply(project, at(300, offer(1, 12, UNCHANGED)));
  expect((await project.warehouse.status()).tables.map(({ state }) => state)).toEqual(['paused', 'paused']);
  expect((await project.model('n')).state).toBe('paused');
  await project.restart();
  await apply(project, at(400, offer(1, 13)), at(500, offer(2, 2)));
  await until(async () => (await project.model('n')).state === 'current');
  expect(await versions(project, 'id, price, note')).toEqual([
    '1 10 first snapshot ..100',
    '1 11 n update 100..300',
    '1 12 n update 300..400',
    '1 13 n update 400..',
    '2 n unreadable 200..500',
    '2 2 n update 500..',
  ]);
  expect(await project.rows('n')).toEqual([[6]]);
});

test('the price now and the price when ordered are both incremental and exact', async () => {
  const select = 'select o.id, h.price from shop.orders o';
  const project = await startOffers({
    schema: `${OFFERS} create table orders (id int primary key, offer_id int, placed_at timestamptz);`,
    models: {
      by_now: `${select} left join shop.offers h on h.id = o.offer_id`,
      by_asof: `${select} asof left join shop.offers_history h on h.id = o.offer_id and o.placed_at >= h.valid_from`,
      by_interval: `${select} left join shop.offers_history h
        on h.id = o.offer_id and o.placed_at >= h.valid_from and o.placed_at < h.valid_to`,
    },
  });
  const order = (id, time, offerId = 1) =>
    insert('orders', { id, offer_id: offerId, placed_at: new Date(time).toISOString() });
  await project.commit(order(1, 50), order(2, 100), order(3, 250), order(4, 350), order(5, 0, 9));
  await apply(project, at(100, offer(1, 11)), at(200, offer(1, 12)));
  await apply(project, at(300, remove('offers', { id: 1 })), at(400, offer(1, 13)));
  const prices = async (model) => (await project.rows(model)).map(([, price]) => price);
  expect(await prices('by_now')).toEqual([13, 13, 13, 13, null]);
  for (const model of ['by_asof', 'by_interval']) {
    expect(await prices(model)).toEqual([10, 11, 12, null, null]);
    expect(Math.max(...(await project.recomputed(model)))).toBe(4);
  }
  expect((await project.warehouse.explain()).map(({ strategy }) => strategy)).toEqual(Array(3).fill('incremental'));
  expect(await project.unverified()).toEqual([]);
  expect((await checkProject(project.dir)).filter(({ level }) => level !== 'ok')).toEqual([]);
});

test('random transactions in random batches give the versions that a simple replay does', async () => {
  const project = await startOffers({
    models: {
      spans: 'select id, count(*) n, sum(price) total, max(valid_to) latest from shop.offers_history group by id',
    },
  });
  let seed = 7;
  const pick = (count: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % count;
  };
  const rows = new Map([[1, [10, 'first']]]);
  const expected = [[1, 10, 'first', null]];
  let time = 0;
  const transaction = () => {
    const before = new Set(rows.keys());
    const touched = new Set<number>();
    const changes = Array.from({ length: 1 + pick(4) }, () => {
      const [id, other, price, kind] = [pick(5), pick(5), pick(1000), pick(20)];
      for (const key of kind === 0 ? rows.keys() : [id]) touched.add(key);
      if (kind === 0) rows.clear();
      if (kind === 0) return truncate('offers');
      const old = rows.get(id);
      rows.delete(id);
      if (kind < 5) return remove('offers', { id });
      const to = old && kind < 9 && !rows.has(other) ? other : id;
      const keeps = old && pick(2) === 0;
      rows.set(to, [price, keeps ? old[1] : `note ${price}`]);
      touched.add(to);
      return update('offers', { id: to, price, note: keeps ? UNCHANGED : `note ${price}` }, { id });
    });
    time++;
    for (const id of touched)
      if (rows.has(id) || before.has(id)) expected.push([id, ...(rows.get(id) ?? [null, null]), time]);
    return at(time, ...changes);
  };
  for (let batch = 0; batch < 12; batch++)
    await apply(project, ...Array.from({ length: batch === 5 ? 600 : 1 + pick(8) }, transaction));
  const query = async (sql) => (await project.warehouse.query(sql)).rows.map(Object.values);
  expect(
    await query('select id, price, note, epoch_ms(valid_from) from shop.offers_history order by id, valid_from'),
  ).toEqual(expected.toSorted((one, other) => one[0] - other[0]));
  expect(
    await query(
      `from shop.offers_history qualify valid_to <> lead(valid_from, 1, 'infinity') over (partition by id order by valid_from)`,
    ),
  ).toEqual([]);
  expect(await project.unverified()).toEqual([]);
});

test.each([
  ['create table offers (id int)', /shop.offers cannot have a history: it has no key/],
  [`${OFFERS} create table offers_history (id int)`, /the source has a table named offers_history/],
  ['create table offer (id int primary key)', /"offers", which is not one of its tables/],
])('history is refused for %s', async (schema, message) => {
  const project = await new LiveProject({ schema, sourceSettings: 'options: { offers: { history: true } }' }).open();
  await expect(project.warehouse.run({ once: true }).finally(() => project.dispose())).rejects.toThrow(message);
});
