import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ConnectionOptions } from 'mysql2';
import { FreshetError, toProblem } from '../../support/errors.ts';
import { invalidUrl, percentDecoded } from '../../support/server-url.ts';
import type { Endpoint } from '../endpoint.ts';

interface Address {
  readonly config: ConnectionOptions & { readonly host: string; readonly port: number; readonly database: string };
  /** As with the `mysql` client's default, TLS is tried, and a server without it is accepted. */
  readonly tlsIsOptional: boolean;
}

const modes = ['DISABLED', 'PREFERRED', 'REQUIRED', 'VERIFY_CA', 'VERIFY_IDENTITY'];
const parameters = ['ssl-mode', 'ssl-ca', 'ssl-cert', 'ssl-key', 'socket'];
// A bare / ? or # in a password makes parts of it pass for a port or a database, which errors would then print.
const strayAtSign = /^[^/]*\/\/[^/?#]*[/?#].*@/;

/** Reads a URL as MySQL Shell spells it. Errors never quote it, since it may hold a password. */
export function readUrl({ url: text, place, dir = '.' }: Endpoint): Address {
  const invalid = (cause: string): FreshetError => invalidUrl(cause, 'mysql', place);
  const decode = (part: string): string => percentDecoded(part, invalid);
  if (!/^(mysql|mariadb):\/\//i.test(text)) throw invalid('it must start with mysql://');
  if (strayAtSign.test(text)) throw invalid('it has an @ after the host');
  if (!URL.canParse(text)) throw invalid('its host or port cannot be read');
  const url = new URL(text);
  if (url.pathname.length < 2) throw invalid('it names no database');
  // An ignored sslmode=verify-full would leave the connection open to anyone on the network.
  const unknown = [...url.searchParams.keys()].find((name) => !parameters.includes(name));
  if (unknown !== undefined) throw invalid(`its parameter ${unknown} is not one of ${parameters.join(', ')}`);

  const file = (parameter: string): Buffer | undefined => {
    const path = url.searchParams.get(parameter);
    try {
      return path === null ? undefined : readFileSync(resolve(dir, path));
    } catch (error) {
      throw new FreshetError(toProblem(error).message, { place, hint: `Check the file that ${parameter} names.` });
    }
  };
  const ca = file('ssl-ca');
  const mode = url.searchParams.get('ssl-mode')?.toUpperCase() ?? (ca ? 'VERIFY_CA' : 'PREFERRED');
  if (!modes.includes(mode)) throw invalid(`its ssl-mode is not one of ${modes.join(', ')}`);
  // Otherwise any certificate from a public authority would pass, whatever its name.
  if (mode === 'VERIFY_CA' && !ca) throw invalid('ssl-mode=VERIFY_CA needs ssl-ca');
  const ssl = {
    ca,
    cert: file('ssl-cert'),
    key: file('ssl-key'),
    rejectUnauthorized: mode.startsWith('VERIFY'),
    verifyIdentity: mode === 'VERIFY_IDENTITY',
  };
  return {
    config: {
      host: url.hostname.replace(/^\[(.*)\]$/, '$1'),
      port: Number(url.port || 3306),
      socketPath: url.searchParams.get('socket') ?? undefined,
      user: decode(url.username),
      password: decode(url.password),
      database: decode(url.pathname.slice(1)),
      ssl: mode === 'DISABLED' ? undefined : ssl,
    },
    tlsIsOptional: mode === 'PREFERRED',
  };
}

/** For whatever writes: the driver would go to this machine. */
export function requireHost(endpoint: Endpoint): void {
  const { host, socketPath } = readUrl(endpoint).config;
  const hint = 'Write mysql://USER:PASSWORD@HOST:PORT/DATABASE.';
  if (!host && !socketPath) throw new FreshetError('The url names no host.', { place: endpoint.place, hint });
}
