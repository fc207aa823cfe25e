// npm run bench -- [NAME...] [--orders N] [--spread recent|uniform] [--only PART,...]
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import type { MarketplaceOptions } from '../examples/marketplace/index.ts';
import { benchDocuments, benchHugeArray, benchKnownTables } from './documents.ts';
import { benchFailover } from './failover.ts';
import { benchFiles } from './files.ts';
import { benchFlink } from './flink.ts';
import { benchFunctions } from './functions.ts';
import { benchIdle } from './idle.ts';
import { benchJobs } from './jobs.ts';
import { benchKafka } from './kafka.ts';
import { benchLake } from './lake.ts';
import { benchManyModels } from './many-models.ts';
import { benchMemory } from './memory.ts';
import { benchMysql, benchMysqlCascades, benchMysqlTransaction } from './mysql.ts';
import { benchPoll } from './poll.ts';
import { benchLatency, benchSlot } from './postgres.ts';
import { benchFirstCopy, benchHugeTransaction } from './postgres-bulk.ts';
import { benchReprocess } from './reprocess.ts';
import { benchServing } from './serving.ts';
import { benchShapes } from './shapes.ts';
import { benchSinks } from './sinks.ts';
import { benchSmallTicks } from './small-ticks.ts';
import { benchVerifySource } from './verify-source.ts';
import { benchWide } from './wide.ts';
import { benchWire } from './wire.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    orders: { type: 'string' },
    spread: { type: 'string' },
    only: { type: 'string' },
  },
});

function sized(orders: number): MarketplaceOptions {
  return { orders: Number(values.orders ?? orders), spread: values.spread === 'uniform' ? 'uniform' : 'recent' };
}

const benchmarks: Readonly<Record<string, () => Promise<void>>> = {
  files: () => benchFiles(sized(200_000), 500_000, values.only?.split(',')),
  flink: () => benchFlink(sized(200_000), 2.5 * sized(200_000).orders, values.only?.split(',')),
  slot: () => benchSlot(sized(200_000), 500_000),
  ticks: async () => {
    for (const orders of values.orders ? [0] : [1_000_000, 10_000_000]) await benchSmallTicks(sized(orders));
  },
  latency: () => benchLatency(sized(1_000_000), 1000, 60),
  idle: benchIdle,
  reprocess: () => benchReprocess(sized(1_000_000), 1000),
  copy: () => benchFirstCopy(sized(1_000_000)),
  transaction: () => benchHugeTransaction(),
  mysql: () => benchMysql('mysql', sized(200_000), 200_000),
  mariadb: () => benchMysql('mariadb', sized(200_000), 200_000),
  'mysql-transaction': () => benchMysqlTransaction(),
  cascades: () => benchMysqlCascades(),
  kafka: () => benchKafka(sized(200_000), 300_000),
  lake: () => benchLake(sized(300_000)),
  poll: () => benchPoll(sized(500_000).orders),
  verify: () => benchVerifySource(sized(300_000)),
  documents: () => benchDocuments(),
  array: () => benchHugeArray(),
  'known-tables': () => benchKnownTables(),
  wire: () => benchWire(sized(1_000_000).orders, 1000),
  failover: benchFailover,
  functions: benchFunctions,
  jobs: () => benchJobs(values.only?.split(',')),
  memory: () => benchMemory(sized(600_000).orders, values.only?.split(',')),
  'many-models': benchManyModels,
  sinks: () => benchSinks(sized(200_000), values.only?.split(',')),
  serving: () => benchServing(sized(200_000), values.only?.split(',')),
  shapes: () => benchShapes(sized(1_000_000).orders, values.only?.split(',')),
  wide: () => benchWide(values.only?.split(',')),
};

const names = positionals.length > 0 ? positionals : Object.keys(benchmarks);
for (const name of names) {
  const benchmark = benchmarks[name];
  if (!benchmark) throw new Error(`There is no benchmark ${name}. Choose from ${Object.keys(benchmarks).join(', ')}.`);
  // Each gets a process of its own, so that none inherits another's heap.
  const flags = Object.entries(values).map(([option, value]) => `--${option}=${value}`);
  if (names.length === 1) await benchmark();
  else
    execFileSync(process.execPath, [...process.execArgv, fileURLToPath(import.meta.url), name, ...flags], {
      stdio: 'inherit',
    });
}
