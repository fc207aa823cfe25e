import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { insert, until } from '../support/live-project.ts';
import { ServedProject, SHOP } from './served.ts';

const project = new ServedProject({ ...SHOP, settings: 'serve: { http: 0 }' });
let lastId = 100;
const order = (merchant: number, amount = '1.00') => insert('orders', { id: ++lastId, merchant, amount });

beforeAll(async () => {
  await project.start();
  await project.commit(order(7, '10.50'));
});

afterAll(() => project.dispose());

test('JSON has the columns, exact values, and parameters that stay data', async () => {
  const sql = 'select total, 9007199254740993 as big, $2 as "__proto__" from totals where merchant = $1';
  const { json, text } = await project.query(sql, { parameters: [7, "'; drop"] });
  expect(json).toMatchObject({ columns: [{ type: 'DECIMAL(38,2)' }, {}, {}], notices: [], truncated: false });
  expect(text).toContain(`"rows":[{"total":"10.50","big":"9007199254740993","__proto__":"'; drop"}]`);
});

test('JSON has the values that the library gives, of every type', async () => {
  const instants =
    "'2025-01-31 01:02:03.04', '2025-01-31', '0044-03-15 (BC) 12:00:00', '12345-01-01', '0001-01-01', '0001-12-31 (BC) 23:59:59.999999', '1969-12-31 23:59:59.5', '1600-02-29 00:00:00.000001', 'infinity', '-infinity'";
  const samples = {
    boolean: 'true, false',
    tinyint: '-128, 127',
    utinyint: '255',
    smallint: '-32768',
    usmallint: '65535',
    integer: '-2147483648, 0',
    uinteger: '4294967295',
    bigint: '9007199254740991, 9007199254740992, -9007199254740992',
    ubigint: '1, 18446744073709551615',
    uhugeint: "'1', '18446744073709551615', '340282366920938463463374607431768211455'",
    hugeint:
      "'1', '-1', '9007199254740991', '9223372036854775808', '-9223372036854775809', '18446744073709551616', '-170141183460469231731687303715884105727'",
    double: "'1', '0.1', '1e300', '5e-324', '1e-5', '1e15', '123456789012.25', 'nan', 'inf', '-inf'",
    float: "'0.1', 'nan', '-inf'",
    'decimal(38,4)': '-0.5, 0, 12345678901234567890.5',
    'decimal(2,2)': '0.5, -0.05, 0',
    'decimal(5,0)': '7',
    'decimal(9,9)': '-0.999999999',
    'decimal(18,2)': '-9999999999999999.99',
    'decimal(19,0)': '9999999999999999999',
    'decimal(38,38)': `'-0.${'9'.repeat(38)}', '0'`,
    uuid: "'f81d4fae-7dec-11d0-a765-00a0c91e6bf6', '00000000-0000-0000-0000-000000000001'",
    date: instants,
    timestamp: instants,
    timestamptz: instants,
    varchar: `'', 'é"\\😀', chr(0) || chr(10) || chr(65279), 'null', chr(65279) || 'é', repeat('long', 3000)`,
    blob: "'a\\x5C\\xFF'",
    'integer[]': '[1, null]',
    json: `'{"a": 1e999}'`,
    "enum('a\"')": `'a"'`,
  };
  const columns = Object.entries(samples).map(
    ([type, values], at) => `unnest([${values}, null]::${type}[]) as "${at}'""${at}"`,
  );
  for (const sql of [`select ${columns}`, 'describe totals'])
    expect((await project.query(sql)).json.rows).toEqual((await project.warehouse.query(sql)).rows);
});

test('an infinite time of any precision is no date', async () => {
  const { json } = await project.query("select 'infinity'::timestamp_s as s, '-infinity'::timestamp_ms as ms");
  expect(json.rows).toEqual([{ s: 'infinity', ms: '-infinity' }]);
});

test.each([
  [0, 0, true],
  [2048, 2048, true],
  [5000, 5000, false],
  [undefined, 5000, false],
])('with maxRows %s, %i of 5,000 rows come in order', async (maxRows, length, truncated) => {
  const { json } = await project.query('from range(5000) order by 1', { maxRows });
  expect(json).toMatchObject({ truncated, rows: Array.from({ length }, (_, range) => ({ range })) });
});

