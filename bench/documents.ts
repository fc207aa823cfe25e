import { execFile } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { openWarehouse, type Warehouse } from '../src/index.ts';
import { Random } from '../test/support/random.ts';
import { percentile, report, seconds } from './figures.ts';
import { inScratchFolder } from './measure.ts';

/** An order of about 450 bytes: an embedded customer, an address, one to four lines and some tags. */
function order(id: number, random: Random): string {
  const customer = random.below(50_000);
  return JSON.stringify({
    id,
    placed_at: new Date(1.7e12 + id * 7919).toISOString(),
    status: random.pick(['open', 'paid', 'shipped', 'cancelled']),
    total: random.below(100_000) / 100,
    note: random.chance(0.2) ? `Leave it at door ${random.below(300)}, please` : null,
    customer: {
      id: customer,
      name: `Customer ${customer}`,
      email: `c${customer}@example.com`,
      vip: customer % 9 === 0,
    },
    shipping: {
      street: `${random.below(999)} Long Street`,
      city: `City ${random.below(400)}`,
      zip: String(1e4 + random.below(9e4)),
    },
    lines: random.times(1 + random.below(4), () => ({
      sku: `SKU-${random.below(20_000)}`,
      quantity: 1 + random.below(5),
      price: random.below(20_000) / 100,
    })),
    tags: random.times(random.below(3), () => random.pick(['gift', 'express', 'fragile', 'repeat'])),
  });
}

/** Writes orders until `isDone`, and returns how many. */
export function writeOrders(
  path: string,
  layout: 'lines' | 'array',
  isDone: (count: number, bytes: number) => boolean,
  firstId = 1,
): number {
  const [file, random] = [openSync(path, 'w'), new Random(firstId)];
  const [opening, separator, closing] = layout === 'array' ? ['[', ',', ']'] : ['', '\n', '\n'];
  let [count, bytes] = [0, 0];
  while (!isDone(count, bytes)) {
    const texts: string[] = [];
    while (texts.length < 1000 && !isDone(count, bytes)) texts.push(order(firstId + count++, random));
    bytes += writeSync(file, (bytes === 0 ? opening : separator) + texts.join(separator));
  }
  writeSync(file, closing);
  closeSync(file);
  return count;
}

async function inNewProject<T>(dir: string, work: (warehouse: Warehouse) => Promise<T>): Promise<T> {
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir);
  writeFileSync(join(dir, 'freshet.yaml'), 'name: bench\n');
  const warehouse = await openWarehouse(dir);
  return work(warehouse).finally(() => warehouse.close());
}

