import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  copyProject,
  Marketplace,
  type MarketplaceOptions,
  toDebezium,
  writeStartingRows,
} from '../examples/marketplace/index.ts';
import { openWarehouse } from '../src/index.ts';
import { loadProject } from '../src/project/load.ts';
import { quoteText } from '../src/sql/quote.ts';
import { Store } from '../src/store/store.ts';
import { report, seconds } from './figures.ts';
import { inScratchFolder, runOnce } from './measure.ts';

const [changedOrders, recentOrders] = [1000, 20_000];

/** Each sink's settings, and the COPY that writes the like. */
const layouts = {
  delta: { settings: { type: 'delta' }, options: '' },
  parquet: { settings: { type: 'parquet' }, options: '' },
  partitioned: {
    settings: { type: 'delta', partition_by: 'country', cluster_by: 'order_date' },
    options: ', partition_by (country), order_by (order_date)',
  },
};
type Name = keyof typeof layouts;
const names = Object.keys(layouts) as Name[];

async function copySeconds(dir: string, name: Name): Promise<number> {
  const { options } = layouts[name];
  const store = await Store.open(dir);
  const session = await store.connect(await loadProject(dir), 'real');
  const copy = `copy (from order_facts) to ${quoteText(join(dir, 'copy'))} (format parquet, compression zstd${options})`;
  return seconds(() => session.run(copy)).finally(() => {
    session.close();
    store.close();
    rmSync(join(dir, 'copy'), { recursive: true });
  });
}

/** The size of each data file, by its path and the time when it was written. */
function filesOf(table: string): Map<string, number> {
  const paths = readdirSync(table, { recursive: true, encoding: 'utf8' }).filter((path) =>
    /^[^_].*\.parquet$/.test(path),
  );
  return new Map(
    paths.map((path) => {
      const { size, mtimeMs } = statSync(join(table, path));
      return [`${path} ${mtimeMs}`, size];
    }),
  );
}

function sum(sizes: Iterable<number>): number {
  return [...sizes].reduce((total, size) => total + size, 0);
}

/** Events that add or change that many orders, all among the newest. */
function recentChanges(marketplace: Marketplace, orders: number): string {
  const [changed, lines] = [new Set<number>(), [] as string[]];
  for (const transaction of marketplace.transactions(100 * changedOrders)) {
    const changes = transaction.changes.filter(
      ({ table, after }) => table === 'orders' && (after?.id ?? 0) > orders - recentOrders,
    );
    for (const { after } of changes) changed.add(after?.id ?? 0);
    lines.push(toDebezium({ ...transaction, changes }));
    if (changed.size >= changedOrders) break;
  }
  return lines.join('');
}

/** A first load of order_facts against COPY TO, and the share of it that later changes rewrite. */
export function benchLake(options: MarketplaceOptions): Promise<void> {
  return inScratchFolder(async (dir) => {
    const marketplace = new Marketplace(options);
    const [yaml, events] = [join(dir, 'freshet.yaml'), join(dir, 'data/changes.jsonl')];
    await copyProject(dir);
    await writeStartingRows(marketplace, join(dir, 'data/base'));
    writeFileSync(events, '');
    await runOnce(dir);
    const plain = readFileSync(yaml, 'utf8');
    const tableOf = (name: Name): string => join(dir, name, 'order_facts');
    const deliverTo = (chosen: readonly Name[]): Promise<number> => {
      const sinks = chosen.map((name) => [name, { ...layouts[name].settings, url: name, models: ['order_facts'] }]);
      writeFileSync(yaml, `${plain}\nsinks: ${JSON.stringify(Object.fromEntries(sinks))}\n`);
      return runOnce(dir);
    };

    const rounds = options.orders > 1_000_000 ? 1 : 2;
    const idle = Math.min(await deliverTo([]), await deliverTo([]));
    for (const name of names) {
      const [copies, loads]: [number[], number[]] = [[], []];
      for (let round = 0; round < rounds; round++) {
        rmSync(tableOf(name), { recursive: true, force: true });
        copies.push(await copySeconds(dir, name));
        loads.push((await deliverTo([name])) - idle);
      }
      const [copy, load, files] = [Math.min(...copies), Math.min(...loads), filesOf(tableOf(name))];
      const figures = {
        load_s: load,
        copy_s: copy,
        ratio: load / copy,
        files: files.size,
        mb: sum(files.values()) / 1e6,
      };
      report(`lake load ${name}`, { orders: options.orders, ...figures });
    }

    await deliverTo(names);
    const tableBytes = names.map((name) => sum(filesOf(tableOf(name)).values()));
    for (const [kind, lines] of [
      ['recent', () => recentChanges(marketplace, options.orders)],
      // One in twenty of the workload's updates falls on any order at all.
      ['mixed', () => Array.from(marketplace.transactions(changedOrders), (it) => toDebezium(it)).join('')],
    ] as const) {
      const before = names.map((name) => filesOf(tableOf(name)));
      appendFileSync(events, `${lines()}{"status":"END","id":"${marketplace.transactionCount}"}\n`);
      const time = (await deliverTo(names)) - idle;
      const shares = names.map((name, at) => {
        const written = [...filesOf(tableOf(name))].flatMap(([file, size]) => (before[at]?.has(file) ? [] : size));
        return [`${name}_percent`, (100 * sum(written)) / (tableBytes[at] ?? 0)];
      });
      report(`lake rewrite ${kind}`, { orders: options.orders, ...Object.fromEntries(shares), all_three_s: time });
    }

    const warehouse = await openWarehouse(dir);
    const results = await warehouse.verifySinks().finally(() => warehouse.close());
    if (results.length < names.length || results.some(({ result }) => result !== 'match'))
      throw new Error(`The lake differs: ${JSON.stringify(results)}`);
  });
}
