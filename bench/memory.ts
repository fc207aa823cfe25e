// The peak resident memory of real processes under a small limit, on work that is larger than the limit.

import { execFile } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { compilePackage, peakBytes, tellPeak } from '../test/support/package.ts';
import { freePort } from '../test/support/servers.ts';
import { writeOrders } from './documents.ts';
import { report } from './figures.ts';
import { inScratchFolder } from './measure.ts';
import { type Setting, withEmptyServer } from './postgres-bulk.ts';

const run = promisify(execFile);
const limitMb = Number(process.env.MEMORY_MB ?? 512);
const rowBytes = 1000;

interface Rig extends Setting {
  readonly rows: number;
  readonly ports: { readonly http: number; readonly postgres: number };
  /** Runs a command, which must succeed. With `meanwhile`, it is stopped once that has ended. */
  freshet(args: readonly string[], meanwhile?: () => Promise<unknown>): Promise<void>;
}

function model({ dir }: Rig, name: string, sql: string): void {
  writeFileSync(join(dir, 'models', `${name}.sql`), sql);
}

function addSink({ dir }: Rig, name: string, settings: object): void {
  appendFileSync(join(dir, 'freshet.yaml'), `  ${name}: ${JSON.stringify({ ...settings, models: ['facts'] })}\n`);
}

const factsSql = 'select o.id, o.amount, o.note, c.name from shop.orders o join shop.customers c on c.id = o.customer';

async function served({ ports }: Rig): Promise<void> {
  const isUp = (): Promise<unknown> => fetch(`http://127.0.0.1:${ports.http}/v1/status`).catch(() => undefined);
  for (const deadline = Date.now() + 120_000; !(await isUp()); await sleep(100))
    if (Date.now() > deadline) throw new Error('It does not serve');
}

function subscribe({ ports }: Rig): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    get(`http://127.0.0.1:${ports.http}/v1/relations/facts/changes`, { agent: false }, resolve).on('error', reject);
  });
}

/** In order. Each gives the bytes of its work, and all but the first can be left out. */
const cases: Readonly<Record<string, (rig: Rig) => Promise<number>>> = {
  async copy(rig): Promise<number> {
    await rig.client.query(`
      create table customers (id int primary key, name text);
      insert into customers select n, md5(n::text) from generate_series(0, 99990) n;
      create table orders (id bigint primary key, customer int, amount numeric(12,2), status text, note text);
      insert into orders select n, n % 99991, n % 9973 / 7.0, 'status ' || n % 5, repeat(md5(n::text), 30)
        from generate_series(1, ${rig.rows}) n;
      create table files (id int primary key, body text)`);
    model(rig, 'totals', 'select status, count(*) as orders, sum(amount) as amount from shop.orders group by status');
    model(rig, 'facts', factsSql);
    model(rig, 'sizes', 'select id, md5(body) as digest from shop.files');
    await rig.freshet(['run', '--once']);
    return rig.rows * rowBytes;
  },

  async backlog(rig): Promise<number> {
    await rig.client.query(`do $$ begin for n in 0..${Math.ceil(rig.rows / 100)} loop
      update orders set amount = amount + 1 where id between n * 100 and n * 100 + 99; commit; end loop; end $$`);
    await rig.freshet(['run', '--once']);
    return rig.rows * rowBytes;
  },

  async transaction(rig): Promise<number> {
    await rig.client.query('update orders set amount = amount + 1');
    await rig.freshet(['run', '--once']);
    return rig.rows * rowBytes;
  },

  async apply(rig): Promise<number> {
    model(rig, 'facts', `${factsSql} where o.id > 1`);
    await rig.freshet(['apply']);
    return rig.rows * rowBytes;
  },

  async verify(rig): Promise<number> {
    await rig.freshet(['verify', '--source']);
    return rig.rows * rowBytes;
  },

  async sort(rig): Promise<number> {
    const url = `postgres://freshet@127.0.0.1:${rig.ports.postgres}/freshet`;
    const flags = ['-Xq', '-o', devNull, url, '-c', 'copy (select * from facts order by name, id) to stdout'];
    await rig.freshet(['run'], () => served(rig).then(() => run(join(rig.server.binDir, 'psql'), flags)));
    return rig.rows * rowBytes;
  },

  async subscribers(rig): Promise<number> {
    const count = 100;
    await rig.freshet(['run'], async () => {
      await served(rig);
      const stalled = await Promise.all(Array.from({ length: count }, () => subscribe(rig)));
      await rig.client.query('update orders set amount = amount + 1 where id <= 20000');
      await sleep(3000);
      for (const response of stalled.slice(1)) response.destroy();
      let tail = '';
      for await (const chunk of stalled[0] as IncomingMessage) {
        tail = tail.slice(-20) + chunk;
        if (tail.includes('event: ready')) return;
      }
      throw new Error('A slow subscriber was cut off');
    });
    return count * rig.rows * rowBytes;
  },

  async export(rig): Promise<number> {
    await rig.freshet(['export', 'facts', '--to', join(rig.dir, 'facts.parquet')]);
    return rig.rows * rowBytes;
  },

  async sink(rig): Promise<number> {
    await rig.client.query('create database reports');
    appendFileSync(join(rig.dir, 'freshet.yaml'), 'sinks:\n');
    addSink(rig, 'reports', { type: 'postgres', url: rig.server.url.replace(/\w+$/, 'reports') });
    addSink(rig, 'lake', { type: 'delta', url: join(rig.dir, 'lake') });
    await rig.freshet(['run', '--once']);
    return 2 * rig.rows * rowBytes;
  },

  async redelivery(rig): Promise<number> {
    if (!readFileSync(join(rig.dir, 'freshet.yaml'), 'utf8').includes('sinks:')) await cases.sink?.(rig);
    model(rig, 'facts', `${factsSql} where o.id > 2`);
    await rig.freshet(['run', '--once']);
    return 2 * rig.rows * rowBytes;
  },

  async values(rig): Promise<number> {
    const count = Math.ceil((rig.rows * rowBytes) / 4e6);
    await rig.client.query(`do $$ begin for n in 1..${count} loop
      insert into files values (n, repeat(md5(n::text), 125000)); commit; end loop; end $$`);
    await rig.freshet(['run', '--once']);
    return count * 4e6;
  },

  async documents(rig): Promise<number> {
    const path = join(rig.dir, 'orders.jsonl');
    writeOrders(path, 'lines', (_, bytes) => bytes >= rig.rows * rowBytes);
    await rig.freshet(['ingest', path, '--into', 'loaded']);
    return rig.rows * rowBytes;
  },
};

