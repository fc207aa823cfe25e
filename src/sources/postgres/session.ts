import { once } from 'node:events';
import type { Socket } from 'node:net';
import pg from 'pg';
import { present } from '../../support/errors.ts';
import { cutWhenSilent, defaultTimeoutMs } from '../../support/silence.ts';
import type { Endpoint } from '../endpoint.ts';
import { connect } from './connect.ts';
import { withRemedy } from './errors.ts';

export interface Session {
  readonly client: pg.Client;
  /** As `server_version_num` gives it, such as 150004. */
  readonly version: number;
  /** How many decimals the database's own locale gives to `money`. */
  readonly moneyScale: number;
  /** The database has no encoding, so its text comes as the bytes that were stored. */
  readonly hasRawText: boolean;
  /** Of its server process. */
  readonly pid: number;
  /** Asks over another connection whether the server is working on a statement of this one's. */
  isBusy(signal: AbortSignal): Promise<boolean>;
  rows<Row>(sql: string, parameters?: unknown[]): Promise<Row[]>;
  row<Row>(sql: string, parameters?: unknown[]): Promise<Row>;
  /** The rows as the server prints them. */
  texts(sql: string): Promise<(string | null)[][]>;
  /**
   * Runs statements in a read-only transaction, and returns the rows of each that has columns, as printed. Once `onRow`
   * throws, later rows are let go as they arrive, and the call fails with that error.
   */
  readOnly(statements: readonly string[], onRow: (row: (string | null)[]) => void): Promise<(string | null)[][][]>;
  /** Adds the remedy to a failure that the user must mend. */
  explaining<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Never throws. Interrupts whatever is running. */
  close(): Promise<void>;
}

interface SessionOptions {
  /** Takes replication commands, and SQL without parameters. */
  readonly replication?: boolean;
  /** Cuts the connection, which fails whatever is waiting on it. */
  readonly signal?: AbortSignal;
  /** SQL that changes the settings with which every session starts. */
  readonly settings?: string;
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
  standard_conforming_strings: 'on',
  // A policy then fails the copy instead of hiding rows from it.
  row_security: 'off',
  statement_timeout: '0',
  lock_timeout: '0',
  transaction_timeout: '0',
  idle_session_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  synchronous_commit: 'local',
  jit: 'off',
};

function pinSettingsSql(timeoutMs: number): string {
  const settings = Object.entries({ ...pinnedSettings, wal_sender_timeout: Math.min(timeoutMs, 2 ** 31 - 1) });
  return `select set_config(name, value, false)
    from (values ${settings.map(([name, value]) => `('${name}', '${value}')`)}) as pinned(name, value)
    where current_setting(name, true) is not null`;
}

const workingSql = `select from pg_stat_activity
  where pid = $1 and state not like 'idle%' and wait_event_type is distinct from 'Client'`;

async function isWorking(endpoint: Endpoint, pid: number | undefined, signal: AbortSignal): Promise<boolean> {
  const unwatched = { ...endpoint, timeoutMs: undefined };
  return withSession(unwatched, { signal }, async (other) => (await other.rows(workingSql, [pid ?? 0])).length > 0);
}

// Otherwise a long scan runs on after its connection is cut. Servers on some other platforms refuse the setting.
const watchForGoodbye = `select set_config('client_connection_check_interval', '1s', false)
  where version() like '%linux%' and current_setting('client_connection_check_interval', true) is not null`;

/** Runs `work` on a connection of its own, and closes it however that ends. */
export async function withSession<Result>(
  endpoint: Endpoint,
  options: SessionOptions,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const session = await openSession(endpoint, options);
  try {
    return await session.explaining(() => work(session));
  } finally {
    await session.close();
  }
}