test('rows that are sent in several pieces are whole, as JSON and as CSV', async () => {
  const sql = `select range::text as n, repeat(if(range % 7 = 0, '"', 'é'), range % 500) as text from range(3000)`;
  const { rows } = await project.warehouse.query(sql);
  expect((await project.query(sql)).json.rows).toEqual(rows);
  expect(parse((await project.query(sql, { format: 'csv' })).text, { columns: true })).toEqual(rows);
});

test('CSV keeps text as text, and NULL apart from empty text', async () => {
  const sql = `select '=1+1' as "@a", '' as b, null::text as c, -1.50 as d, 'x,"y"' || chr(10) as e, [1, 2] as f, date '2025-01-31' as g`;
  const { text, headers } = await project.query(sql, {}, { headers: { accept: 'text/csv' } });
  expect(headers['content-type']).toContain('text/csv');
  expect(text).toBe(`'@a,b,c,d,e,f,g\n'=1+1,"",,-1.50,"x,""y""\n","[1,2]",2025-01-31\n`);
  expect((await project.query('select 1 as n where false', { format: 'csv' })).text).toBe('n\n');
});

test('Parquet reads back as the same rows', async () => {
  const { bytes } = await project.query('from totals where merchant = $1', { format: 'parquet', parameters: [7] });
  const path = join(project.dir, 'result.parquet');
  writeFileSync(path, bytes);
  expect((await project.warehouse.query(`from '${path}'`)).rows).toEqual([{ merchant: 7, orders: 1, total: '10.50' }]);
});

test.each([
  ['json', JSON.parse],
  ['csv', parse],
])('a failure after the first rows breaks both the response and its %s', async (format, read) => {
  // More than DuckDB computes ahead of its reader.
  const sql = "select if(range = 150000, error('late'), repeat('x', 100)) as a from range(150001)";
  const { status, complete, text } = await project.query(sql, { format });
  expect([status, complete]).toEqual([200, false]);
  expect(text.slice(-200)).toContain('late');
  expect(() => read(format === 'csv' ? text.slice(-1000) : text)).toThrow(/Quote Not Closed|JSON/);
});

test.each([
  [{ sql: 'selec 1' }, 400, 'syntax'],
  [{ sql: 'delete from totals' }, 400, 'SELECT'],
  [{ sql: "select error('early')" }, 400, 'early'],
  [{ sql: 'select 1', params: [] }, 400, 'params'],
  [{ sql: 'select 1', format: 'csv', maxRows: 1 }, 400, 'LIMIT'],
  ['{"sql":"select $1","parameters":[9007199254740993]}', 400, 'as a string'],
  ['{"sql":', 400, 'JSON'],
])('%j is refused with %i', async (body, status, words) => {
  const answer = await project.call('/v1/query', { body });
  expect(answer).toMatchObject({ status, json: { error: { message: expect.stringContaining(words) } } });
});

test('a body past the limit is refused unread', async () => {
  const headers = { 'content-length': String(5 * 2 ** 20) };
  expect((await project.call('/v1/query', { body: '{', headers })).status).toBe(413);
});

test('a reader that stops reading holds up no tick, and its query ends when it leaves', async () => {
  const response = await project.send('/v1/query', { body: { sql: 'from range(100000000000)', format: 'csv' } });
  await project.commit(order(1));
  const sessions = (count: number) =>
    until(async () => (await project.call('/metrics')).text.includes(`\nfreshet_sessions ${count}\n`));
  await sessions(1);
  response.destroy();
  await sessions(0);
});

test('a query and a look-up can wait for what was just written', async () => {
  project.append([order(20)]);
  expect((await project.query('from totals where merchant = 20', { wait: {} })).json.rows).toHaveLength(1);
  project.append([order(20)]);
  const { json } = await project.call('/v1/relations/totals/rows?merchant=20&wait.source=shop');
  expect(json.rows).toMatchObject([{ orders: 2 }]);
});
