import { execFile } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import type { Warehouse } from '../src/index.ts';
import { freePort } from '../test/support/servers.ts';
import { percentile, report, seconds } from './figures.ts';
import { buildCommand, inScratchFolder, runOnce, whileRunning, withWarehouse } from './measure.ts';
import { type Setting, withEmptyServer } from './postgres-bulk.ts';
import { type WideCase, wideCases } from './wide-cases.ts';

const [warmUpChanges, timedChanges, requestRounds] = [4, 9, 3];
const tellCpu = 'data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.cpuUsage())))';

/** CPU time is that of this process, which holds the warehouse and its clients, and of the command. It is not PostgreSQL's. */
class Timings {
  readonly steps = new Map<string, { readonly ms: number; readonly cpuMs: number }>();
  readonly #command: string;
  #commandsMicros = 0;

  constructor(command: string) {
    this.#command = command;
  }

  #cpuMs(): number {
    const { user, system } = process.cpuUsage();
    return (user + system + this.#commandsMicros) / 1000;
  }

  /** Keeps the medians. */
  async time(step: string, work: () => Promise<unknown>, rounds = 1): Promise<void> {
    const [clock, cpu]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      const before = this.#cpuMs();
      clock.push(1000 * (await seconds(work)));
      cpu.push(this.#cpuMs() - before);
    }
    this.steps.set(step, { ms: percentile(clock, 0.5), cpuMs: percentile(cpu, 0.5) });
  }

  async command(dir: string, ...args: string[]): Promise<void> {
    const flags = ['--import', tellCpu, this.#command, ...args];
    const { stderr } = await promisify(execFile)(process.execPath, flags, { cwd: dir, maxBuffer: 1e8 });
    const { user, system } = JSON.parse(stderr.trim().split('\n').at(-1) ?? '');
    this.#commandsMicros += user + system;
  }
}

interface Trial extends Setting {
  readonly shape: WideCase;
  readonly timings: Timings;
  readonly ports: { readonly http: number; readonly postgres: number };
}

function requireMatches(results: readonly { readonly result: string }[]): void {
  const wrong = results.filter(({ result }) => result !== 'match');
  if (results.length === 0 || wrong.length > 0) throw new Error(`It does not verify: ${JSON.stringify(wrong)}`);
}

async function timeReads({ dir, shape, timings, ports }: Trial, warehouse: Warehouse): Promise<void> {
  const sql = `select * from ${shape.read} limit 100`;
  const columns = 'select table_schema, table_name, column_name, data_type from information_schema.columns';
  const http = async (path: string, body?: object): Promise<void> => {
    const post = body && {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    const response = await fetch(`http://127.0.0.1:${ports.http}/v1/${path}`, post);
    const text = await response.text();
    if (!response.ok) throw new Error(`${path} failed: ${text}`);
  };
  const url = `postgres://freshet@127.0.0.1:${ports.postgres}/bench`;
  const wire = new pg.Client(url);
  await wire.connect();
  const reads: Readonly<Record<string, () => Promise<unknown>>> = {
    'library-status': () => warehouse.status(),
    'library-query': () => warehouse.query(sql),
    'library-catalogue': () => warehouse.query(columns),
    'http-status': () => http('status'),
    'http-query': () => http('query', { sql }),
    'http-catalogue': () => http('relations'),
    'wire-connect': async () => {
      const client = new pg.Client(url);
      await client.connect();
      await client.query('select 1').finally(() => client.end());
    },
    'wire-query': () => wire.query(sql),
    'wire-catalogue': () => wire.query(columns),
    'console-poll': () => Promise.all(['session', 'status', 'activity', 'jobs'].map((path) => http(path))),
  };
  try {
    for (const [step, read] of Object.entries(reads)) await timings.time(step, read, requestRounds);
  } finally {
    await wire.end();
  }
  // These are cached, so it is the first answer that counts.
  await timings.time('console-lineage', () => http('lineage'));
  await timings.time('console-model', () => http(`models/${shape.read}`));
  await timings.time('cli-status', () => timings.command(dir, 'status'));
  await timings.time('cli-query', () => timings.command(dir, 'query', sql));
  await timings.time('cli-catalogue', () => timings.command(dir, 'lineage'));
}

async function timeCase(trial: Trial): Promise<void> {
  const { dir, client, shape, timings, ports } = trial;
  await client.query(`${shape.schema}; analyze`);
  for (const [name, sql] of Object.entries(shape.models)) writeFileSync(join(dir, 'models', `${name}.sql`), sql);
  await timings.time('first-load', () => runOnce(dir));
  await timings.time('restart', () => runOnce(dir));
  await client.query(shape.backlog.map((sql) => `begin; ${sql}; commit;`).join(''));
  await timings.time('restart-and-backlog', () => runOnce(dir));
  appendFileSync(join(dir, 'freshet.yaml'), `serve: ${JSON.stringify(ports)}\n`);
  await withWarehouse(dir, async (warehouse) => {
    await whileRunning(warehouse, async (visible) => {
      let changes = 0;
      const change = (): Promise<void> => client.query(shape.change).then(() => visible(++changes));
      while (changes < warmUpChanges) await change();
      await timings.time('one-change', change, timedChanges);
      await timeReads(trial, warehouse);
      await timings.time('verify-source', () => warehouse.verifySources().then(requireMatches));
    });
    await timings.time('verify', () => warehouse.verify().then(requireMatches));
  });
}

/** Each case at two sizes. `growth` is of the CPU time: about 10 for work on everything, and 1 for work on one part. */
export function benchWide(only: readonly string[] = Object.keys(wideCases)): Promise<void> {
  return inScratchFolder(async (scratch) => {
    const command = buildCommand(scratch);
    for (const name of only) {
      const make = wideCases[name];
      if (!make) throw new Error(`There is no case ${name}. Choose from ${Object.keys(wideCases).join(', ')}.`);
      const [small, large] = [new Timings(command), new Timings(command)];
      for (const [timings, shape] of [
        [small, make(1)],
        [large, make(10)],
      ] as const) {
        const ports = { http: await freePort(), postgres: await freePort() };
        await withEmptyServer((setting) => timeCase({ ...setting, shape, timings, ports }));
      }
      report(`wide-${name}`, { small: make(1).size, large: make(10).size });
      for (const [step, { ms, cpuMs }] of small.steps) {
        const { ms: large_ms = Number.NaN, cpuMs: large_cpu_ms = Number.NaN } = large.steps.get(step) ?? {};
        report(`  ${step}`, { ms, cpu_ms: cpuMs, large_ms, large_cpu_ms, growth: large_cpu_ms / cpuMs });
      }
    }
  });
}
