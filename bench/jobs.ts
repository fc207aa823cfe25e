import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { defineJob, runJob } from '../src/index.ts';
import { startMysql } from '../test/support/mysql.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { percentile, report, seconds } from './figures.ts';
import { inScratchFolder, withWarehouse } from './measure.ts';

const windows = 1000;
const rounds = 3;

interface Driver {
  query(sql: string, values?: number[]): Promise<unknown>;
  end(): Promise<void>;
}

async function connect(url: string): Promise<Driver> {
  if (url.startsWith('postgres')) {
    const client = new pg.Client(url);
    await client.connect();
    return client;
  }
  const client = await mysql.createConnection(url);
  return {
    query: (sql, values) => (values ? client.execute(sql.replace(/\$\d/g, '?'), values) : client.query(sql)),
    end: () => client.end(),
  };
}

async function sendBare(url: string, step: number): Promise<void> {
  const driver = await connect(url);
  for (let lower = 0; lower < windows * step; lower += step) {
    await driver.query('begin');
    await driver.query('insert into archive select * from payments where id >= $1 and id < $2', [lower, lower + step]);
    await driver.query('commit');
  }
  await driver.end();
}

function runAsJob(url: string, step: number): Promise<unknown> {
  const job = defineJob({
    start: 0,
    step,
    stop: windows * step - 1,
    run: (db, { lower, upper }) =>
      db.query`insert into archive select * from payments where id >= ${lower} and id < ${upper}`,
  });
  return runJob(job, { name: 'archive', connection: url });
}

/** Both sides connect within their time, and take turns. One row a window leaves the job's own cost the least cover. */
async function benchServer(name: string, server: { url: string; stop(): Promise<void> }): Promise<void> {
  const admin = await connect(server.url);
  try {
    await admin.query('create table digits (d int)');
    await admin.query('insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)');
    for (const table of ['payments', 'archive'])
      await admin.query(`create table ${table} (id int primary key, amount decimal(12, 2))`);
    await admin.query(`insert into payments select n, n % 9973 / 100.0 from (select a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d as n
      from digits a, digits b, digits c, digits e, digits f) numbers order by n`);
    await admin.query(name === 'postgres' ? 'analyze payments' : 'analyze table payments');
    for (const step of [1, 100]) {
      const times = new Map([sendBare, runAsJob].map((send) => [send, [] as number[]]));
      for (let round = 0; round < rounds; round++)
        for (const [send, own] of times) {
          await admin.query('truncate archive');
          own.push(await seconds(() => send(server.url, step)));
        }
      const [bare = 0, job = 0] = Array.from(times.values(), (own) => percentile(own, 0.5));
      report(`jobs ${name}`, {
        windows,
        'rows a window': step,
        'bare driver s': bare,
        'job s': job,
        ratio: job / bare,
      });
    }
  } finally {
    await admin.end();
    await server.stop();
  }
}

/** The same small upserts into a small table and a large one, each with a model on it. */
async function benchWarehouse(rows: number): Promise<void> {
  await inScratchFolder(async (dir) => {
    const files = {
      'freshet.yaml': 'name: bench',
      'models/by_kind.sql': 'select kind, sum(amount) as amount from jobs.totals group by kind',
      'jobs/fill.sql': `-- @run\ncreate table totals (id bigint primary key, kind int, amount bigint);
        insert into totals select n, n % 10, n from range(${rows}) t(n)`,
      'jobs/upsert.sql': `-- @start ${rows - 2000}\n-- @step 100\n-- @stop ${rows + 1999}\n-- @run
        insert into totals select n, n % 10, 1 from range(:lower, :upper) t(n) on conflict do update set amount = excluded.amount`,
    };
    for (const folder of ['models', 'jobs']) mkdirSync(join(dir, folder));
    for (const [path, text] of Object.entries(files)) writeFileSync(join(dir, path), text);
    await withWarehouse(dir, async (warehouse) => {
      const run = async (name: string): Promise<void> => {
        const [{ problem } = {}] = await warehouse.runJob(name);
        if (problem) throw new Error(problem.message);
      };
      await run('fill');
      report('jobs warehouse', {
        'table rows': rows,
        'ms a window of 100 upserts': ((await seconds(() => run('upsert'))) * 1000) / 40,
      });
    });
  });
}

export async function benchJobs(only = ['postgres', 'mysql', 'warehouse']): Promise<void> {
  if (only.includes('postgres')) await benchServer('postgres', await startPostgres());
  if (only.includes('mysql')) await benchServer('mysql', await startMysql());
  for (const rows of only.includes('warehouse') ? [10_000, 1_000_000] : []) await benchWarehouse(rows);
}
