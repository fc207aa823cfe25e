import pg from 'pg';
import { present } from '../../support/errors.ts';
import { connectionFailure, withRemedy } from './errors.ts';
import type { Origin } from './origin.ts';
import { readUrl } from './url.ts';

export interface Session {
  readonly client: pg.Client;
  /** As `server_version_num` gives it, such as 150004. */
  readonly version: number;
  /** How many decimals the database's own locale gives to `money`. */
  readonly moneyScale: number;
  rows<Row>(sql: string, parameters?: unknown[]): Promise<Row[]>;
  row<Row>(sql: string, parameters?: unknown[]): Promise<Row>;
}

export interface SessionOptions {
  /** Takes replication commands, and SQL without parameters. */
  readonly replication?: boolean;
  /** Cuts the connection, which fails whatever is waiting on it. */
  readonly signal?: AbortSignal;
}

/** COPY and pgoutput both print values under these, so a value's text is the same by either road. */
const pinnedSettings: Readonly<Record<string, string>> = {
  client_encoding: 'UTF8',
  DateStyle: 'ISO, YMD',
  TimeZone: 'UTC',
  IntervalStyle: 'postgres',
  extra_float_digits: '3',
  bytea_output: 'hex',
  lc_monetary: 'C',
  search_path: 'pg_catalog',
  quote_all_identifiers: 'off',
  // A policy then fails the copy instead of hiding rows from it.
  row_security: 'off',
  statement_timeout: '0',
  lock_timeout: '0',
  transaction_timeout: '0',
  idle_session_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  wal_sender_timeout: '60s',
  synchronous_commit: 'local',
  jit: 'off',
};

const pinSettings = `
  select set_config(name, value, false)
  from (values ${Object.entries(pinnedSettings).map(([name, value]) => `('${name}', '${value}')`)}) as pinned(name, value)
  where current_setting(name, true) is not null`;

/** Runs `work` on a connection of its own, and closes it however that ends. */
export async function withSession<Result>(
  origin: Origin,
  options: SessionOptions,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  let client: pg.Client | undefined;
  const cut = (): void => void client?.connection.stream.destroy();

  async function connect(config: pg.ClientConfig): Promise<pg.Client> {
    options.signal?.throwIfAborted();
    client = new pg.Client({
      application_name: 'freshet',
      connectionTimeoutMillis: 15_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      ...config,
      ...(options.replication && { replication: 'database' }),
    });
    // A broken connection fails its current or next query; unheard, this event would end the process.
    client.on('error', () => {});
    await client.connect();
    return client;
  }

  const { config, tlsIsOptional } = readUrl(origin.settings.url, origin.place);
  options.signal?.addEventListener('abort', cut);
  try {
    const connected = await connect(config)
      .catch((error: Error) => {
        if (!tlsIsOptional || !error.message.includes('does not support SSL')) throw error;
        return connect({ ...config, ssl: false });
      })
      .catch((error: unknown) => {
        throw client ? connectionFailure(error, `${client.host}:${client.port}`, origin.place) : error;
      });
    return await work(await prepare(connected));
  } catch (error) {
    options.signal?.throwIfAborted();
    throw withRemedy(error, origin.place);
  } finally {
    options.signal?.removeEventListener('abort', cut);
    // A dead peer never answers the goodbye.
    const patience = setTimeout(cut, 1000);
    await client?.end();
    clearTimeout(patience);
  }
}

async function prepare(client: pg.Client): Promise<Session> {
  const rows = async <Row>(sql: string, parameters?: unknown[]): Promise<Row[]> =>
    (await client.query(sql, parameters)).rows;
  const row = async <Row>(sql: string, parameters?: unknown[]): Promise<Row> =>
    present((await rows<Row>(sql, parameters))[0], 'the row of a PostgreSQL query');
  const facts = await row<Pick<Session, 'version' | 'moneyScale'>>(
    `select current_setting('server_version_num')::int as version, scale(0::money::numeric) as "moneyScale"`,
  );
  await client.query(pinSettings);
  return { client, ...facts, rows, row };
}
