import { FreshetError } from '../support/errors.ts';
import { defaultTimeoutMs } from '../support/silence.ts';
import type { Database } from './database.ts';
import type { Endpoint } from './endpoint.ts';

/** Connects by a URL's scheme. An abort closes the connection. */
export async function openDatabase(endpoint: Endpoint, signal?: AbortSignal): Promise<Database> {
  const { url, place, timeoutMs = defaultTimeoutMs } = endpoint;
  const watched = { ...endpoint, timeoutMs };
  if (/^postgres(ql)?:\/\//i.test(url)) return (await import('./postgres/database.ts')).openPostgres(watched, signal);
  if (/^(mysql|mariadb):\/\//i.test(url)) return (await import('./mysql/database.ts')).openMysql(watched, signal);
  throw new FreshetError('The URL is not that of a database', {
    place,
    hint: 'Write it as postgres://USER:PASSWORD@HOST/DATABASE, or with mysql://.',
  });
}
