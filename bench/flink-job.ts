// Times one Flink job on the marketplace: a fresh TaskManager gets the starting rows, drains, and then gets a backlog. It needs Linux.

import { appendFileSync, linkSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  copyProject,
  Marketplace,
  type MarketplaceOptions,
  TABLES,
  toDebezium,
  writeStartingRows,
} from '../examples/marketplace/index.ts';
import { JobManager } from '../src/flink/cluster/job-manager.ts';
import { Rest } from '../src/flink/cluster/rest.ts';
import type { Script } from '../src/flink/script.ts';
import { compileForFlink, scriptFor, writeSnapshots } from '../src/runtime/flink/compile.ts';
import { silentReporter } from '../src/support/reporter.ts';
import { FlinkCluster } from '../test/support/flink.ts';
import { statementsByHand } from './flink-by-hand.ts';

const cores = 2;
const phases = ['base', 'changes'] as const;
type Phase = (typeof phases)[number];

/** `rocksdb` is the generated job as it is deployed. The others keep their state on the heap, and take no checkpoints. */
export const flinkJobs = ['by-hand', 'generated', 'rocksdb'] as const;
export type FlinkJob = (typeof flinkJobs)[number];

export interface Events {
  readonly dir: string;
  readonly counts: Readonly<Record<Phase, number>>;
  readonly orders: { readonly first: number; readonly added: number };
}

export type FlinkFigures = Readonly<
  Record<'backfill_s' | 'backfill_orders_per_core_s' | 'changes_per_s' | 'changes_per_core_s' | 'rss_mb', number>
> & { readonly state_bytes_per_order?: number };

/** The same rows for both jobs: a snapshot and one log for the generated one, and a file for each table for the other. */
export async function writeEvents(dir: string, options: MarketplaceOptions, changes: number): Promise<Events> {
  await writeStartingRows(new Marketplace(options), join(dir, 'base'));
  const marketplace = new Marketplace(options);
  const counts = { base: 0, changes: 0 };
  const write = (phase: Phase, lines: readonly string[]): void => {
    const byTable = new Map<string, string>();
    for (const line of lines) {
      const table = /"table":"(\w+)"/.exec(line)?.[1] ?? '';
      byTable.set(table, `${byTable.get(table) ?? ''}${line}\n`);
    }
    for (const [table, text] of byTable) appendFileSync(join(dir, `${phase}-${table}`), text);
    if (phase === 'changes') appendFileSync(join(dir, 'changes-log'), `${lines.join('\n')}\n`);
    counts[phase] += lines.length;
  };
  for (const table of TABLES) {
    for (const phase of phases) writeFileSync(join(dir, `${phase}-${table}`), '');
    write(
      'base',
      Array.from(marketplace.startingRows(table), (after) =>
        JSON.stringify({ before: null, after, source: { table, lsn: 0 }, op: 'r' }),
      ),
    );
  }
  while (counts.changes < changes)
    write(
      'changes',
      [...marketplace.transactions(Math.min(5000, changes - counts.changes))].flatMap((it) =>
        toDebezium(it).trimEnd().split('\n'),
      ),
    );
  const added = readFileSync(join(dir, 'changes-orders'), 'utf8').split('"op":"c"').length - 1;
  return { dir, counts, orders: { first: options.orders, added } };
}

/** The compiled job, with its results thrown away as the other's are. */
async function generatedScript(dir: string, isAsDeployed: boolean): Promise<Script> {
  await copyProject(dir);
  mkdirSync(join(dir, 'log'));
  const shop = { type: 'changes', path: 'log', snapshot: '../base', schema: 'schema.sql' };
  const onHeap = { checkpoint_every: '1d', config: { 'state.backend.type': 'hashmap' } };
  writeFileSync(
    join(dir, 'freshet.yaml'),
    JSON.stringify({ sources: { shop }, flink: { parallelism: cores, ...(!isAsDeployed && onHeap) } }),
  );
  const compiled = await compileForFlink(dir, silentReporter);
  const { options, statements } = await scriptFor(compiled, 'bench');
  await writeSnapshots(compiled, 'bench');
  return {
    options: { ...options, 'restart-strategy.type': 'none' },
    statements: statements.map((it) =>
      it.options?.format === 'debezium-json' ? { ...it, options: { connector: 'blackhole' } } : it,
    ),
  };
}

/** One job, and how it gets its input. */
interface Entrant {
  readonly script: Script;
  /** It reads its starting rows from the moment that it runs, and so is not left to settle first. */
  readonly startsAtOnce: boolean;
  /** The folders that each get a file of events in a phase. */
  folders(phase: Phase): readonly string[];
}

