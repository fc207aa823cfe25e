import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { insert, until, update } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

test('two sources that each have a backlog at every start apply each event once', async () => {
  const project = await startProject({
    schema: 'create table log (n integer)',
    sourceSettings: '\n  other: { type: changes, path: other.jsonl, schema: schema.sql }',
    files: { 'other.jsonl': '' },
  });
  for (let n = 1; n <= 20; n++) {
    await project.stop();
    project.append([insert('log', { n })]);
    appendFileSync(
      join(project.dir, 'other.jsonl'),
      `${JSON.stringify({ op: 'c', after: { n }, source: { schema: 'public', table: 'log' } })}\n`,
    );
    await project.start();
    await until(async () => (await project.rows('other.log')).length >= n);
    await project.commit(insert('log', { n }));
  }
  expect([(await project.rows('shop.log')).length, (await project.rows('other.log')).length]).toEqual([40, 20]);
});

test('a table paused for a value that was never sent names its key, and waits for new events', async () => {
  const project = await startProject({ schema: 'create table t (id integer primary key, note text)' });
  await project.commit(update('t', { id: 77, note: '__debezium_unavailable_value' }));
  const { tick, tables } = await project.warehouse.status();
  expect(tables).toMatchObject([{ state: 'paused', problem: { message: expect.stringContaining('key is 77') } }]);
  await sleep(1500);
  expect((await project.warehouse.status()).tick - tick).toBeLessThanOrEqual(1);
  await project.commit(update('t', { id: 77, note: 'whole' }));
  await until(async () => (await project.rows('shop.t')).length > 0);
});
