import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import mysql, { type Connection } from 'mysql2/promise';
import {
  type Cell,
  MARKETPLACE_DIR,
  Marketplace,
  type MarketplaceOptions,
  TABLES,
  toSql,
} from '../examples/marketplace/index.ts';
import { clientProgram, type Flavor, startMysql } from '../test/support/mysql.ts';
import { report, seconds } from './figures.ts';
import { inScratchFolder, requireExactMirror, runOnce, withWarehouse } from './measure.ts';

interface Setting {
  /** A project with the source `shop` and no models. */
  readonly dir: string;
  readonly client: Connection;
  /** Runs one of the maker's programs against the server, with its output going nowhere. */
  readonly bare: (kind: 'sql' | 'binlog', ...flags: string[]) => Promise<number>;
}

const rowsPerInsert = 5000;

function withEmptyServer(flavor: Flavor, work: (setting: Setting) => Promise<void>): Promise<void> {
  return inScratchFolder(async (dir) => {
    const server = await startMysql({ flavor, settings: { innodb_buffer_pool_size: '2G' } });
    try {
      const client = await mysql.createConnection({ uri: server.url, multipleStatements: true, rowsAsArray: true });
      client.on('error', () => {});
      mkdirSync(join(dir, 'models'));
      writeFileSync(
        join(dir, 'freshet.yaml'),
        `name: bench\nsources:\n  shop:\n    type: mysql\n    url: ${server.url}\n`,
      );
      const bare: Setting['bare'] = (kind, ...flags) => {
        const program = clientProgram(flavor, kind);
        const address = ['--no-defaults', '-h127.0.0.1', `-P${server.port}`, '-uroot'];
        return seconds(async () => {
          const [status] = await once(
            spawn(program, [...address, ...flags], { stdio: ['ignore', 'ignore', 'inherit'] }),
            'exit',
          );
          if (status !== 0) throw new Error(`${program} failed`);
        });
      };
      await work({ dir, client, bare }).finally(() => client.destroy());
    } finally {
      await server.stop();
    }
  });
}

const withoutZones = (sql: string): string => sql.replace(/(:\d\d(?:\.\d+)?)(?:Z|\+00(?::00)?)'/g, "$1'");

/** Creates the marketplace's tables and fills them, outside the log. Returns the number of rows. */
export async function loadMysql(marketplace: Marketplace, client: Connection): Promise<number> {
  const schema = readFileSync(join(MARKETPLACE_DIR, 'schema.sql'), 'utf8').replaceAll('timestamptz', 'timestamp(3)');
  await client.query(`set time_zone = '+00:00', sql_log_bin = 0; ${schema}`);
  let count = 0;
  for (const table of TABLES) {
    const rows: Cell[][] = [];
    const insert = (): Promise<unknown> =>
      client.query(withoutZones(client.format(`insert into ${table} values ?`, [rows.splice(0)])));
    for (const row of marketplace.startingRows(table)) {
      count++;
      if (rows.push(Object.values(row)) === rowsPerInsert) await insert();
    }
    if (rows.length > 0) await insert();
  }
  await client.query(`analyze table ${TABLES}; set sql_log_bin = 1`);
  return count;
}

/**
 * The first copy until it is durable, against the command-line client selecting every table to nowhere. Then a backlog
 * until it is durable, against mysqlbinlog or mariadb-binlog decoding the same rows to nowhere.
 */
export function benchMysql(flavor: Flavor, options: MarketplaceOptions, changes: number, rounds = 3): Promise<void> {
  return withEmptyServer(flavor, async ({ dir, client, bare }) => {
    const marketplace = new Marketplace(options);
    const rows = await loadMysql(marketplace, client);
    await client.query('flush binary logs');
    const selects = TABLES.map((table) => `select * from test.${table};`).join('');
    const [bareCopies, ownCopies]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      bareCopies.push(await bare('sql', '--quick', '--batch', '--raw', '-e', selects));
      rmSync(join(dir, '.freshet'), { recursive: true, force: true });
      ownCopies.push(await runOnce(dir));
    }
    const [bareCopy, ownCopy] = [Math.min(...bareCopies), Math.min(...ownCopies)];
    report(`${flavor}-copy`, { rows, first_copy_s: ownCopy, bare_select_s: bareCopy, times_bare: ownCopy / bareCopy });

    while (marketplace.changeCount < changes)
      await client.query(withoutZones([...marketplace.transactions(2000)].map(toSql).join('')));
    const [logs] = (await client.query('show binary logs')) as unknown as [string[][]];
    const decode = ['--read-from-remote-server', '--verbose', '--base64-output=decode-rows', logs.at(-1)?.[0] ?? ''];
    const [bareStream, ownStream] = [await bare('binlog', ...decode), await runOnce(dir)];
    await requireExactMirror(dir);
    report(`${flavor}-stream`, {
      changes_per_s: marketplace.changeCount / ownStream,
      bare_changes_per_s: marketplace.changeCount / bareStream,
      share_of_bare: bareStream / ownStream,
    });
  });
}