async function prepare(name: FlinkJob, home: string): Promise<Entrant> {
  const script = await generatedScript(home, name === 'rocksdb');
  if (name !== 'by-hand') return { script, startsAtOnce: true, folders: (phase) => (phase === 'base' ? [] : ['log']) };
  for (const table of TABLES) mkdirSync(join(home, table));
  const statements = statementsByHand(home).map((sql) => ({ sql }));
  return { script: { ...script, statements }, startsAtOnce: false, folders: () => TABLES };
}

function cpuSeconds({ taskManagers }: FlinkCluster): number {
  const ticks = taskManagers.flatMap(({ pid }) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15));
  return ticks.reduce((sum, it) => sum + Number(it), 0) / 100;
}

function peakMegabytes({ taskManagers: [worker] }: FlinkCluster): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${worker?.pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Waits until the sources have read so many events and no operator has had a record for 4 s, and gives the time of the last. */
async function drained(
  cluster: FlinkCluster,
  manager: JobManager,
  job: string,
  events: number,
): Promise<{ at: number; cpu: number }> {
  type Vertex = { id: string; name: string; status: string; metrics: Record<string, number> };
  let last = { records: -1, at: 0, cpu: 0 };
  for (; ; await sleep(200)) {
    const { vertices, state }: { vertices: Vertex[]; state: string } = await cluster.get(`jobs/${job}`);
    if (state !== 'RUNNING') throw new Error(`The job is ${state}: ${(await manager.failures(job))[0]?.cause}`);
    const records = vertices.reduce((sum, { metrics }) => sum + (metrics['read-records'] ?? 0), 0);
    if (records !== last.records) last = { records, at: performance.now(), cpu: cpuSeconds(cluster) };
    if (performance.now() - last.at < 4000) continue;
    let read = 0;
    for (const { id, status, metrics } of vertices.filter(({ name }) => name.startsWith('Source'))) {
      if (status === 'FINISHED') read += metrics['write-records'] ?? 0;
      else for (const { sum } of (await manager.metrics(job, id, /^Source__.*\.numRecordsOut$/)).values()) read += sum;
    }
    if (read >= events) return last;
  }
}

/** The size of a checkpoint that is taken now. */
async function stateBytes(manager: JobManager, job: string): Promise<number> {
  const since = Date.now();
  if (!(await manager.flush(job))) throw new Error('The job took no checkpoint');
  for (; ; await sleep(500)) {
    const checkpoint = await manager.lastCheckpoint(job);
    if (checkpoint && checkpoint.completedAt >= since) return checkpoint.bytes;
  }
}

export async function timeFlink(name: FlinkJob, { dir, counts, orders }: Events): Promise<FlinkFigures> {
  const home = join(dir, name);
  const { script, startsAtOnce, folders } = await prepare(name, home);
  const cluster = new FlinkCluster({ taskManagers: 1, slots: cores, heapMb: 4096, managedMb: 2048, isTuned: true });
  try {
    await cluster.start();
    const manager = new JobManager(new Rest(cluster.url, 'the benchmark', []));
    const job = await manager.submit(script, undefined);
    const isStarting = async (): Promise<boolean> =>
      (await manager.vertices(job)).some(({ status }) => /CREATED|SCHEDULED|DEPLOYING|INITIALIZING/.test(status));
    while (await isStarting()) await sleep(100);
    if (!startsAtOnce) await drained(cluster, manager, job, 0);
    const run = async (phase: Phase, events: number): Promise<{ seconds: number; cpu: number }> => {
      const start = { at: performance.now(), cpu: cpuSeconds(cluster) };
      for (const folder of folders(phase))
        linkSync(join(dir, `${phase}-${folder}`), join(home, folder, `${phase}-${folder}.jsonl`));
      const end = await drained(cluster, manager, job, events);
      return { seconds: (end.at - start.at) / 1000, cpu: end.cpu - start.cpu };
    };
    const [base, backlog] = [await run('base', counts.base), await run('changes', counts.base + counts.changes)];
    return {
      backfill_s: base.seconds,
      backfill_orders_per_core_s: orders.first / base.cpu,
      changes_per_s: counts.changes / backlog.seconds,
      changes_per_core_s: counts.changes / backlog.cpu,
      rss_mb: peakMegabytes(cluster),
      ...(name === 'rocksdb' && {
        state_bytes_per_order: (await stateBytes(manager, job)) / (orders.first + orders.added),
      }),
    };
  } finally {
    await cluster.stop();
  }
}