export async function openSession(endpoint: Endpoint, options: SessionOptions): Promise<Session> {
  const { signal } = options;
  let client: pg.Client | undefined;
  const cut = (): void => void client?.connection.stream.destroy();

  function newClient(config: pg.ClientConfig): pg.Client {
    signal?.throwIfAborted();
    client = new pg.Client({ ...config, ...(options.replication && { replication: 'database' }) });
    // A broken connection fails its current or next query; unheard, this event would end the process.
    return client.on('error', () => {});
  }

  async function close(): Promise<void> {
    signal?.removeEventListener('abort', cut);
    // A dead peer never answers the goodbye.
    const patience = setTimeout(cut, 1000);
    await client?.end();
    clearTimeout(patience);
  }

  const explaining: Session['explaining'] = (work) =>
    work().catch((error: unknown) => {
      signal?.throwIfAborted();
      throw withRemedy(error, endpoint.place);
    });

  let pid: number | undefined;
  const isBusy: Session['isBusy'] = (patience) => isWorking(endpoint, pid, patience);

  signal?.addEventListener('abort', cut);
  try {
    return await explaining(async () => {
      const connected = (await connect(endpoint, newClient)) as pg.Client & { readonly readyForQuery: boolean };
      const socket = (): Socket => connected.connection.stream as Socket;
      const isWaiting = (): boolean => !connected.readyForQuery;
      if (endpoint.timeoutMs) cutWhenSilent({ socket, isWaiting, isBusy }, endpoint.timeoutMs);
      const prepared = await prepare(connected, endpoint.timeoutMs ?? defaultTimeoutMs);
      pid = prepared.pid;
      if (options.settings) await connected.query(options.settings);
      return { ...prepared, isBusy, explaining, close };
    });
  } catch (error) {
    await close();
    throw error;
  }
}

const unparsed = { getTypeParser: () => (text: string) => text };

async function runReadOnly(
  client: pg.Client,
  ...[statements, onRow]: Parameters<Session['readOnly']>
): ReturnType<Session['readOnly']> {
  const text = ['begin isolation level read committed, read only', ...statements, 'rollback'].join(';\n');
  const config: pg.QueryArrayConfig = { text, rowMode: 'array', types: unparsed };
  let refusal: unknown;
  // With this listener, the driver keeps no rows of its own accord.
  const query = client.query(new pg.Query(config)).on('row', (row, result) => {
    try {
      if (refusal) return;
      onRow(row);
      result?.addRow(row);
    } catch (error) {
      refusal = error;
    }
  });
  const [results] = await once(query, 'end').catch(async (error: unknown) => {
    await client.query('rollback').catch(() => {});
    throw error;
  });
  if (refusal) throw refusal;
  return (results as pg.QueryArrayResult[]).filter(({ fields }) => fields.length > 0).map(({ rows }) => rows);
}

async function prepare(
  client: pg.Client,
  timeoutMs: number,
): Promise<Omit<Session, 'isBusy' | 'explaining' | 'close'>> {
  const rows = async <Row>(sql: string, parameters?: unknown[]): Promise<Row[]> =>
    (await client.query(sql, parameters)).rows;
  const row = async <Row>(sql: string, parameters?: unknown[]): Promise<Row> =>
    present((await rows<Row>(sql, parameters))[0], 'the row of a PostgreSQL query');
  const texts: Session['texts'] = async (text) =>
    (await client.query({ text, rowMode: 'array', types: unparsed })).rows;
  const readOnly: Session['readOnly'] = (...args) => runReadOnly(client, ...args);
  const facts = await row<Pick<Session, 'version' | 'moneyScale' | 'hasRawText' | 'pid'>>(
    `select current_setting('server_version_num')::int as version, scale(0::money::numeric) as "moneyScale",
      current_setting('server_encoding') = 'SQL_ASCII' as "hasRawText", pg_backend_pid() as pid`,
  );
  await client.query(`${pinSettingsSql(timeoutMs)}; ${watchForGoodbye}`);
  // The server would check such text itself, and never get past a bad value in its log.
  if (facts.hasRawText) await client.query(`set client_encoding = 'SQL_ASCII'`);
  return { client, ...facts, rows, row, texts, readOnly };
}
