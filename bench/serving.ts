import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import Fastify from 'fastify';
import {
  copyProject,
  Marketplace,
  type MarketplaceOptions,
  toDebezium,
  writeStartingRows,
} from '../examples/marketplace/index.ts';
import type { TickReport, Warehouse } from '../src/index.ts';
import { remoteService } from '../src/server/client.ts';
import { mean, percentile, report, seconds } from './figures.ts';
import { buildCommand, inScratchFolder, runOnce, whileRunning, withWarehouse } from './measure.ts';
import type { Order } from './serving-load.ts';

const CHANGES_PER_SECOND = 1000;
const SUBSCRIBERS = 200;
const SUBSCRIBER_ROUNDS = 3;
const RESUME_SECONDS = 1;
const runProgram = promisify(execFile);

interface Setting {
  readonly dir: string;
  readonly warehouse: Warehouse;
  readonly port: number;
  readonly ticks: readonly TickReport[];
  /** Has the other process carry out an order. */
  load(order: Order): Promise<number>;
}

/** Look-ups, subscribers and the command, while the marketplace changes steadily. */
export function benchServing(options: MarketplaceOptions, only?: readonly string[]): Promise<void> {
  return inScratchFolder(async (dir) => {
    const marketplace = new Marketplace(options);
    await copyProject(dir);
    await writeStartingRows(marketplace, join(dir, 'data/base'));
    writeFileSync(join(dir, 'data/changes.jsonl'), '');
    // So that changes are logged for only a moment after the subscribers have left.
    appendFileSync(join(dir, 'freshet.yaml'), `\nserve: { http: 0, limits: { resume_time: ${RESUME_SECONDS}s } }\n`);
    await runOnce(dir);
    const readers = fork(new URL('serving-load.ts', import.meta.url));
    const died = once(readers, 'exit').then(() => Promise.reject(new Error('The readers failed')));
    died.catch(() => {});
    const load = async (order: Order): Promise<number> => {
      readers.send(order);
      return (await Promise.race([once(readers, 'message'), died]))[0];
    };
    await withWarehouse(dir, (warehouse) =>
      whileRunning(warehouse, async (visible, ticks) => {
        const writer = writeSteadily(marketplace, dir);
        try {
          await visible(CHANGES_PER_SECOND * 2);
          const port = Number(new URL((await remoteService(dir).holder()).addresses?.http ?? '').port);
          for (const [name, part] of Object.entries({ subscribers, 'look-ups': lookUps, command }))
            if (only?.includes(name) ?? true) await part({ dir, warehouse, port, ticks, load });
        } finally {
          clearInterval(writer);
          readers.kill();
        }
      }),
    );
  });
}

function writeSteadily(marketplace: Marketplace, dir: string): NodeJS.Timeout {
  const startedAt = performance.now();
  return setInterval(() => {
    const owed = ((performance.now() - startedAt) / 1000) * CHANGES_PER_SECOND - marketplace.changeCount;
    if (owed <= 0) return;
    const lines = [...marketplace.transactions(owed)].map((transaction) => toDebezium(transaction));
    appendFileSync(join(dir, 'data/changes.jsonl'), `${lines.join('')}{"status":"END"}\n`);
  }, 20);
}

/** The framework's constant is served by this process too, so that both share it with the ticks. */
async function lookUps({ warehouse, port, load }: Setting): Promise<void> {
  const { rows } = await warehouse.query('select merchant_id from merchant_totals');
  const paths = rows.map(({ merchant_id }) => `/v1/relations/merchant_totals/rows?merchant_id=${merchant_id}`);
  const bare = Fastify().get('/', () => ({ hello: 'world' }));
  await bare.listen({ host: '127.0.0.1', port: 0 });
  const barePort = (bare.server.address() as AddressInfo).port;
  const [own, constant]: [number[], number[]] = [[], []];
  for (let round = 0; round < 4; round++) {
    own.push(await load({ kind: 'request', port, paths, seconds: 1.5 }));
    constant.push(await load({ kind: 'request', port: barePort, paths: ['/'], seconds: 1.5 }));
  }
  await bare.close();
  const [perSecond, barePerSecond] = [mean(own.slice(1)), mean(constant.slice(1))];
  report('look-ups', {
    keys: paths.length,
    per_s: perSecond,
    constant_per_s: barePerSecond,
    share: perSecond / barePerSecond,
  });
}

/** Each gets every change of the model. Ticks drift, so they are timed in turns: alone, and with each model's subscribers. */
async function subscribers({ port, ticks, load }: Setting): Promise<void> {
  const timed = 1.5;
  const tickTimes = async (): Promise<number[]> => {
    const from = ticks.length;
    await sleep(timed * 1000);
    return ticks.slice(from).map(({ durationMs }) => durationMs);
  };
  const alone = await tickTimes();
  const results = ['merchant_totals', 'top_merchants'].map((model) => ({ model, during: [] as number[], bytes: 0 }));
  for (let round = 0; round < SUBSCRIBER_ROUNDS; round++)
    for (const result of results) {
      await load({ kind: 'subscribe', port, path: `/v1/relations/${result.model}/changes`, count: SUBSCRIBERS });
      await sleep(300);
      const before = await load({ kind: 'count' });
      result.during.push(...(await tickTimes()));
      result.bytes += (await load({ kind: 'unsubscribe' })) - before;
      // The journal is dropped within one and a half times `resume_time`.
      await sleep(RESUME_SECONDS * 1500 + 200);
      alone.push(...(await tickTimes()));
    }
  for (const { model, during, bytes } of results)
    report('subscribers', {
      model,
      count: SUBSCRIBERS,
      sent_mb_per_s: bytes / 1e6 / (timed * SUBSCRIBER_ROUNDS),
      tick_ms: mean(during),
      alone_tick_ms: mean(alone),
      rise_percent: (mean(during) / mean(alone) - 1) * 100,
    });
}

/** Built apart from dist/, which may be stale. */
async function command({ dir }: Setting): Promise<void> {
  await inScratchFolder(async (built) => {
    const main = buildCommand(built);
    const commands = [
      ['-e', '0'],
      [main, '--help'],
      [main, 'query', 'from top_merchants', '--project', dir],
    ].map((args) => ({ args, times: [] as number[] }));
    for (let round = 0; round < 9; round++)
      for (const { args, times } of commands) times.push(await seconds(() => runProgram(process.execPath, args)));
    const [node = 0, help = 0, query = 0] = commands.map(({ times }) => percentile(times, 0.5) * 1000);
    report('command', { node_ms: node, help_ms: help, query_ms: query, allowed_ms: 3 * node + 100 });
  });
}
