import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import type { Serving } from '../../src/runtime/serving/contract.ts';
import { Connection } from '../../src/store/connection.ts';
import { ResultStream } from '../../src/store/result-stream.ts';
import { insert, type LiveProject, remove, until } from '../support/live-project.ts';
import { order, rowsOf, servingOf, startShop } from './shop.ts';

const endless = 'select count(*) from range(1e14::bigint)';
const day = 86_400_000;
let project: LiveProject;
let serving: Serving;

beforeAll(async () => {
  project = await startShop({
    settings: 'serve: { limits: { query_time: 1d, idle_time: 1d, query_memory_mb: 64, sessions: 8 } }',
    files: { 'functions/own.sql': 'create macro twice(x) as x * 2;' },
  });
  serving = await servingOf(project);
});
afterAll(() => project.dispose());

async function connect() {
  const session = await serving.session(serving.access.admit('127.0.0.1'));
  onTestFinished(() => session.close());
  const rows = async (...args: Parameters<typeof session.open>) => rowsOf(await session.open(...args));
  return { session, rows };
}

test('parameters are values, and a statement is described without being run', async () => {
  const { session, rows } = await connect();
  const parameters = ["'; drop table totals; --", 2n ** 60n, new Uint8Array([0, 255]), null];
  expect(await rows('select $2, $1, hex($3), $4', { parameters })).toEqual([
    [String(2n ** 60n), parameters[0], '00FF', null],
  ]);
  expect(await session.describe(`select $1::date as a, (${endless}) as a`, ['2026-01-01'])).toEqual([
    { name: 'a', type: 'DATE' },
    { name: 'a:1', type: 'BIGINT' },
  ]);
  await expect(rows('select $1')).rejects.toThrow('takes 1 parameters');
});

test('a transaction holds one snapshot, through half-read cursors and new functions', async () => {
  const { session, rows } = await connect();
  await session.begin();
  await project.commit(insert('orders', order(10, 3, 1)));
  const cursor = await session.open('from range(1000000)');
  await cursor.next();
  cursor.close();
  expect(await rows('select twice(count(*)) from shop.orders')).toEqual([[6]]);
  await session.end();
  expect(await rows('select count(*) from shop.orders')).toEqual([[4]]);
});

test('a repeated query is prepared no more, and still sees new rows, values and zones', async () => {
  const { session, rows } = await connect();
  const instant = "timestamptz '2025-01-01 00:00:00+00'::varchar";
  const [reading, unread] = [
    `select max(salary), $1::int, ${instant} from shop.staff`,
    `with unread as (from shop.staff) select ${instant}`,
  ];
  for (const round of [1, 2]) await Promise.all([rows(reading, { parameters: [round] }), rows(unread)]);
  await project.commit(insert('staff', { id: 2, salary: 70 }));
  await session.setTimeZone('Asia/Tokyo');
  const prepare = vi.spyOn(Connection.prototype, 'prepare');
  expect(await rows(reading, { parameters: ['3'] })).toEqual([[70, 3, '2025-01-01 09:00:00+09']]);
  expect(prepare).not.toHaveBeenCalled();
  expect(await rows(unread)).toEqual([['2025-01-01 09:00:00+09']]);
  await expect(rows(reading, { parameters: ['x'] })).rejects.toThrow('Conversion Error');
  await project.commit(remove('staff', { id: 2 }));
  expect(await rows(reading, { parameters: [4] })).toEqual([[5, 4, '2025-01-01 09:00:00+09']]);
});

test('a repeated query sees a new version of its macro, and of its model', async () => {
  const { rows } = await connect();
  const sql = 'select twice(one) from edited';
  const apply = async (factor: number, value: string) => {
    project.write('functions/own.sql', `create macro twice(x) as x * ${factor};`);
    project.write('models/edited.sql', `select ${value} as one from shop.staff`);
    await project.warehouse.apply();
    return [await rows(sql), await rows(sql), await rows(sql)].flat(2);
  };
  expect(await apply(3, 'id')).toEqual([3, 3, 3]);
  expect(await apply(2, 'salary')).toEqual([10, 10, 10]);
});

test('several cursors can be open, up to the limit on memory', async () => {
  const { session } = await connect();
  const cursors = [await session.open('from range(10000)'), await session.open('from range(5, 10000)')];
  const firsts = [await cursors[0].next(), await cursors[1].next()];
  const all = await Promise.all(
    cursors.map(async (it, at) => [...(firsts[at]?.rows() ?? []), ...(await rowsOf(it))].flat()),
  );
  expect(all).toEqual([0, 5].map((from) => Array.from({ length: 10_000 - from }, (_, at) => from + at)));
  const huge = await session.open('from range(1e12::bigint)');
  await expect(session.open('select 1')).rejects.toMatchObject({ reason: 'too-large' });
  await expect(huge.next()).rejects.toMatchObject({ reason: 'too-large' });
});

