import { isIP, type Socket } from 'node:net';
import type { Readable } from 'node:stream';
import mysql, { type Connection, type ConnectionOptions, type FieldPacket, type ResultSetHeader } from 'mysql2';
import { codeOf, present } from '../../support/errors.ts';
import { cutWhenSilent } from '../../support/silence.ts';
import type { Endpoint } from '../endpoint.ts';
import { connectionFailure, withRemedy } from './errors.ts';
import { Exchange } from './packets.ts';
import { readUrl } from './url.ts';

export type TextRow = (string | null)[];

const year = 365 * 24 * 3600;

/** Under these a SELECT prints each value as it is printed from the log, and no default of the server cuts it short. */
const pinnedSettings = [
  'NAMES utf8mb4',
  "time_zone = '+00:00'",
  "sql_mode = ''",
  'autocommit = 1',
  'sql_select_limit = 18446744073709551615',
  'sql_big_selects = 1',
  'sql_auto_is_null = 0',
  'sql_quote_show_create = 1',
  `net_write_timeout = ${year}`,
  'wait_timeout = 2147483',
];

interface SessionOptions {
  readonly uploads?: boolean;
  readonly driver?: ConnectionOptions;
}

/** One connection. It does one thing at a time. */
export class Session {
  readonly #connection: Connection;
  readonly #signal: AbortSignal | undefined;
  /** With no timeout, for the connections that ask about this one. */
  readonly #endpoint: Endpoint;
  #exchange: Exchange | undefined;
  /** The server's number for it, which a proxy's greeting may not give. */
  #id = 0;
  /** Tells the server from others behind the same address. */
  identity = '';
  /** The URL's, as the server spells it. */
  database = '';
  /** Such as 8.4.2 or 10.11.6-MariaDB. */
  release = '';

