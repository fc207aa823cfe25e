import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { binary, buildBinary, freshet, json, putOrder, sampleProject, startProgram } from './binary.ts';

buildBinary();

test('a new project checks, runs, and answers each command', async () => {
  const cwd = await sampleProject();
  expect(await freshet(['check'], { cwd })).toMatchObject({ status: 0, stdout: expect.stringContaining('0 errors') });
  expect(existsSync(join(cwd, '.freshet'))).toBe(false);
  expect(await freshet(['run', '--once'], { cwd })).toEqual({
    status: 0,
    stdout: '',
    stderr: expect.stringContaining('Caught up: 3 changes'),
  });

  const sql = 'select * from customer_totals order by 1';
  expect((await freshet(['query', sql], { cwd })).stdout.split('\n')).toEqual([
    'customer  orders   total',
    '────────  ──────  ──────',
    'Acme           2  150.25',
    'Globex         1   75.50',
    '(2 rows)',
    '',
  ]);
  expect(await freshet(['query', '-', '--format', 'csv'], { cwd, input: `-- totals\n${sql};\n` })).toEqual({
    status: 0,
    stdout: 'customer,orders,total\nAcme,2,150.25\nGlobex,1,75.50\n',
    stderr: '',
  });
  expect(await json(cwd, 'query', 'select 9007199254740993 as big, 1.10 as exact, 3 as small')).toEqual([
    { big: '9007199254740993', exact: '1.10', small: 3 },
  ]);
  expect(await json(cwd, 'explain')).toEqual([
    { model: 'customer_totals', strategy: 'incremental', stages: expect.any(Array), reason: null },
  ]);
  expect(await json(cwd, 'status')).toMatchObject({ running: false, models: [{ state: 'current', rows: 2 }] });

  const printed = async (...args: string[]) => (await freshet(args, { cwd })).stdout;
  expect(await printed('explain', 'customer_totals')).toMatch(/^customer_totals: incremental\n {2}stage /);
  expect(await printed('explain', '--format', 'csv')).toMatch(/^customer_totals,incremental,/m);
  expect(await printed('status')).toMatch(/^app\.orders +current +3 /m);
  expect(await printed('status', '--format', 'csv')).toMatch(/^model,customer_totals,current,2,/m);
  expect(await printed('verify')).toMatch(/^customer_totals +match +2 +0 +0$/m);
  expect(await freshet(['explain', 'nothing'], { cwd })).toMatchObject({ status: 1, stdout: '' });
});

test('check exits 1, naming the file at fault', async () => {
  const cwd = await sampleProject({ 'models/broken.sql': 'select nothing from app.orders' });
  expect(await freshet(['check'], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^error .*models\/broken\.sql.*nothing/m),
  });
});

test('run --once exits 1 while a row keeps a model paused, and readers get a notice', async () => {
  const cwd = await sampleProject({ 'models/cents.sql': 'select id, amount::tinyint as small from app.orders' });
  expect((await freshet(['run', '--once'], { cwd })).status).toBe(0);
  putOrder(cwd, 4, 'Initech', '5000.00');
  expect(await freshet(['run', '--once'], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/cents is paused: .*5000/s),
  });
  expect((await freshet(['status'], { cwd })).stdout).toMatch(/cents is paused: .*5000/s);
  expect(await freshet(['query', 'select count(*) n from cents', '--format', 'csv'], { cwd })).toEqual({
    status: 0,
    stdout: 'n\n3\n',
    stderr: expect.stringMatching(/^warning: .*cents/m),
  });
  putOrder(cwd, 4, 'Initech', '50.00');
  expect((await freshet(['run', '--once'], { cwd })).status).toBe(0);
});

test('verify prints the rows of a corrupted model and exits 1', async () => {
  const cwd = await sampleProject({ 'models/shouted.sql': 'select id, upper(customer) as loud from app.orders' });
  await freshet(['run', '--once'], { cwd });
  const instance = await DuckDBInstance.create(join(cwd, '.freshet', 'warehouse.duckdb'));
  const store = await instance.connect();
  const tables = await store.runAndReadAll(`select c.schema_name, c.table_name, c.column_name
    from duckdb_columns() c join duckdb_tables() using (table_oid) where data_type = 'VARCHAR'`);
  for (const [schema, table, column] of tables.getRows()) {
    await store.run(`update "${schema}"."${table}" set "${column}" = 'WRONG' where "${column}" = 'GLOBEX'`);
  }
  store.closeSync();
  instance.closeSync();

  const { status, stdout } = await freshet(['verify'], { cwd });
  expect(status).toBe(1);
  expect(stdout).toMatch(/^shouted +mismatch +3 +1 +1$/m);
  expect(stdout).toMatch(/^missing +2 +GLOBEX$/m);
  expect(stdout).toMatch(/^extra +2 +WRONG$/m);
  expect(await freshet(['verify', '--format', 'csv'], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^shouted,mismatch,.*extra,.*WRONG/m),
  });
  expect((await freshet(['verify', 'customer_totals'], { cwd })).status).toBe(0);
});

test('text in the data cannot drive the terminal or a spreadsheet', async () => {
  const cwd = await sampleProject();
  const text = '=1+1\u001b[2J\u009b2J\n';
  putOrder(cwd, 4, text, '-5.00');
  await freshet(['run', '--once'], { cwd });
  const sql = 'select customer, amount from app.orders where id = 4';
  const printed = async (format: string) => (await freshet(['query', sql, '--format', format], { cwd })).stdout;
  expect(await printed('table')).toContain('=1+1\\u001b[2J\\u009b2J\\n   -5.00');
  expect(await printed('csv')).toBe(`customer,amount\n"'${text}",-5.00\n`);
  const asJson = await printed('json');
  expect(asJson).not.toContain('\u009b');
  expect(JSON.parse(asJson)).toEqual([{ customer: text, amount: '-5.00' }]);
});

test('a closed pipe is quiet, and a full disk is not', async () => {
  const cwd = await sampleProject();
  const shell = (tail: string) => {
    const script = `set -o pipefail; "$0" "$1" query "select * from range(100000)" --format csv ${tail}`;
    return startProgram('bash', ['-c', script, process.execPath, binary()], { cwd }).ended;
  };
  expect(await shell('| head -n 2')).toEqual({ status: 0, stdout: 'range\n0\n', stderr: '' });
  if (existsSync('/dev/full')) {
    expect(await shell('> /dev/full')).toMatchObject({ status: 1, stderr: expect.stringContaining('ENOSPC') });
  }
});