/** The exit status is 1 if a case fails, or passes the limit. */
export function benchMemory(rows: number, only: readonly string[] = Object.keys(cases)): Promise<void> {
  const unknown = only.find((name) => !(name in cases));
  if (unknown) throw new Error(`There is no case ${unknown}. Choose from ${Object.keys(cases).join(', ')}.`);
  const measure = async (setting: Setting, packageDir: string): Promise<void> => {
    mkdirSync(packageDir);
    compilePackage(packageDir);
    const ports = { http: await freePort(), postgres: await freePort() };
    const serve = JSON.stringify({ ...ports, limits: { query_time: '1h', idle_time: '1h' } });
    appendFileSync(join(setting.dir, 'freshet.yaml'), `memory_limit: ${limitMb}MB\nserve: ${serve}\n`);
    let [peak, seconds] = [0, 0];
    const freshet: Rig['freshet'] = async (args, meanwhile) => {
      const started = performance.now();
      const cli = [...tellPeak, join(packageDir, 'dist/src/cli/main.js'), ...args, '--project', setting.dir];
      const running = run(process.execPath, cli, { maxBuffer: Number.POSITIVE_INFINITY });
      const working = meanwhile && Promise.race([meanwhile(), running]).finally(() => running.child.kill());
      // The next case needs the store, so the process must have ended whatever has failed.
      await Promise.allSettled([working, running]);
      await working;
      [peak, seconds] = [peakBytes((await running).stderr), (performance.now() - started) / 1000];
    };
    for (const [name, work] of Object.entries(cases)) {
      if (name !== 'copy' && !only.includes(name)) continue;
      try {
        const bytes = await work({ ...setting, rows, ports, freshet });
        report('memory', { case: name, work_mb: bytes / 1e6, limit_mb: limitMb, peak_rss_mb: peak / 1e6, seconds });
        if (peak > limitMb * 1e6) process.exitCode = 1;
      } catch (error) {
        console.error(`The case ${name} failed:`, error);
        process.exitCode = 1;
      }
    }
  };
  return inScratchFolder((scratch) => withEmptyServer((setting) => measure(setting, join(scratch, 'package'))));
}
