import { execFile } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startMysql } from '../test/support/mysql.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { report, seconds } from './figures.ts';
import { inScratchFolder, runOnce, withWarehouse } from './measure.ts';

const rounds = 2;

interface Server {
  readonly name: string;
  readonly url: string;
  /** Runs statements in the database's own client, which prints their rows to nowhere. */
  run(...statements: string[]): Promise<unknown>;
  readonly readAll: (table: string) => string;
  readonly timeType: string;
  readonly settle: readonly string[];
}

function toNowhere(program: string, args: readonly string[]): Promise<unknown> {
  return promisify(execFile)('sh', ['-c', 'exec "$@" > /dev/null', 'sh', program, ...args]);
}

/** Orders and twice as many lines, in SQL that both databases take. */
function workloadSql(orders: number, timeType: string): string[] {
  const places = Array.from({ length: Math.ceil(Math.log10(2 * orders)) }, (_, place) => place);
  const numbers = `(select ${places.map((place) => `${10 ** place} * d${place}.d`).join(' + ')} as n
    from ${places.map((place) => `digits d${place}`).join(', ')}) numbers`;
  const time = `cast(concat('2024-01-', 10 + n % 19, ' ', n % 24, ':', n % 59, ':', n % 53) as ${timeType})`;
  return [
    'create table digits (d int)',
    'insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)',
    `create table orders (id bigint primary key, customer_id int, status varchar(20), total decimal(12, 2),
      note varchar(64), updated_at timestamp(6) null)`,
    'create table order_lines (id bigint primary key, order_id bigint, sku varchar(20), quantity int, price decimal(12, 2))',
    `insert into orders select n, n * 31 % 50000, concat('status ', n % 5), n % 99991 / 100.0, md5(concat(n)), ${time}
      from ${numbers} where n < ${orders} order by n`,
    `insert into order_lines select n, floor(n / 2), concat('SKU-', n * 17 % 20000), 1 + n % 4, n % 9973 / 100.0
      from ${numbers} where n < ${2 * orders} order by n`,
    'create index by_time on orders (updated_at)',
    'drop table digits',
  ];
}

async function benchServer(server: Server, orders: number): Promise<void> {
  await server.run(...workloadSql(orders, server.timeType), ...server.settle);
  await inScratchFolder(async (dir) => {
    mkdirSync(join(dir, 'models'));
    writeFileSync(join(dir, 'freshet.yaml'), JSON.stringify({ sources: { shop: { type: 'poll', url: server.url } } }));
    const [bare, own]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      bare.push(await seconds(() => server.run(...['orders', 'order_lines'].map(server.readAll))));
      rmSync(join(dir, '.freshet'), { recursive: true, force: true });
      own.push(await runOnce(dir));
    }
    await server.run('delete from order_lines where id % 10000 = 7');
    const sweep = await runOnce(dir);
    const [{ n: lines } = {}] = await withWarehouse(
      dir,
      async (warehouse) => (await warehouse.query('select count(*) as n from shop.order_lines')).rows,
    );
    if (lines !== 2 * orders - Math.ceil((2 * orders - 7) / 10_000)) throw new Error(`The mirror has ${lines} lines`);
    report(`poll-${server.name}`, {
      rows: 3 * orders,
      first_copy_s: Math.min(...own),
      bare_s: Math.min(...bare),
      times_bare: Math.min(...own) / Math.min(...bare),
      sweep_s: sweep,
    });
  });
}

/**
 * The first copy until it is durable, against psql or mysql (which must be on the PATH) reading the same tables to
 * nowhere: each the best of some rounds. Then a sweep that finds one line in 10,000 deleted.
 */
export async function benchPoll(orders: number): Promise<void> {
  const postgres = await startPostgres({ settings: { max_wal_size: '8GB' } });
  await benchServer(
    {
      name: 'postgres',
      url: postgres.url,
      run: (...sql) =>
        toNowhere(join(postgres.binDir, 'psql'), [
          '-Xq',
          '-vON_ERROR_STOP=1',
          ...sql.map((one) => `-c${one}`),
          postgres.url,
        ]),
      readAll: (table) => `copy ${table} to stdout`,
      timeType: 'timestamp',
      settle: ['vacuum analyze', 'checkpoint'],
    },
    orders,
  ).finally(postgres.stop);

  const mysql = await startMysql({ settings: { innodb_buffer_pool_size: '1G' } });
  const login = ['--no-defaults', '--quick', '-h127.0.0.1', `-P${mysql.port}`, '-uroot', 'test'];
  await benchServer(
    {
      name: 'mysql',
      url: mysql.url,
      run: (...sql) => toNowhere('mysql', [...login, '-e', sql.join(';')]),
      readAll: (table) => `select * from ${table}`,
      timeType: 'datetime',
      settle: ['analyze table orders, order_lines'],
    },
    orders,
  ).finally(mysql.stop);
}
