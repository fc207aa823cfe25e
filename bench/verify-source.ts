import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { loadPostgres, Marketplace, type MarketplaceOptions, TABLES } from '../examples/marketplace/index.ts';
import { openWarehouse, type Warehouse } from '../src/index.ts';
import { startMysql } from '../test/support/mysql.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { Random } from '../test/support/random.ts';
import { report, seconds } from './figures.ts';
import { inScratchFolder } from './measure.ts';
import { loadMysql } from './mysql.ts';

type Dialect = 'postgres' | 'mysql';
type Run = (sql: string) => Promise<unknown>;

const rounds = 2;
const ordersPerArticle = 40;
const articlesInInsert = 200;
const articlesSql = 'create table articles (id bigint primary key, title text not null, body text not null)';

/** Rows as SQL, with prose of about 1 to 12 kB, in made-up words of which a few are common and some are not ASCII. */
function* articles(count: number): Generator<string> {
  const random = new Random(1);
  const letters = [...'eeeettaaooiinnsshhrdlcumwfgypbvké'];
  const words = random.times(20_000, () => random.times(2 + random.below(8), () => random.pick(letters)).join(''));
  const prose = (length: number): string =>
    random.times(length, () => words[random.below(1 + random.below(1 + random.below(words.length)))]).join(' ');
  for (let id = 1; id <= count; id++)
    yield `(${id}, '${prose(6)}', '${random.times(2 + random.below(24), () => prose(70)).join('.\n')}')`;
}

async function load(dialect: Dialect, url: string, options: MarketplaceOptions): Promise<void> {
  const marketplace = new Marketplace(options);
  const loadArticles = async (run: Run): Promise<void> => {
    await run(articlesSql);
    const rows = Array.from(articles(options.orders / ordersPerArticle));
    while (rows.length > 0) await run(`insert into articles values ${rows.splice(0, articlesInInsert).join()}`);
  };
  if (dialect === 'mysql') {
    const client = await mysql.createConnection({ uri: url, multipleStatements: true });
    await loadMysql(marketplace, client);
    await loadArticles((sql) => client.query(sql));
    return client.end();
  }
  const client = new pg.Client(url);
  await client.connect();
  await loadPostgres(marketplace, client);
  await loadArticles((sql) => client.query(sql));
  for (const sql of ['vacuum analyze', 'checkpoint']) await client.query(sql);
  return client.end();
}

/** Gives `work` another URL for the server, and a count of the bytes that have passed through it, both ways. */
async function throughMeter<T>(target: string, work: (url: string, bytes: () => number) => Promise<T>): Promise<T> {
  const sockets: Socket[] = [];
  const proxy = createServer((near) => {
    const far = connect(Number(new URL(target).port), '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}).setNoDelay());
    near.pipe(far).pipe(near);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const url = Object.assign(new URL(target), { port: String((proxy.address() as AddressInfo).port) });
  try {
    return await work(url.href, () => sockets.reduce((sum, socket) => sum + socket.bytesRead, 0));
  } finally {
    for (const socket of sockets) socket.destroy();
    proxy.close();
  }
}

/** What `measure` gives for the first copy of a project with no models, for its check, and for a resync. Each opens it anew. */
function copyThenVerify(source: object, measure: (work: () => Promise<void>) => Promise<number>): Promise<number[]> {
  return inScratchFolder(async (dir) => {
    writeFileSync(join(dir, 'freshet.yaml'), JSON.stringify({ name: 'bench', sources: { shop: source } }));
    const opened = async (work: (warehouse: Warehouse) => Promise<void>): Promise<number> => {
      const warehouse = await openWarehouse(dir);
      return measure(() => work(warehouse)).finally(() => warehouse.close());
    };
    return [
      await opened((warehouse) => warehouse.run({ once: true })),
      await opened(async (warehouse) => {
        const results = await warehouse.verifySources();
        if (results.length === 0 || results.some(({ result }) => result !== 'match'))
          throw new Error(`The mirror does not verify: ${JSON.stringify(results)}`);
      }),
      await opened(async (warehouse) => void (await warehouse.resync(['shop']))),
    ];
  });
}

async function benchTables(type: Dialect, url: string, name: string, tables: readonly string[]): Promise<void> {
  const [copyBytes = 0, verifyBytes = 0] = await throughMeter(url, (metered, bytes) =>
    copyThenVerify({ type, url: metered, tables }, async (work) => {
      const before = bytes();
      await work();
      return bytes() - before;
    }),
  );
  const times: number[][] = [];
  for (let round = 0; round < rounds; round++) times.push(await copyThenVerify({ type, url, tables }, seconds));
  const [copy = 0, verify = 0, resync = 0] = [0, 1, 2].map((at) =>
    Math.min(...times.map((round) => round[at] ?? Number.NaN)),
  );
  report('verify-source', {
    source: type,
    tables: name,
    copy_s: copy,
    verify_s: verify,
    ratio: copy / verify,
    resync_s: resync,
    resync_ratio: resync / verify,
    copy_mb: copyBytes / 1e6,
    verify_kb: verifyBytes / 1e3,
    bytes_percent: (100 * verifyBytes) / copyBytes,
  });
}

/** `verify --source` on unchanged data against the first copy of the same tables, in time and in bytes on the wire. */
export async function benchVerifySource(options: MarketplaceOptions): Promise<void> {
  for (const dialect of ['postgres', 'mysql'] as const) {
    const server = await (dialect === 'postgres'
      ? startPostgres({ settings: { max_wal_size: '8GB' } })
      : startMysql({ settings: { innodb_buffer_pool_size: '1G' } }));
    try {
      await load(dialect, server.url, options);
      await benchTables(dialect, server.url, 'marketplace', TABLES);
      await benchTables(dialect, server.url, 'articles', ['articles']);
    } finally {
      await server.stop();
    }
  }
}
