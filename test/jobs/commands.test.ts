import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildBinary, eventually, freshet, json, start } from '../cli/binary.ts';
import { folderOf } from '../project/folder.ts';

buildBinary();

test('a job goes through the running process, can be stopped from here, and is taken over if that is killed', async () => {
  const dir = folderOf({
    'freshet.yaml': 'serve: { http: false, postgres: false }',
    'models/total.sql': 'select count(*) as n, sum(n) as total from jobs.numbers',
    stall: '3',
    'jobs/count.ts': `import { readFileSync } from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { defineJob } from 'freshet-warehouse';
      export default defineJob({
        before: (db) => db.query\`create table numbers (n int)\`,
        start: 1, step: 1, stop: 6,
        async run(db, { lower, log, signal }) {
          await db.query\`insert into numbers values (\${lower})\`;
          if (readFileSync(new URL('../stall', import.meta.url), 'utf8') != lower) return;
          log('stalled at ' + lower);
          await sleep(600_000, undefined, { signal });
        },
      });`,
  });
  const stallAt = (window) => writeFileSync(join(dir, 'stall'), window);
  const run = start(['run', '--project', dir]);
  await eventually(() => expect(existsSync(join(dir, '.freshet', 'store.json'))).toBe(true));
  await eventually(async () => expect((await json(dir, 'status')).running).toBe(true));
  const command = ['job', 'run', 'count', '--project', dir];

  const first = start(command);
  await eventually(() => expect(first.stderr).toContain('count: stalled at 3'));
  first.child.kill('SIGINT');
  expect(await first.ended).toMatchObject({ status: 1, stdout: expect.stringMatching(/cancelled.*2 of 6/) });

  stallAt('5');
  const second = start(command);
  await eventually(() => expect(second.stderr).toContain('count: stalled at 5'));
  expect(await json(dir, 'job', 'list')).toMatchObject([
    { name: 'count', lastRun: { state: 'running', windowsDone: 4 } },
  ]);
  stallAt('never');
  run.child.kill('SIGKILL');
  expect(await second.ended).toMatchObject({ status: 0, stdout: expect.stringMatching(/succeeded.*6 of 6/) });

  expect(await json(dir, 'query', 'from total')).toEqual([{ n: 6, total: 21 }]);
  const history = await freshet(['job', 'history', 'count', '--format', 'csv', '--project', dir]);
  expect(history.stdout).toMatch(/succeeded.*\n.*interrupted.*\n.*cancelled/s);
});
