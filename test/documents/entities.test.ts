import { expect, test } from 'vitest';
import { Random } from '../support/random.ts';
import { startLoader } from './support.ts';

const mileage = (vin: string, ...kms: number[]) => ({
  vin,
  mileageHistory: kms.map((km) => ({ date: '2020-01-01', km })),
});
const plates = (vin: string, ...years: number[]) => ({
  vin,
  plateHistory: years.map((year) => ({ date: `${year}-06-01`, plate: `P${year}` })),
});

test.each([{}, { key: 'vin' }])('roots of only a key and arrays fold into one table, with %j', async (settings) => {
  const api = await startLoader(settings);
  await api.load([mileage('A', 5000, 12000), mileage('B', 20000), mileage('C', 10)]);
  await api.load([plates('A', 2010, 2014), plates('B', 2014, 2016), plates('D', 2011)]);
  expect(await api.counts()).toEqual({ vehicles: 4, vehicle_mileage_history: 4, vehicle_plate_history: 5 });
  const sql = `select distinct vin from api.vehicles join api.vehicle_mileage_history m using (vin)
    join api.vehicle_plate_history p using (vin) where km > 10000 and p._position = 2 and year(p.date) = 2014`;
  expect(await api.rows(sql)).toEqual([['A']]);
  const byId =
    'select count(*) from api.vehicles v join api.vehicle_plate_history p on p._parent = v._id and p.vin = v.vin';
  expect(await api.rows(byId)).toEqual([[5]]);
  await api.expectRebuilt();
});

test("a car that is sent again replaces its readings, and leaves another API's arrays alone", async () => {
  const api = await startLoader(
    { key: 'vin' },
    { total: 'select vin, sum(km) as km, max(km) as most from api.vehicle_mileage_history group by vin' },
  );
  await api.load([mileage('A', 1, 2, 3), plates('A', 2010)]);
  await api.load([mileage('A', 7)]);
  expect(await api.counts()).toEqual({ vehicles: 1, vehicle_mileage_history: 1, vehicle_plate_history: 1 });
  expect(await api.rows('select km::int, most from total')).toEqual([[7, 7]]);
  await api.load([mileage('A')]);
  expect(await api.counts()).toEqual({ vehicles: 1, vehicle_mileage_history: 0, vehicle_plate_history: 1 });
  await api.expectModelsRight();
});

test('an embedded object with an id has one table, and copies that differ are versions', async () => {
  const api = await startLoader();
  const ann = { id: 7, login: 'ann', admin: false };
  await api.load([{ title: 'a', user: ann, reviewers: [ann, { ...ann, id: 8 }] }], { endpoint: 'issues' });
  await api.load(
    [
      '{"title":"b","user":{ "admin":false, "login":"\\u0061nn", "id":7 }}',
      { title: 'c', user: { ...ann, admin: true } },
    ],
    { endpoint: 'issues' },
  );
  expect(await api.counts()).toEqual({ issues: 3, users: 3, issue_reviewers: 2 });
  expect(
    await api.rows('select title, user_id, admin from api.issues i join api.users u on u._id = i._user order by 1'),
  ).toEqual([
    ['a', 7, false],
    ['b', 7, false],
    ['c', 7, true],
  ]);
  await api.expectRebuilt();
});

test('a guessed key overwrites nothing', async () => {
  const api = await startLoader();
  await api.load([{ id: 1, tags: ['a', 'b'] }]);
  await api.load([{ id: 1, tags: ['b', 'a'] }, { id: '1', tags: [] }, { tags: ['c'] }], { endpoint: 'x' });
  await api.expectRebuilt();
  expect(await api.counts()).toEqual({ api: 4, api_tags: 5 });
});

test.each([
  ['no key', 'zip', {}],
  ['a guessed key', 'id', {}],
  ['a declared key', 'zip', { key: 'zip' }],
])('records with %s stay in their table when an endpoint of envelopes is given `records`', async (_, key, settings) => {
  const api = await startLoader(settings);
  const page = (...numbers: number[]) => ({
    page: 1,
    total_pages: 3,
    data: numbers.map((number) => ({ [key]: number, regionName: `R${number}`, clinics: [{ beds: number }] })),
  });
  const same = { endpoint: 'regions', file: 'regions.json', replace: true };
  await api.load([page(1, 2)], same);
  await api.load([page(1, 2, 3)], { ...same, records: 'data' });
  await api.load([{ error: 'busy' }], { endpoint: 'regions' });
  expect(await api.rows('select region_name from api.regions order by 1')).toEqual([['R1'], ['R2'], ['R3']]);
  expect(await api.counts()).toMatchObject({ region_responses: 1, region_clinics: 3 });
  await api.expectRebuilt();
  await api.load([page(4), ...page(5).data], { endpoint: 'regions', into: 'other' });
  expect(await api.rows('select region_name from other.regions order by 1')).toEqual([['R4'], ['R5']]);
});