test.each([
  "select len(string_agg(range::varchar || repeat('x', 100))) from range(1e12::bigint)",
  "select repeat('x', 10000) from range(2048)",
  "select [{ a: repeat('x', 10000) }] from range(2048)",
])('what cannot spill is stopped at the limit on memory: %s', async (sql) => {
  await expect((await connect()).rows(sql)).rejects.toMatchObject({ reason: 'too-large' });
});

test('a projection gives bytes, in order', async () => {
  const { session } = await connect();
  const sql = "select if(i % 7 = 0, null, repeat('é', i % 11) || i) from range(5000) t(i) order by i desc";
  let [text, nulls] = ['', 0];
  for await (const chunk of await session.open(sql, { project: (from) => `select c0 || ',' from ${from}` })) {
    const { data, offsets } = chunk.bytes(0);
    text += data.toString();
    nulls += offsets.subarray(1).filter((end, row) => end === offsets[row]).length;
  }
  const numbers = Array.from({ length: 5000 }, (_, at) => 4999 - at).filter((i) => i % 7 !== 0);
  expect(text).toBe(numbers.map((i) => `${'é'.repeat(i % 11)}${i},`).join(''));
  expect(nulls).toBe(5000 - numbers.length);
});

test('an error late in a result is not taken for its end', async () => {
  const { rows } = await connect();
  await expect(
    rows("select if(range < 3e6, 1, error('late')) from range(4000000) where range % 100 = 0"),
  ).rejects.toThrow('late');
  expect(await rows('select 1')).toEqual([[1]]);
});

test('a Parquet file is exact, and is removed once read', async () => {
  const { session } = await connect();
  const { bytes, size } = await session.parquet('select sum(id) * $1::hugeint as big from shop.staff', {
    parameters: [2n ** 70n],
  });
  const content = await buffer(bytes);
  expect(content).toHaveLength(size);
  project.write('result.parquet', content as never);
  expect((await project.warehouse.query("select big::varchar as big from 'result.parquet'")).rows).toEqual([
    { big: String(2n ** 70n) },
  ]);
  await until(() => !readdirSync(join(project.dir, '.freshet/spill')).some((name) => name.endsWith('.parquet')));
});

test('endless queries leave ticks, look-ups and subscriptions going, and can be cancelled while they run or wait', async () => {
  const readers = await Promise.all(Array.from({ length: 6 }, connect));
  const outcomes = readers.map(({ rows }) => rows(endless).catch(({ reason }) => reason));
  await project.commit(insert('orders', order(11, 4, 1)));
  expect((await project.warehouse.lookUp('totals', 4)).rows).toHaveLength(1);
  for await (const { type } of project.warehouse.subscribe('totals')) if (type === 'ready') break;
  for (const { session } of readers) session.cancel();
  expect(await Promise.all(outcomes)).toEqual(readers.map(() => 'cancelled'));
  expect(await readers[0].rows('select 1')).toEqual([[1]]);
});

test('a cursor can be closed while DuckDB is searching ahead of it, and its transaction goes on', async () => {
  const { session, rows } = await connect();
  await session.begin();
  const cursor = await session.open(endless);
  await project.commit(insert('orders', order(12, 4, 1)));
  cursor.close();
  await project.commit(insert('orders', order(13, 4, 1)));
  expect(await rows('from shop.orders where id >= 12')).toEqual([]);
});

test('outside a transaction, an unwanted result is ended without blocking the thread', async () => {
  const close = vi.spyOn(ResultStream.prototype, 'close');
  onTestFinished(() => close.mockRestore());
  const { session, rows } = await connect();
  (await session.open(endless)).close();
  await session.begin();
  (await session.open(endless)).close();
  await session.end();
  expect(await rows('select 1')).toEqual([[1]]);
  expect(close).not.toHaveBeenCalled();
});

test('sessions are limited in number', async () => {
  const [first] = await Promise.all(Array.from({ length: 8 }, connect));
  await expect(connect()).rejects.toMatchObject({ reason: 'busy' });
  first.session.close();
  await connect();
});

test('a query and an idle transaction run out of time', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const [idle, busy] = [await connect(), await connect()];
  await idle.session.begin();
  const [closed, running] = [once(idle.session.signal, 'abort'), busy.rows(endless)];
  vi.advanceTimersByTime(day);
  await expect(running).rejects.toMatchObject({ reason: 'timeout' });
  await closed;
  await expect(idle.rows('select 1')).rejects.toThrow('left waiting');
  vi.runOnlyPendingTimers();
});

test('closing the warehouse ends whatever readers are doing', async () => {
  const [holding, reading, running] = [await connect(), await connect(), await connect()];
  await holding.session.begin();
  const cursor = await reading.session.open('from range(1e12::bigint)');
  const outcome = running.rows(endless).catch(({ reason }) => reason);
  await project.stop();
  expect(await outcome).toBe('closed');
  await expect(cursor.next()).rejects.toMatchObject({ reason: 'closed' });
});
