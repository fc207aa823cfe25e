// A database's URL, as the Java drivers of the CDC and JDBC connectors take it.

import { FreshetError, present } from '../support/errors.ts';

export interface Database {
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string;
  readonly password: string;
  /** In the driver's own words. */
  readonly sslMode: string | undefined;
}

export async function databaseAt(
  type: 'postgres' | 'mysql',
  url: string,
  place: string,
  dir: string,
): Promise<Database> {
  const config =
    type === 'mysql'
      ? (await import('../sources/mysql/url.ts')).readUrl({ url, place, dir }).config
      : present((await import('../sources/postgres/url.ts')).readUrl({ url, place, dir }).hosts[0]?.[0], 'a host');
  const { host, port = 5432, user = '', database = user, password } = config;
  if (!host || host.startsWith('/') || ('socketPath' in config && config.socketPath))
    throw new FreshetError('A cluster cannot connect through a socket file.', {
      place,
      hint: "Give the server's host and port.",
    });
  const query = new URLSearchParams(/\?(.*)$/s.exec(url)?.[1]);
  const mysqlMode = query.get('ssl-mode')?.toUpperCase() ?? (query.has('ssl-ca') ? 'VERIFY_CA' : undefined);
  const postgresMode = query.get('sslmode') ?? (query.get('ssl') === 'true' ? 'require' : process.env.PGSSLMODE);
  return {
    host,
    port,
    database,
    user,
    password: typeof password === 'string' ? password : '',
    sslMode: type === 'mysql' ? mysqlMode : postgresMode,
  };
}