  private constructor(endpoint: Endpoint, config: ConnectionOptions, signal: AbortSignal | undefined) {
    signal?.throwIfAborted();
    this.#connection = mysql.createConnection({
      ...config,
      charset: 'utf8mb4_general_ci',
      connectTimeout: 15_000,
      keepAliveInitialDelay: 10_000,
      connectAttributes: { program_name: 'freshet' },
      flags: [...(config.flags ?? ['-LOCAL_FILES']), '-IGNORE_SPACE', '-CLIENT_QUERY_ATTRIBUTES'],
      rowsAsArray: true,
      typeCast: config.typeCast ?? false,
    });
    // A broken connection fails its current or next query; unheard, this event would end the process.
    this.#connection.on('error', () => {});
    // The driver gives TLS no address, and Node would then check the certificate against "localhost".
    if (isIP(config.host ?? '')) Object.assign(this.socket, { _host: config.host });
    this.#endpoint = { ...endpoint, timeoutMs: undefined };
    this.#signal = signal;
    signal?.addEventListener('abort', this.cut);
  }

  /** An abort cuts it, which fails whatever is waiting on it. */
  static async open(
    endpoint: Endpoint,
    signal?: AbortSignal,
    { uploads, driver }: SessionOptions = {},
  ): Promise<Session> {
    const { place, timeoutMs } = endpoint;
    const { config, tlsIsOptional } = readUrl(endpoint);
    const connect = async (options: ConnectionOptions): Promise<Session> => {
      const session = new Session(endpoint, { ...options, ...driver, ...(uploads && { flags: [] }) }, signal);
      if (timeoutMs) session.#watch(timeoutMs);
      try {
        await session.#prepare();
        return session;
      } catch (error) {
        session.cut();
        throw error;
      }
    };
    try {
      return await connect(config).catch((error: unknown) => {
        if (!tlsIsOptional || codeOf(error) !== 'HANDSHAKE_NO_SSL_SUPPORT') throw error;
        return connect({ ...config, ssl: undefined });
      });
    } catch (error) {
      signal?.throwIfAborted();
      throw connectionFailure(error, config.socketPath ?? `${config.host}:${config.port}`, place);
    }
  }

  #watch(timeoutMs: number): void {
    const driver = this.#connection as Connection & { readonly _command?: unknown };
    const isWaiting = (): boolean => Boolean(driver._command || this.#exchange?.isWaiting);
    cutWhenSilent({ socket: () => this.socket, isWaiting, isBusy: this.isBusy }, timeoutMs);
  }

  /** Asks over another connection whether the server is working on a statement of this one's. */
  readonly isBusy = (signal: AbortSignal): Promise<boolean> =>
    withSession(this.#endpoint, signal, async (other) => {
      const working = await other.rows(`SELECT 1 FROM information_schema.processlist
        WHERE id = ${this.#id} AND command <> 'Sleep' AND coalesce(state, '') NOT REGEXP 'client| net$'`);
      return working.length > 0;
    });

  async #prepare(): Promise<void> {
    await new Promise<void>((resolve, reject) =>
      this.#connection.connect((error) => (error ? reject(error) : resolve())),
    );
    const [id, release, database, ...server] = await this.row(
      'SELECT connection_id(), version(), database(), @@server_id, @@hostname, @@port',
    );
    [this.release, this.database, this.identity] = [release ?? '', database ?? '', server.join()];
    this.#id = Number(id);
    const limits = this.isMariaDb
      ? ['max_statement_time = 0', 'idle_transaction_timeout = 0', 'idle_readonly_transaction_timeout = 0']
      : ['max_execution_time = 0'];
    await this.rows(`SET ${[...pinnedSettings, ...limits].join(', ')}`);
    await this.rows('SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY');
  }

  get isMariaDb(): boolean {
    return this.release.includes('MariaDB');
  }

  isAtLeast(...wanted: number[]): boolean {
    const own = this.release.split(/\D+/).map(Number);
    const differing = wanted.findIndex((part, index) => part !== own[index]);
    return differing < 0 || (own[differing] ?? 0) > (wanted[differing] ?? 0);
  }

  /** A place in one server's log means nothing in another's. */
  requireSame({ identity }: { readonly identity: string }): void {
    if (identity !== this.identity) throw new Error('Two connections to the url have reached different servers');
  }

  get driver(): Connection {
    return this.#connection;
  }

  get socket(): Socket {
    return (this.#connection as Connection & { stream: Socket }).stream;
  }

  #query(sql: string): Promise<{ rows: (Buffer | null)[][]; fields: FieldPacket[] }> {
    return new Promise((resolve, reject) => {
      this.#connection.query(sql, (error, rows, fields) => {
        if (error) reject(this.explain(error));
        else resolve({ rows: Array.isArray(rows) ? (rows as unknown as (Buffer | null)[][]) : [], fields });
      });
    });
  }

  /** The error to throw for a failure on this connection. */
  explain(error: unknown): unknown {
    return this.#signal?.aborted ? this.#signal.reason : withRemedy(error, this.#endpoint.place);
  }

  async rows(sql: string): Promise<TextRow[]> {
    return (await this.#query(sql)).rows.map((row) => row.map((value) => value?.toString() ?? null));
  }

  /**
   * Runs a statement that returns no rows. In a session that `uploads`, a LOAD DATA LOCAL gets `upload`, whatever file
   * the server asks for. Without one, it gets nothing.
   */
  run(sql: string, upload?: () => Readable): Promise<ResultSetHeader> {
    return new Promise((resolve, reject) => {
      this.#connection.query<ResultSetHeader>({ sql, infileStreamFactory: upload }, (error, result) =>
        error ? reject(this.explain(error)) : resolve(result),
      );
    });
  }

  async row(sql: string): Promise<TextRow> {
    return present((await this.rows(sql))[0], 'the row of a MySQL query');
  }

  /** As `rows`, for a statement that may scan or wait for long. The server notices a cut connection only when it next sends. */
  scan(sql: string): Promise<TextRow[]> {
    return this.endingIfCut(() => this.rows(sql));
  }

  async endingIfCut<T>(statement: () => Promise<T>): Promise<T> {
    try {
      return await statement();
    } catch (error) {
      if (this.socket.destroyed) await this.#endFromOutside().catch(() => {});
      throw error;
    }
  }

  async #endFromOutside(): Promise<void> {
    await withSession(this.#endpoint, AbortSignal.timeout(2000), async (other) => {
      if (other.identity === this.identity) await other.rows(`KILL ${this.#connection.threadId}`);
    });
  }

  async fields(sql: string): Promise<FieldPacket[]> {
    return (await this.#query(sql)).fields;
  }

  exchange(command: Buffer): Exchange {
    this.#exchange = new Exchange(this.socket, command);
    return this.#exchange;
  }

  readonly cut = (): void => {
    this.#signal?.removeEventListener('abort', this.cut);
    this.socket.destroy(new Error('The connection was closed'));
  };

  /** Says goodbye first, since the server counts and logs connections that do not. */
  close(): void {
    const quit = Buffer.of(1, 0, 0, 0, 1);
    if (this.socket.writable) this.socket.write(quit);
    this.cut();
  }
}

/** Runs `work` on a connection of its own, and closes it however that ends. */
export async function withSession<Result>(
  endpoint: Endpoint,
  signal: AbortSignal | undefined,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const session = await Session.open(endpoint, signal);
  try {
    return await work(session);
  } finally {
    session.close();
  }
}
