import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openWarehouse } from '../../src/index.ts';
import {
  buildBinary,
  eventually,
  freshet,
  json,
  library,
  putOrder,
  sampleProject,
  start,
  startProgram,
  startRun,
} from '../cli/binary.ts';
import { scratchDir } from '../cli/scratch.ts';

buildBinary();

const COUNT = 'select sum(orders)::integer as n from customer_totals';

async function open(dir: string) {
  const warehouse = await openWarehouse(dir);
  onTestFinished(() => warehouse.close());
  return warehouse;
}

function script(dir: string, body: string) {
  const text = `import { openWarehouse } from ${JSON.stringify(library())};
    const warehouse = await openWarehouse(${JSON.stringify(dir)}); ${body}`;
  return startProgram(process.execPath, ['--input-type=module', '-e', text]).ended;
}

test.each(['SIGINT', 'SIGTERM'] as const)('commands read while run holds the store, until %s', async (signal) => {
  const dir = await sampleProject();
  const run = await startRun(dir);
  putOrder(dir, 4, 'Initech', '1.00');
  await eventually(async () => expect(await json(dir, 'query', COUNT)).toEqual([{ n: 4 }]));
  expect(await json(dir, 'verify')).toMatchObject([{ result: 'match' }]);
  expect(await json(dir, 'explain', 'customer_totals')).toHaveLength(1);
  expect(await json(dir, 'check')).not.toContainEqual(expect.objectContaining({ level: 'error' }));
  expect(await freshet(['run', '--once', '--project', dir])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`Process ${run.child.pid} is already running`),
  });
  const mistakes = () =>
    Promise.all(
      ['select * from nothing', 'delete from app.orders'].map((sql) => freshet(['query', sql], { cwd: dir })),
    );
  const throughSocket = await mistakes();

  run.child.kill(signal);
  expect(await run.ended).toMatchObject({ status: 0, stdout: '' });
  expect(throughSocket).toMatchObject([{ status: 1 }, { status: 1 }]);
  expect(await mistakes()).toEqual(throughSocket);
  expect(await json(dir, 'query', COUNT)).toEqual([{ n: 4 }]);
});

test('after kill -9 in a deep folder, an open reader takes the store over and replaces the stale socket', async () => {
  const dir = await sampleProject({}, join(scratchDir(), 'deep'.repeat(40)));
  const run = await startRun(dir);
  const reader = await open(dir);
  expect((await reader.status()).running).toBe(true);
  run.child.kill('SIGKILL');
  await run.ended;
  expect(existsSync(join(dir, '.freshet', 'private', 'socket'))).toBe(true);
  expect((await reader.query(COUNT)).rows).toEqual([{ n: 3 }]);
  expect(await json(dir, 'query', COUNT)).toEqual([{ n: 3 }]);
});

test('run waits for a process that only reads', async () => {
  const dir = await sampleProject();
  const reader = await open(dir);
  const run = start(['run', '--once', '--project', dir]);
  await eventually(() => expect(run.stderr).toContain(`Waiting for process ${process.pid}`));
  await reader.close();
  expect((await run.ended).status).toBe(0);
  await expect(reader.status()).rejects.toThrow('closed');
});

test('commands that start together all succeed', async () => {
  const dir = await sampleProject();
  await freshet(['run', '--once', '--project', dir]);
  const run = freshet(['run', '--once', '--project', dir]);
  const answers = await Promise.all(Array.from({ length: 6 }, () => json(dir, 'query', COUNT)));
  expect(answers).toEqual(Array(6).fill([{ n: 3 }]));
  expect((await run).status).toBe(0);
});

test('one process can open a project twice', async () => {
  const dir = await sampleProject();
  const [first, second] = await Promise.all([open(dir), open(dir)]);
  await first.close();
  await second.run({ once: true });
  const third = await open(dir);
  expect((await third.query('select orders from customer_totals where customer = $1', ['Acme'])).rows).toEqual([
    { orders: 2 },
  ]);
});

test('only the holder loads DuckDB, and its socket does not keep it alive', async () => {
  const dir = await sampleProject();
  const body = `await warehouse.status();
    console.log(process.report.getReport().sharedObjects.some((path) => path.includes('duckdb')));`;
  expect(await script(dir, body)).toEqual({ status: 0, stdout: 'true\n', stderr: '' });
  await open(dir);
  expect(await script(dir, body)).toEqual({ status: 0, stdout: 'false\n', stderr: '' });
});
