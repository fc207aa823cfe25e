import { execFile } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type pg from 'pg';
import { freePort } from '../test/support/servers.ts';
import { percentile, report, seconds } from './figures.ts';
import { runOnce, withWarehouse } from './measure.ts';
import { withEmptyServer } from './postgres-bulk.ts';

const run = promisify(execFile);
const rounds = 3;
const smallQueries = 200;

/** Resolves to the rate that it kept up. */
async function keepChanging(client: pg.Client, rows: number, perSecond: number, signal: AbortSignal): Promise<number> {
  const started = performance.now();
  const elapsed = (): number => (performance.now() - started) / 1000;
  let done = 0;
  while (!signal.aborted) {
    const due = Math.floor(elapsed() * perSecond);
    const range = [rows - (due % rows), rows - (done % rows)];
    done +=
      (await client.query('update orders set amount = amount + 1 where id > $1 and id <= $2', range)).rowCount ?? 0;
    await sleep(20);
  }
  return done / elapsed();
}

/** libpq reads the same table from PostgreSQL and from its mirror, in turns, while the table changes. */
export function benchWire(rows: number, changesPerSecond: number): Promise<void> {
  return withEmptyServer(async ({ dir, server, client }) => {
    await client.query(`
      create table orders (id bigint primary key, customer int, quantity smallint, amount numeric(12,2), weight float8,
        status text, note text, is_gift boolean, placed_at timestamptz);
      insert into orders select n, n * 7919::bigint % 100000, 1 + n % 9, n * 37 % 99991 / 100.0, n % 1000 / 8.0,
        (array['new', 'paid', 'awaiting collection'])[1 + n % 3], case when n % 5 > 0 then left(md5(n::text), n % 33) end,
        n % 7 = 0, timestamptz '2024-01-01Z' + n * interval '7.013 s' from generate_series(1, ${rows}) as n`);
    await client.query('vacuum analyze');
    await client.query('checkpoint');
    const port = await freePort();
    appendFileSync(join(dir, 'freshet.yaml'), `serve: { http: false, postgres: ${port} }\n`);
    writeFileSync(
      join(dir, 'models/totals.sql'),
      'select status, sum(amount) as amount from shop.orders group by status',
    );
    await runOnce(dir);

    const urls = [server.url, `postgres://freshet@127.0.0.1:${port}/bench`];
    const env = { ...process.env, PGTZ: 'UTC', PGOPTIONS: '-c search_path=shop,public' };
    const copy = (options: string) => (url: string) =>
      seconds(() =>
        run(join(server.binDir, 'psql'), ['-Xq', '-o', devNull, '-c', `copy orders to stdout ${options}`, url], {
          env,
        }),
      );
    const pgbench = (script: string, times: number) => async (url: string) => {
      writeFileSync(join(dir, 'script'), `${script};\n`);
      const flags = ['-n', '-M', 'extended', '-t', String(times), '-f', join(dir, 'script'), url];
      const { stdout } = await run(join(server.binDir, 'pgbench'), flags, { env });
      return Number(/latency average = ([\d.]+)/.exec(stdout)?.[1]) / 1000;
    };
    const cases: Readonly<Record<string, (url: string) => Promise<number>>> = {
      select: pgbench('select * from orders', 1),
      copy: copy(''),
      'copy-binary': copy('(format binary)'),
      constant: pgbench('select 1', smallQueries),
      'by-key': pgbench(`\\set id random(1, ${rows})\nselect * from orders where id = :id`, smallQueries),
    };

    await withWarehouse(dir, async (warehouse) => {
      const stop = new AbortController();
      let running: Promise<void> | undefined;
      await new Promise((onListening, reject) => {
        running = warehouse.run({ signal: stop.signal, serve: true, onListening }).catch(reject);
      });
      const changing = keepChanging(client, rows, changesPerSecond, stop.signal);
      try {
        for (const [name, time] of Object.entries(cases)) {
          const times: number[][] = urls.map(() => []);
          for (let round = 0; round < rounds; round++)
            for (const [at, url] of urls.entries()) times[at]?.push(await time(url));
          const [bare = 0, own = 0] = times.map((each) => 1000 * percentile(each, 0.5));
          report(`wire-${name}`, { rows, ms: own, postgres_ms: bare, times_postgres: own / bare });
        }
      } finally {
        stop.abort();
        await running;
      }
      report('wire-load', { changes_per_s: await changing });
    });
  });
}