test("an envelope's records take the name and the key, even after an error came first", async () => {
  const api = await startLoader({ key: 'no' });
  const page = (...results: object[]) => ({ count: results.length, next: null, results });
  await api.load([page()], { endpoint: 'cars' });
  await api.load([page({ no: 1, parts: ['a', 'b'] }, { no: 2, parts: ['c'] })], { endpoint: 'cars' });
  await api.load([page({ no: 1, parts: ['d'] })], { endpoint: 'cars' });
  expect(await api.rows('select no, value from api.cars join api.car_parts using (no) order by 1')).toEqual([
    [1, 'd'],
    [2, 'c'],
  ]);
  await api.load([{ error: 'busy' }], { endpoint: 'owners' });
  await api.load(
    [
      { no: 1, name: 'a' },
      { no: 1, name: 'b' },
    ],
    { endpoint: 'owners' },
  );
  expect(await api.rows('select name from api.owners where no = 1')).toEqual([['b']]);
});

test('fields that only say more about a repeated id move to a table of their own', async () => {
  const api = await startLoader();
  const models = Array.from({ length: 12 }, (_, n) => ({ Model: `m${n}`, Make_ID: n % 2, Make_Name: `make ${n % 2}` }));
  await api.load(models, { endpoint: 'models' });
  await api.load([{ Model: 'x', Make_ID: 1, Make_Name: 'renamed' }, { Model: 'y' }], { endpoint: 'models' });
  expect(await api.types('models')).toEqual({ model: 'VARCHAR', make_id: 'BIGINT' });
  expect(await api.rows('select make_id, make_name from api.makes order by all')).toEqual([
    [0, 'make 0'],
    [1, 'make 1'],
    [1, 'renamed'],
  ]);
  await api.expectRebuilt();
});

test('the test of third normal form finds what a pin leaves in place', async () => {
  const api = await startLoader({ tables: { makes: { key: [] } } });
  await api.load(
    Array.from({ length: 12 }, (_, n) => ({ n, make_id: n % 2, make: `m${n % 2}`, t1: n, t2: n, t3: n })),
    { endpoint: 'models' },
  );
  const [schema] = await api.warehouse.schemas([], { check: true });
  expect(schema?.check?.violations).toEqual([
    { table: 'models', kind: 'repeating group', columns: ['t1', 't2', 't3'] },
    { table: 'models', kind: 'dependency', id: 'make_id', columns: ['make'], chance: 0.5 ** 10 },
  ]);
});

test('files that come, change and empty leave just what the last of each key would give', async () => {
  const random = new Random(5);
  const view = `select o.no, o.note, c.id, c.name, l._position, l.qty from api.orders o
    left join api.customers c on c._id = o._customer left join api.order_lines l on l._parent = o._id`;
  const api = await startLoader(
    { key: 'no' },
    { flat: view, sums: 'select no, sum(qty) as qty, min(qty) as least from api.order_lines group by no' },
  );
  const order = (no = random.below(6)) => ({
    no,
    note: `n${random.below(3)}`,
    customer: { id: random.below(3), name: random.pick(['a', 'b']), vip: true },
    lines: random.times(no === 9 ? 1 : random.below(3), () => ({ qty: random.below(1000) })),
  });
  const files = new Map<string, ReturnType<typeof order>[]>();
  const running = api.warehouse.run();
  for (let step = 0; step < 25; step++) {
    const file = step === 0 ? 'first.jsonl' : `${random.below(3)}.jsonl`;
    const orders = step === 0 ? [order(9)] : random.times(random.below(5), () => order());
    if (JSON.stringify(files.get(file)?.[0]) === JSON.stringify(orders[0])) continue;
    files.delete(file);
    files.set(file, orders);
    await api.load(orders, { file, endpoint: 'orders', replace: true });
    const latest = [...new Map([...files.values()].flat().map((it) => [it.no, it])).values()];
    const expected = latest.flatMap(({ no, note, customer: { id, name }, lines }) =>
      lines.length > 0
        ? lines.map(({ qty }, at) => [no, note, id, name, at + 1, qty])
        : [[no, note, id, name, null, null]],
    );
    expect((await api.rows('from flat')).map(String).sort()).toEqual(expected.map(String).sort());
    expect(await api.counts()).toEqual({
      orders: latest.length,
      customers: new Set(latest.map(({ customer }) => JSON.stringify(customer))).size,
      order_lines: latest.flatMap(({ lines }) => lines).length,
    });
  }
  await api.expectModelsRight();
  await Promise.all([api.warehouse.close(), running]);
});

