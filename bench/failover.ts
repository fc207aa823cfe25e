// Two chains and a gateway, each a process of its own, follow a PostgreSQL table that is written all the time.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type GatewayStatus, openWarehouse } from '../src/index.ts';
import { compilePackage } from '../test/support/package.ts';
import { percentile, report, seconds } from './figures.ts';
import { inScratchFolder } from './measure.ts';
import { type Setting, withEmptyServer } from './postgres-bulk.ts';

const rows = 200_000;
const latestSql = 'select latest from progress';

interface Started {
  readonly child: ChildProcess;
  readonly http: string;
  readonly postgres: string;
}

async function until(condition: () => unknown): Promise<void> {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`This never came true: ${condition}`);
    await sleep(10);
  }
}

async function overHttp(url: string): Promise<number> {
  const request = { method: 'POST', headers: { 'content-type': 'application/json' } };
  const response = await fetch(`${url}/v1/query`, { ...request, body: JSON.stringify({ sql: latestSql }) });
  return ((await response.json()) as { rows: [{ latest: number }] }).rows[0].latest;
}

/** It keeps its connection, and opens another when that is cut, as a pool does. */
function postgresReader(pool: pg.Pool): () => Promise<number> {
  pool.on('error', () => {});
  return async () => (await pool.query(latestSql)).rows[0].latest;
}

/** Asks again and again, and remembers if an answer was ever older than one that came before its question. */
class Readers {
  readonly latest = { http: 0, postgres: 0 };
  wentBack = false;
  #isStopped = false;

  async keepAsking(protocol: 'http' | 'postgres', ask: () => Promise<number>): Promise<void> {
    while (!this.#isStopped) {
      const served = Math.max(...Object.values(this.latest));
      const answer = await ask().catch(() => undefined);
      if (answer !== undefined) this.latest[protocol] = answer;
      this.wentBack ||= (answer ?? served) < served;
      await sleep(10);
    }
  }

  stop(): void {
    this.#isStopped = true;
  }
}