/** Runs `freshet run --once` as a process of its own. */
async function runCommand(dir: string): Promise<{ seconds: number; peak_rss_mb: number }> {
  const cli = fileURLToPath(new URL('../src/cli/main.ts', import.meta.url));
  const tellPeak = 'data:text/javascript,process.on("exit", () => console.log(process.resourceUsage().maxRSS))';
  const flags = [...process.execArgv, '--import', tellPeak, cli, 'run', '--once', '--project', dir];
  const started = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, flags);
  return {
    seconds: (performance.now() - started) / 1000,
    peak_rss_mb: Number(stdout.trim().split('\n').at(-1)) / 1024,
  };
}

/** The peak memory of taking one transaction that inserts `rows` rows. */
export function benchMysqlTransaction(flavor: Flavor = 'mariadb', rows = 10_000_000): Promise<void> {
  return withEmptyServer(flavor, async ({ dir, client }) => {
    await client.query(`create table orders (
        id bigint primary key, customer int, amount decimal(12,2), status text, note text, placed_at timestamp);
      create table steps (n int primary key); insert into steps values ${Array.from({ length: 10_000 }, (_, n) => `(${n})`)}`);
    writeFileSync(
      join(dir, 'models', 'totals.sql'),
      'select status, count(*) as orders, sum(amount) as amount from shop.orders group by status',
    );
    await runOnce(dir);
    await client.query(`insert into orders
      select n, n % 99991, n % 9973 / 4, concat('status ', n % 5), md5(n), from_unixtime(1700000000 + n)
      from (select straight_join a.n * 10000 + b.n as n from steps a, steps b where a.n < ${rows / 10_000}) numbers`);
    report(`${flavor}-transaction`, { rows, ...(await runCommand(dir)) });
    await withWarehouse(dir, async (warehouse) => {
      const stored = (await warehouse.status()).tables.find(({ name }) => name === 'shop.orders')?.rows;
      if (stored !== rows) throw new Error(`The mirror has ${stored} rows`);
    });
  });
}

/** A backlog of transactions that each delete one parent, with its children and grandchildren. */
export function benchMysqlCascades(flavor: Flavor = 'mysql', parents = 50_000, deletes = 20_000): Promise<void> {
  return withEmptyServer(flavor, async ({ dir, client }) => {
    const level = (name: string, parent: string): string => `
      create table ${name} (id int primary key, parent int, foreign key (parent) references ${parent} (id) on delete cascade);
      insert into ${name} select id * 3 + n, id from ${parent}, (select 0 as n union select 1 union select 2) three;`;
    await client.query(`create table users (id int primary key);
      insert into users values ${Array.from({ length: parents }, (_, id) => `(${id})`)};
      ${level('orders', 'users')} ${level('items', 'orders')}`);
    await runOnce(dir);
    const statements = Array.from({ length: deletes }, (_, id) => `delete from users where id = ${id * 2};`);
    const server = await seconds(async () => {
      while (statements.length > 0) await client.query(statements.splice(0, 1000).join(''));
    });
    const own = await runOnce(dir);
    await requireExactMirror(dir);
    report(`${flavor}-cascades`, { parents_per_s: deletes / own, server_parents_per_s: deletes / server });
  });
}
