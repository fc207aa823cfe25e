import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { checkProject } from '../../src/index.ts';
import { insert, remove } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = `create table sales (id int primary key, shop text, amount numeric(12, 2), units int, weight float8,
  sold timestamptz, logged timestamp, zone text);`;
const roundings = ['half_up', 'half_even', 'down', 'up', 'floor', 'ceiling'];

const abs = (value: bigint) => (value < 0n ? -value : value);

function divide(n: bigint, d: bigint, rounding: string) {
  const [quotient, twiceRest, isNegative] = [abs(n) / abs(d), (abs(n) % abs(d)) * 2n, n < 0n !== d < 0n];
  const goesUp = {
    half_up: twiceRest >= abs(d),
    half_even: twiceRest > abs(d) || (twiceRest === abs(d) && quotient % 2n === 1n),
    down: false,
    up: twiceRest > 0n,
    floor: twiceRest > 0n && isNegative,
    ceiling: twiceRest > 0n && !isNegative,
  }[rounding];
  return (quotient + (goesUp ? 1n : 0n)) * (isNegative ? -1n : 1n);
}

function decimal(digits: bigint, scale: number) {
  const text = String(abs(digits)).padStart(scale + 1, '0');
  return `${digits < 0n ? '-' : ''}${scale > 0 ? `${text.slice(0, -scale)}.${text.slice(-scale)}` : text}`;
}

/** The same for the same seed. Half have one or two digits, so that ties are common. */
function digitsFor(seed: string, width: number) {
  const bytes = createHash('sha256').update(seed).digest();
  const length =
    bytes.readUInt8(0) % 2 ? Math.min(width, 1 + (bytes.readUInt8(1) % 2)) : 1 + (bytes.readUInt8(1) % width);
  return (BigInt(`0x${bytes.toString('hex')}`) % 10n ** BigInt(length)) * (bytes.readUInt8(2) % 2 ? -1n : 1n);
}

test('divides as BigInt does, at any scales and with each rounding', async () => {
  const { warehouse } = await startProject({ schema });
  const shapes = [
    ['decimal(12, 2)', 12, 2, 'integer', 9, 0, 2],
    ['decimal(38, 2)', 34, 2, 'bigint', 18, 0, 4],
    ['decimal(38, 18)', 34, 18, 'decimal(38, 18)', 37, 18, 2],
    ['decimal(18, 6)', 18, 6, 'decimal(4, 1)', 4, 1, 0],
    ['decimal(2, 2)', 2, 2, 'decimal(3, 3)', 3, 3, 30],
    ['hugeint', 37, 0, 'hugeint', 37, 0, 0],
  ] as const;
  for (const [aType, aWidth, aScale, bType, bWidth, bScale, scale] of shapes) {
    const pairs = Array.from({ length: 1500 }, (_, at) => ({
      a: digitsFor(`a${aType}${at}`, aWidth),
      b: digitsFor(`b${aType}${at}`, bWidth) || 2n,
    }));
    const calls = ['', ...roundings.map((it) => `, '${it}'`)].map((it) => `exact_div(a, b, ${scale}${it})`);
    const { rows } = await warehouse.query(
      `select ${calls} from (select unnest(split($1, ' '))::${aType} as a, unnest(split($2, ' '))::${bType} as b)`,
      [pairs.map(({ a }) => decimal(a, aScale)).join(' '), pairs.map(({ b }) => decimal(b, bScale)).join(' ')],
    );
    const expected = pairs.map(({ a, b }) =>
      ['half_up', ...roundings].map((rounding) =>
        decimal(divide(a * 10n ** BigInt(scale + bScale), b * 10n ** BigInt(aScale), rounding), scale),
      ),
    );
    expect(rows.map(Object.values)).toEqual(expected);
  }
  const fails = (call: string, why: string) => expect(warehouse.query(`select ${call}`)).rejects.toThrow(why);
  await fails('exact_div(1, 30, 38)', 'from 0 to 37');
  await fails('exact_div(1, 3, -1)', 'from 0 to 37');
  await fails('exact_div(1, 0, 2)', 'cannot divide by zero');
  await fails('exact_div(1::double, 3, 2)', 'take decimals and integers');
  await fails(`exact_div(1, 3, 2, 'nearest')`, 'half_up, half_even');
  await fails(`exact_div(${'9'.repeat(38)}, 1, 2)`, 'Could not convert');
  const { rows } = await warehouse.query('select exact_div(null, 0, 2) as a, exact_div(1, null, 2) as b');
  expect(rows).toEqual([{ a: null, b: null }]);
});