async function measure({ dir, server, client }: Setting, main: string, children: ChildProcess[]): Promise<void> {
  await client.query(`create table sales (id serial primary key, amount int);
    insert into sales (amount) select n % 100 from generate_series(1, ${rows}) n; create schema delivered`);
  const start = async (command: string, name: string): Promise<Started> => {
    const settings = {
      sources: { shop: { type: 'postgres', url: server.url, tables: ['public.sales'] } },
      sinks: { out: { type: 'postgres', url: server.url, schema: 'delivered', models: ['progress'] } },
      serve: { http: 0, postgres: 0 },
      standby: { url: join(dir, 'pair'), name, gateway: { http: 0, postgres: 0 } },
    };
    mkdirSync(join(dir, name, 'models'), { recursive: true });
    writeFileSync(join(dir, name, 'freshet.yaml'), JSON.stringify(settings));
    writeFileSync(join(dir, name, 'models/progress.sql'), 'select max(id) as latest, count(*) as n from shop.sales');
    const child = spawn(process.execPath, [main, command, '--project', join(dir, name)]);
    children.push(child);
    let log = '';
    child.stderr.on('data', (text) => {
      log += text;
      if (process.env.FRESHET_BENCH_LOG) process.stderr.write(`${Date.now() % 100_000} ${name}: ${text}`);
    });
    const find = (scheme: string): string => new RegExp(`${scheme}://[\\w@.:/]+`).exec(log)?.[0] ?? '';
    await until(() => find('postgres'));
    return { child, http: find('http'), postgres: find('postgres') };
  };
  const chains = { a: await start('run', 'a'), b: await start('run', 'b') };
  const warehouse = await openWarehouse(join(dir, 'a'));
  const { secret } = await warehouse.createToken('ops', { role: 'admin' }).finally(() => warehouse.close());
  const { http, postgres } = await start('gateway', 'gateway');
  const control = async (method: string, call: string): Promise<GatewayStatus> =>
    (
      await fetch(`${http}/gateway/${call}`, { method, headers: { authorization: `Bearer ${secret}` } })
    ).json() as Promise<GatewayStatus>;
  const settled = (primary: string): Promise<void> =>
    until(async () => {
      const all = (await control('GET', 'status')).chains;
      return all.every((it) => it.isReady && !it.problem && (it.role === 'primary') === (it.name === primary));
    });
  await settled('a');

  const pool = new pg.Pool({ connectionString: postgres, max: 1 });
  const direct = new pg.Pool({ connectionString: chains.a.postgres, max: 1 });
  const ways = {
    http_ms: () => overHttp(http),
    direct_http_ms: () => overHttp(chains.a.http),
    postgres_ms: postgresReader(pool),
    direct_postgres_ms: postgresReader(direct),
  };
  const times = Object.entries(ways).map(([name, ask]) => ({ name, ask, taken: [] as number[] }));
  for (let round = 0; round < 100; round++) for (const { ask, taken } of times) taken.push(await seconds(ask));
  report('failover query', Object.fromEntries(times.map(({ name, taken }) => [name, percentile(taken, 0.5) * 1000])));
  await direct.end();

  const write = async (): Promise<number> =>
    (await client.query('insert into sales (amount) values (1) returning id')).rows[0].id;
  const writing = setInterval(() => write().catch(() => {}), 20);
  const readers = new Readers();
  const reading = [readers.keepAsking('http', ways.http_ms), readers.keepAsking('postgres', ways.postgres_ms)];
  /** From the fault until a row that was written after it is read through the gateway. */
  const time = async (fault: string, cause: () => unknown, next: string): Promise<void> => {
    await sleep(1000);
    const began = performance.now();
    await cause();
    // Any tick that was under way has ended by now.
    await sleep(100);
    const id = await write();
    const shown = (protocol: 'http' | 'postgres'): Promise<number> =>
      until(() => readers.latest[protocol] >= id).then(() => (performance.now() - began) / 1000);
    const [httpSeconds, postgresSeconds] = await Promise.all([shown('http'), shown('postgres')]);
    const primary = (await control('GET', 'status')).chains.find(({ role }) => role === 'primary')?.name;
    if (primary !== next || readers.wentBack)
      throw new Error(`After ${fault}: ${primary} is primary, and ${JSON.stringify(readers)}`);
    report(`failover ${fault}`, { http_s: httpSeconds, postgres_s: postgresSeconds, target_s: 3 });
  };
  const senderSql = 'select active_pid from pg_replication_slots where position($1 in slot_name) > 0';
  const { id } = JSON.parse(readFileSync(join(dir, 'a/.freshet/store.json'), 'utf8'));
  const { active_pid: sender } = (await client.query(senderSql, [id])).rows[0];
  if (!sender) throw new Error('The primary is not following its source');
  try {
    // The server's process that feeds the primary stops, so that it answers and has no ticks.
    await time('stalled', () => process.kill(sender, 'SIGSTOP'), 'b').finally(() => process.kill(sender, 'SIGCONT'));
    await settled('b');
    await time('command', () => control('POST', 'switch'), 'a');
    await settled('a');
    await time('frozen', () => chains.a.child.kill('SIGSTOP'), 'b');
    chains.a.child.kill('SIGCONT');
    await settled('b');
    await time('killed', () => chains.b.child.kill('SIGKILL'), 'a');
  } finally {
    clearInterval(writing);
    readers.stop();
  }
  await Promise.all(reading).then(() => pool.end());
  const isDelivered = 'select from delivered.progress where (latest, n) = (select max(id), count(*) from sales)';
  await until(async () => (await client.query(isDelivered)).rowCount === 1);
}

export function benchFailover(): Promise<void> {
  return inScratchFolder((built) => {
    compilePackage(built);
    return withEmptyServer(async (setting) => {
      const children: ChildProcess[] = [];
      try {
        await measure(setting, join(built, 'dist/src/cli/main.js'), children);
      } finally {
        await Promise.all(children.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
      }
    });
  });
}