/** No figure counts unless every order is there. */
async function requireOrders(dir: string, count: number): Promise<void> {
  const warehouse = await openWarehouse(dir);
  const { rows } = await warehouse.query('select count(*) as orders from shop.orders').finally(() => warehouse.close());
  if (rows[0]?.orders !== count) throw new Error(`${rows[0]?.orders} of ${count} orders were loaded`);
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function timed(work: () => Promise<unknown>): Promise<{ wall: number; cpu: number }> {
  const before = cpuSeconds();
  return { wall: await seconds(work), cpu: cpuSeconds() - before };
}

/** The best of three rounds, on lines that are already strings in memory. */
async function bareParse(path: string): Promise<{ wall: number; cpu: number }> {
  const bytes = readFileSync(path);
  const lines: string[] = [];
  for (let at = 0, end = bytes.indexOf(10); end >= 0; at = end + 1, end = bytes.indexOf(10, at))
    lines.push(bytes.toString('utf8', at, end));
  const parseAll = async (): Promise<void> => {
    for (const line of lines) JSON.parse(line);
  };
  const rounds = [await timed(parseAll), await timed(parseAll), await timed(parseAll)];
  return { wall: Math.min(...rounds.map(({ wall }) => wall)), cpu: Math.min(...rounds.map(({ cpu }) => cpu)) };
}

/** From a file of JSON Lines to durable tables and a closed store, against JSON.parse of the same documents. */
export function benchDocuments(count = 1_000_000): Promise<void> {
  return inScratchFolder(async (scratch) => {
    const [path, dir] = [join(scratch, 'orders.jsonl'), join(scratch, 'project')];
    writeOrders(path, 'lines', (written) => written >= count);
    const own = await timed(() => inNewProject(dir, (warehouse) => warehouse.ingest([path], { into: 'shop' })));
    await requireOrders(dir, count);
    const bare = await bareParse(path);
    report('documents-load', {
      documents: count,
      mb: statSync(path).size / 1e6,
      load_s: own.wall,
      bare_parse_s: bare.wall,
      times_bare: own.wall / bare.wall,
      load_cpu_s: own.cpu,
      bare_cpu_s: bare.cpu,
    });
  });
}

/** The peak memory of `freshet ingest` on one array in one file. It needs Linux. */
export function benchHugeArray(megabytes = 2000): Promise<void> {
  return inScratchFolder(async (scratch) => {
    const [path, dir] = [join(scratch, 'orders.json'), join(scratch, 'project')];
    const count = writeOrders(path, 'array', (_, bytes) => bytes >= megabytes * 1e6);
    const cli = fileURLToPath(new URL('../src/cli/main.ts', import.meta.url));
    // maxRSS would be at least this process's, which a child inherits.
    const peak = String.raw`/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]`;
    const hook = `import { readFileSync } from 'node:fs'; process.on('exit', () => console.log(${peak}))`;
    const tellPeak = `data:text/javascript,${encodeURIComponent(hook)}`;
    const flags = [...process.execArgv, '--import', tellPeak, cli, 'ingest', path, '--into', 'shop', '--project', dir];
    const started = performance.now();
    const { stdout } = await promisify(execFile)(process.execPath, flags);
    const elapsed = (performance.now() - started) / 1000;
    await requireOrders(dir, count);
    report('documents-array', {
      mb: megabytes,
      documents: count,
      seconds: elapsed,
      peak_rss_mb: Number(stdout.trim().split('\n').at(-1)) / 1024,
    });
  });
}

interface Shop {
  /** Returns the seconds that it took. */
  load(orders: number): Promise<number>;
  readonly creating: number;
}

/** Runs a warehouse that has orders, and `count` other tables of documents. */
function withShop<T>(dir: string, count: number, use: (shop: Shop) => Promise<T>): Promise<T> {
  return inNewProject(dir, async (warehouse) => {
    const running = warehouse.run();
    const ingest = (path: string): Promise<number> => seconds(() => warehouse.ingest([path], { into: 'shop' }));
    let loaded = 0;
    const load = (orders: number): Promise<number> => {
      const path = join(dir, `orders-${loaded}.jsonl`);
      loaded += writeOrders(path, 'lines', (written) => written >= orders, loaded + 1);
      return ingest(path);
    };
    await load(20_000);
    const shapes = Array.from({ length: count }, (_, n) => ({ [`a${n}`]: 1, [`b${n}`]: 'x', status: 'open' }));
    writeFileSync(join(dir, 'others.jsonl'), shapes.map((shape) => JSON.stringify(shape)).join('\n'));
    const result = await use({ load, creating: await ingest(join(dir, 'others.jsonl')) });
    await Promise.all([warehouse.close(), running]);
    return result;
  });
}

/** One order and 50,000, loaded by turns into a running warehouse with no other tables of documents, and one with many. */
export function benchKnownTables(count = 1000): Promise<void> {
  const compare = async (few: Shop, many: Shop): Promise<void> => {
    const sides = [few, many].map((shop) => ({ shop, small: [] as number[], large: [] as number[] }));
    for (let round = 0; round < 100; round++) for (const { shop, small } of sides) small.push(await shop.load(1));
    for (let round = 0; round < 3; round++) for (const { shop, large } of sides) large.push(await shop.load(50_000));
    for (const { shop, small, large } of sides)
      report('documents-tables', {
        other_tables: shop === many ? count : 0,
        creating_s: shop.creating,
        one_ms: percentile(small, 0.5) * 1000,
        fifty_thousand_s: Math.min(...large),
      });
  };
  return inScratchFolder((scratch) =>
    withShop(join(scratch, 'few'), 0, (few) => withShop(join(scratch, 'many'), count, (many) => compare(few, many))),
  );
}
