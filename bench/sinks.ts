import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  copyProject,
  Marketplace,
  type MarketplaceOptions,
  toDebezium,
  writeStartingRows,
} from '../examples/marketplace/index.ts';
import { openWarehouse, type Warehouse } from '../src/index.ts';
import { loadProject } from '../src/project/load.ts';
import { quoteText } from '../src/sql/quote.ts';
import { Store } from '../src/store/store.ts';
import { report, seconds } from './figures.ts';
import { inScratchFolder, runOnce, whileRunning } from './measure.ts';
import { type Destination, destinations } from './sink-destinations.ts';

const usual = ['postgres', 'clickhouse', 'redis'];
const [offeredPerSecond, stepsPerSecond, pacedSeconds] = [20_000, 10, 5];

/** An order may have several payments and refunds, so unless order_facts is given a key, each row needs an id. */
const keys = { keyed: 'order_id, payment_id', keyless: '_freshet_id' };

/** In the table's order, which suits the loader best. */
async function exportFacts(
  dir: string,
  path: string,
  key: string,
  { nullText, leading }: Destination,
): Promise<string[]> {
  const store = await Store.open(dir);
  const session = await store.connect(await loadProject(dir), 'real');
  const id = key === keys.keyless ? `, md5(f::varchar) || '-1' as ${key}` : '';
  const options = `header false, nullstr ${quoteText(nullText)}`;
  await session.run(
    `copy (select *${id} from order_facts f order by ${leading ?? key}, ${key}) to ${quoteText(path)} (${options})`,
  );
  const columns = await session.describe(`select *${id} from order_facts f`);
  session.close();
  store.close();
  return columns.map(({ name }) => name);
}

/** The loader starts from a finished file, and the sink from the store. */
async function firstLoad(dir: string, destination: Destination, key: string): Promise<Record<string, number>> {
  const csv = join(dir, 'facts.csv');
  const load_s = (await runOnce(dir)) - (await runOnce(dir));
  const columns = await exportFacts(dir, csv, key, destination);
  destination.prepare?.(csv, columns, key);
  const loader_s = await seconds(() => destination.load(csv, key));
  await destination.clear();
  return { load_s, loader_s, ratio: load_s / loader_s };
}

async function delivered(warehouse: Warehouse): Promise<void> {
  for (; ; await sleep(20)) {
    const relations = (await warehouse.status()).sinks.flatMap((sink) => sink.relations);
    const failing = relations.find(({ problem }) => problem);
    if (failing) throw new Error(JSON.stringify(failing));
    if (relations.every(({ state }) => state === 'current')) return;
  }
}

/** All four models: how far behind a steady load leaves the sink, and then how fast a backlog gets through to it. */
async function follow(dir: string, marketplace: Marketplace): Promise<Record<string, number>> {
  const first = marketplace.changeCount;
  const take = (changes: number): { text: string; total: number } => ({
    text: Array.from(marketplace.transactions(changes), (it) => toDebezium(it)).join(''),
    total: marketplace.changeCount - first,
  });
  const steps = Array.from({ length: pacedSeconds * stepsPerSecond }, () => take(offeredPerSecond / stepsPerSecond));
  const [paced, backlog] = [marketplace.changeCount - first, take(pacedSeconds * offeredPerSecond)];
  const append = (text: string): void => appendFileSync(join(dir, 'data/changes.jsonl'), text);
  await runOnce(dir);
  const warehouse = await openWarehouse(dir);
  try {
    const figures = await whileRunning(warehouse, async (visible) => {
      const started = performance.now();
      for (const [at, { text }] of steps.entries()) {
        await sleep(Math.max(0, started + ((at + 1) * 1000) / stepsPerSecond - performance.now()));
        append(text);
      }
      await visible(paced).then(() => delivered(warehouse));
      const behind_s = (performance.now() - started) / 1000 - pacedSeconds;
      append(backlog.text);
      const catchUp = await seconds(() => visible(backlog.total).then(() => delivered(warehouse)));
      return { offered_per_s: offeredPerSecond, behind_s, backlog_per_s: (backlog.total - paced) / catchUp };
    });
    const wrong = (await warehouse.verifySinks()).filter(({ result }) => result !== 'match');
    if (wrong.length > 0) throw new Error(`The sink does not verify: ${JSON.stringify(wrong)}`);
    return figures;
  } finally {
    await warehouse.close();
  }
}

/** A first load of order_facts against the destination's own loader, and then the marketplace's changes. */
export function benchSinks(options: MarketplaceOptions, names: readonly string[] = usual): Promise<void> {
  return inScratchFolder(async (dir) => {
    const marketplace = new Marketplace(options);
    await copyProject(dir);
    await writeStartingRows(marketplace, join(dir, 'data/base'));
    writeFileSync(join(dir, 'data/changes.jsonl'), '');
    await runOnce(dir);
    const yaml = readFileSync(join(dir, 'freshet.yaml'), 'utf8');
    const model = join(dir, 'models/order_facts.sql');
    const facts = readFileSync(model, 'utf8');
    for (const name of names) {
      const start = destinations[name];
      if (!start) throw new Error(`There is no sink ${name}. Choose from ${Object.keys(destinations).join(', ')}.`);
      const destination = await start();
      const deliver = (models: string[]): void => {
        const sinks = { [name.replace('-', '_')]: { ...destination.settings, models } };
        writeFileSync(join(dir, 'freshet.yaml'), `${yaml}sinks: ${JSON.stringify(sinks)}\n`);
      };
      try {
        for (const [shape, key] of Object.entries(keys)) {
          const config = key === keys.keyless ? '' : `{{ config(unique_key=${JSON.stringify(key.split(', '))}) }}\n`;
          writeFileSync(model, config + facts);
          deliver(['top_merchants']);
          await runOnce(dir);
          deliver(['top_merchants', 'order_facts']);
          report(`sinks ${name} ${shape}`, { orders: options.orders, ...(await firstLoad(dir, destination, key)) });
        }
        deliver(['order_facts', 'daily_sales', 'merchant_totals', 'top_merchants']);
        report(`sinks ${name} changes`, await follow(dir, marketplace));
      } finally {
        await destination.stop();
      }
    }
  });
}