test('keeps an exact average as an additive stage', async () => {
  const means = `select shop, exact_avg(amount, 2), exact_avg(amount, 2, 'half_even') from sales group by shop`;
  const project = await startProject({ schema, models: { means } });
  const sale = (id: number, shop: string, amount: string | null) => insert('sales', { id, shop, amount });
  await project.commit(sale(1, 'a', '0.02'), sale(2, 'a', '0.03'), sale(3, 'a', '9.00'), sale(4, 'a', null));
  await project.commit(remove('sales', { id: 3 }), sale(5, 'b', null));
  expect(await project.rows('means')).toEqual([
    ['a', '0.03', '0.02'],
    ['b', null, null],
  ]);
  const [{ strategy, stages }] = await project.warehouse.explain('means');
  expect([strategy, stages[0].strategy]).toEqual(['incremental', 'additive']);
  expect(await project.unverified()).toEqual([]);
});

test("gives each row's local time, taking a TIMESTAMP as UTC whatever the project's zone", async () => {
  const project = await startProject({
    schema,
    settings: 'time_zone: Asia/Tokyo',
    models: { local: 'select id, to_local_time(sold, zone), to_local_time(logged, zone) from sales' },
  });
  const sale = (id: number, time: string, zone: string | null) =>
    insert('sales', { id, sold: `${time}Z`, logged: time, zone });
  await project.commit(
    sale(1, '2024-03-10T06:59:00', 'America/New_York'),
    sale(2, '2024-03-10T07:00:00', 'America/New_York'),
    sale(3, '2024-12-31T20:00:00', 'Asia/Kolkata'),
    sale(4, '2024-12-31T20:00:00', null),
  );
  expect(await project.rows('local')).toEqual([
    [1, '2024-03-10 01:59:00', '2024-03-10 01:59:00'],
    [2, '2024-03-10 03:00:00', '2024-03-10 03:00:00'],
    [3, '2025-01-01 01:30:00', '2025-01-01 01:30:00'],
    [4, null, null],
  ]);
  expect((await project.warehouse.explain('local'))[0].strategy).toBe('incremental');
  expect(await project.unverified()).toEqual([]);
  const { rows } = await project.warehouse.query(
    `select to_local_time('2024-01-01 00:00', 'Asia/Jakarta') as bare, to_local_time('2024-01-01 00:00+02', 'UTC') as offset`,
  );
  expect(rows).toEqual([{ bare: '2024-01-01 07:00:00', offset: '2023-12-31 22:00:00' }]);
  await expect(project.warehouse.query(`select to_local_time(now(), 'Mars/Olympus')`)).rejects.toThrow('Mars/Olympus');
});

test('check names each column in which money turns into a float, and no other', async () => {
  const project = await startProject({
    schema,
    files: { 'functions/share.sql': 'create macro share_of(a, b) as a / b;' },
    models: {
      rows: `with each as (select id, amount / units as price, units / 2 as half, weight from sales)
        select id, round(price, 2) * 3 as triple, half, weight / 2 as light, 100.0 * id / 7 as percent,
          case when price > 1 then weight end as heavy from each`,
      groups: `select shop, avg(amount) as mean, avg(units) as units, share_of(sum(amount), count(*)) as each,
        exact_avg(amount, 2) as exact, count(amount / 2) / 2 as counted from sales group by shop`,
      running: 'select id, avg(amount) over (partition by shop) as mean from sales union all select 0, 1e0',
    },
  });
  const warnings = (await checkProject(project.dir)).filter(({ message }) => message.includes('float'));
  expect(warnings.map(({ subject, message, hint }) => `${subject}: ${message} ${hint}`)).toEqual([
    expect.stringMatching(/^model groups: The column mean .* exact_avg\(/),
    expect.stringMatching(/^model groups: The column each .* exact_div\(/),
    expect.stringMatching(/^model rows: The column triple .* exact_div\(/),
    expect.stringMatching(/^model running: The column mean .* exact_avg\(/),
  ]);
});