test('more rows than a row group, from one page, all arrive and are found again', async () => {
  const api = await startLoader();
  const people = Array.from({ length: 130_000 }, (_, id) => ({ id, n: 1 }));
  await api.load([{ day: 1, people }]);
  await api.load([{ day: 2, people: people.slice(-5) }]);
  expect(await api.rows('select (select count(*) from api.people), (select count(*) from api.api_people)')).toEqual([
    [130_000, 130_005],
  ]);
});

test('under a declared key, nothing of a like shape overwrites a record', async () => {
  const api = await startLoader({ key: 'id' });
  const named = (id: number, name: string) => ({ id, name, slug: name });
  await api.load(
    [
      { ...named(1, 'saw'), category: named(2, 'tools') },
      { ...named(2, 'axe'), category: named(1, 'garden') },
    ],
    { endpoint: 'products' },
  );
  await api.load([named(1, 'ann')], { endpoint: 'customers' });
  await api.load([{ count: 1, results: [named(1, 'acme')] }], { endpoint: 'suppliers' });
  await api.load([{ count: 1, results: [named(1, 'oslo')] }], { endpoint: 'cities' });
  await api.load([{ id: 7, title: 'x', customer: { id: 1, name: 'stale' } }], { endpoint: 'issues' });
  expect(await api.counts()).toMatchObject({ products: 2, categories: 2, customers: 1, suppliers: 1, cities: 1 });
  await api.expectRebuilt();
});

test('a file that is cut short removes nothing', async () => {
  const api = await startLoader();
  await api.load(['[{"n":1},{"n":2},{"n":3}]'], { file: 'things.json' });
  await api.load(['[{"n":1},{"n":2,'], { file: 'things.json', replace: true });
  expect(await api.counts()).toEqual({ things: 3 });
});

test('parents with the same key share its column in a child table', async () => {
  const loader = await startLoader();
  const owners = [{ email: 'a@b.c', since: 2020 }];
  await loader.load([{ vin: 'A', year: 2001, color: 'red', owners }], { endpoint: 'cars' });
  await loader.load([{ vin: 'B', price: 5, dealer: 'Bo', owners }], { endpoint: 'offers' });
  const parents = await loader.rows(
    "select table_name, refers_to from api._relations where column_name = 'vin' and kind = 'parent' order by 2",
  );
  expect(parents.map(([, parent]) => parent)).toEqual(['cars', 'offers']);
  expect(await loader.rows(`select vin from api.${parents[0]?.[0]} order by 1`)).toEqual([['A'], ['B']]);
  await loader.expectRebuilt();
});

test('the log names the table that a folded shape grew into', async () => {
  const loader = await startLoader();
  await loader.load([{ vin: 'A', trips: [{ km: 1 }] }], { file: 'mileage.jsonl' });
  await loader.load([{ vin: 'A', plates: [{ plate: 'X' }] }]);
  await loader.load([{ vin: 'B', body: 'van', trips: [{ km: 2 }] }]);
  const [[table] = []] = await loader.rows("select table_name from api._decisions where decision = 'extended'");
  expect(await loader.types(String(table))).toHaveProperty('body');
});

test('under a key such as id, files that are named for different things stay apart', async () => {
  const loader = await startLoader({ key: 'id' });
  const load = (file: string, name: string) => loader.load([{ id: 1, name, email: 'a@b.c' }], { file });
  await load('customers.json', 'Ann');
  await load('suppliers/1.json', 'Acme');
  await load('new-suppliers-2.json', 'Acme Ltd');
  await load('updates.json', 'Anne');
  await loader.open({ key: 'id', freeze: true });
  expect((await load('carriers.json', 'Van')).unfit).toBe(1);
  expect(await loader.rows('select c.name, s.name as other from api.customers c, api.suppliers s')).toEqual([
    ['Anne', 'Acme Ltd'],
  ]);
});

test.each(['together', 'one by one'])(
  'a response of one record and then one of many fill one table, %s',
  async (how) => {
    const loader = await startLoader();
    const row = (km: number) => `<trip><km>${km}</km><by>car</by><to>Rome</to></trip>`;
    const files = [loader.write('1.xml', `<r>${row(1)}</r>`), loader.write('2.xml', `<r>${row(2)}${row(3)}</r>`)];
    for (const paths of how === 'together' ? [files] : files.map((file) => [file]))
      await loader.warehouse.ingest(paths, { into: 'api' });
    expect(await loader.rows('select km::int from api.trips order by 1')).toEqual([[1], [2], [3]]);
    await loader.expectRebuilt();
  },
);

test('a table may have the name of what every object has', async () => {
  const api = await startLoader({});
  await api.load([{ team: 'Lotus' }], { endpoint: 'constructor' });
  expect(await api.counts()).toEqual({ constructor: 1 });
});
