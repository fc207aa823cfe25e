import type { ClientConfig } from 'pg';
import { parse, toClientConfig } from 'pg-connection-string';
import { FreshetError, toProblem } from '../../support/errors.ts';
import { invalidUrl } from '../../support/server-url.ts';
import type { Endpoint } from '../endpoint.ts';
import { type Parameter, tlsAttempts } from './tls.ts';

export interface Address {
  /** For each host, the ways to try it, in order. */
  readonly hosts: readonly (readonly ClientConfig[])[];
  /** As `target_session_attrs` spells it. */
  readonly target: string;
  readonly needsChannelBinding: boolean;
}

const mostConnectMs = 15_000;
const targets = ['any', 'read-write', 'read-only', 'primary', 'standby', 'prefer-standby'];
const parts = /^(postgres(?:ql)?:\/\/(?:[^/?]*@)?)([^/?]*)([^?]*)\??(.*)$/s;
const mayHoldAtSign = /^(user|password|dbname|host|options|(fallback_)?application_name|ssl[a-z]+)=/;

/** A bare / ? or # in a password makes parts of it pass for a port or a database, which errors would then print. */
function hasStrayAtSign(url: string, path: string, query: string): boolean {
  if (/^[^/]*\/\/[^/?#]*#.*@/s.test(url) || path.includes('@')) return true;
  return query.split('&').some((pair) => pair.includes('@') && !mayHoldAtSign.test(pair));
}

/** Reads a libpq URL. Errors never quote it, since it may hold a password. */
export function readUrl({ url, place, dir = '.', timeoutMs = mostConnectMs }: Endpoint): Address {
  try {
    return addressOf(url, dir, Math.min(timeoutMs, mostConnectMs));
  } catch (error) {
    const { message } = toProblem(error);
    if (error instanceof Error && 'path' in error)
      throw new FreshetError(message, {
        place,
        hint: 'Check the files that sslrootcert, sslcert, sslkey and sslcrl name.',
      });
    throw invalidUrl(message, 'postgres', place);
  }
}

function variableOf(parameter: string): string {
  return `PG${parameter === 'connect_timeout' ? parameter : parameter.replaceAll('_', '')}`.toUpperCase();
}

function addressOf(url: string, dir: string, connectMs: number): Address {
  const [, start, hostList = '', path = '', queryText = ''] = parts.exec(url) ?? [];
  if (!start) throw new Error('it must start with postgres://');
  if (hasStrayAtSign(url, path, queryText)) throw new Error('it has an @ after the host');
  // To libpq a plus sign is no space.
  const query = new URLSearchParams(queryText.replaceAll('+', '%2B'));
  if (query.get('ssl') === 'true' && !query.has('sslmode')) query.set('sslmode', 'require');
  const parameter: Parameter = (name) => query.get(name) || process.env[variableOf(name)] || undefined;
  const target = parameter('target_session_attrs') ?? 'any';
  if (!targets.includes(target)) throw new Error(`target_session_attrs must be one of ${targets.join(', ')}`);

  // The driver reads one host, and gives TLS other meanings than libpq does.
  const others = new URLSearchParams([...query].filter(([name]) => !name.startsWith('ssl')));
  const attempts = tlsAttempts(parameter, dir);
  const hosts = hostList.split(',').map((host) => {
    const config = {
      application_name: 'freshet',
      connectionTimeoutMillis: 1000 * Number(parameter('connect_timeout') ?? connectMs / 1000),
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      enableChannelBinding: parameter('channel_binding') !== 'disable',
      ...toClientConfig(parse(`${start}${host}${path || '/'}?${others}`)),
      ...(query.has('dbname') && { database: query.get('dbname') ?? '' }),
    };
    if (config.host?.startsWith('/')) return [{ ...config, ssl: false }];
    return attempts.map((ssl) => ({ ...config, ssl, sslnegotiation: parameter('sslnegotiation') }) as ClientConfig);
  });
  return { hosts, target, needsChannelBinding: parameter('channel_binding') === 'require' };
}

/** For whatever writes: the driver would go to this machine. */
export function requireHost(endpoint: Endpoint): void {
  if (readUrl(endpoint).hosts.every(([config]) => config?.host)) return;
  const hint = 'Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, or add ?host=FOLDER for a socket.';
  throw new FreshetError('The url names no host.', { place: endpoint.place, hint });
}
