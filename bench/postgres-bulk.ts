import { execFile } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import pg from 'pg';
import { loadPostgres, Marketplace, type MarketplaceOptions } from '../examples/marketplace/index.ts';
import { type PostgresServer, startPostgres } from '../test/support/postgres.ts';
import { report, seconds } from './figures.ts';
import { inScratchFolder, requireExactMirror, runOnce } from './measure.ts';

export interface Setting {
  /** A project with the source `shop` and no models. */
  readonly dir: string;
  readonly server: PostgresServer;
  readonly client: pg.Client;
}

const run = promisify(execFile);

export function withEmptyServer(work: (setting: Setting) => Promise<void>): Promise<void> {
  return inScratchFolder(async (dir) => {
    const server = await startPostgres({ settings: { max_wal_size: '8GB' } });
    const client = new pg.Client(server.url);
    try {
      await client.connect();
      mkdirSync(join(dir, 'models'));
      writeFileSync(
        join(dir, 'freshet.yaml'),
        `name: bench\nsources:\n  shop:\n    type: postgres\n    url: ${server.url}\n`,
      );
      await work({ dir, server, client });
    } finally {
      await client.end();
      await server.stop();
    }
  });
}

export async function loadMarketplace(options: MarketplaceOptions, client: pg.Client): Promise<Marketplace> {
  const marketplace = new Marketplace(options);
  await loadPostgres(marketplace, client);
  await client.query('vacuum analyze');
  await client.query('checkpoint');
  return marketplace;
}

/** The first copy until it is durable, against psql copying every table to nowhere: each the best of some rounds. */
export function benchFirstCopy(options: MarketplaceOptions, rounds = 3): Promise<void> {
  return withEmptyServer(async ({ dir, server, client }) => {
    await loadMarketplace(options, client);
    const { rows: tables } = await client.query('select relid::regclass as name, n_live_tup from pg_stat_user_tables');
    const copies = tables.flatMap(({ name }) => ['-c', `copy ${name} to stdout`]);
    const [bare, own]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      bare.push(await seconds(() => run(join(server.binDir, 'psql'), ['-Xq', '-o', devNull, ...copies, server.url])));
      rmSync(join(dir, '.freshet'), { recursive: true, force: true });
      own.push(await runOnce(dir));
    }
    await requireExactMirror(dir);
    const [bareSeconds, ownSeconds] = [Math.min(...bare), Math.min(...own)];
    report('postgres-copy', {
      rows: tables.reduce((sum, table) => sum + Number(table.n_live_tup), 0),
      first_copy_s: ownSeconds,
      bare_copy_s: bareSeconds,
      times_bare: ownSeconds / bareSeconds,
    });
  });
}

/** The peak memory of `freshet run --once` as it takes one transaction that inserts, then one that updates, `rows` rows. */
export function benchHugeTransaction(rows = 10_000_000): Promise<void> {
  return withEmptyServer(async ({ dir, client }) => {
    await client.query(`create table orders (
      id bigint primary key, customer int, amount numeric(12,2), status text, note text, placed_at timestamptz)`);
    writeFileSync(
      join(dir, 'models', 'totals.sql'),
      'select status, count(*) as orders, sum(amount) as amount from shop.orders group by status',
    );
    await runOnce(dir);
    const transactions = {
      insert: `insert into orders select n, n % 99991, n % 9973 / 7.0, 'status ' || n % 5, md5(n::text),
        '2024-01-01'::timestamptz + n * interval '1 s' from generate_series(1, ${rows}) n`,
      update: 'update orders set amount = amount + 1',
    };
    const cli = fileURLToPath(new URL('../src/cli/main.ts', import.meta.url));
    const tellPeak = 'data:text/javascript,process.on("exit", () => console.log(process.resourceUsage().maxRSS))';
    const flags = [...process.execArgv, '--import', tellPeak, cli, 'run', '--once', '--project', dir];
    for (const [kind, sql] of Object.entries(transactions)) {
      await client.query(sql);
      const started = performance.now();
      const { stdout } = await run(process.execPath, flags);
      const kilobytes = Number(stdout.trim().split('\n').at(-1));
      const elapsed = (performance.now() - started) / 1000;
      report('postgres-transaction', { kind, rows, seconds: elapsed, peak_rss_mb: kilobytes / 1024 });
    }
    await requireExactMirror(dir);
  });
}
