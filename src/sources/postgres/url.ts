import type { ClientConfig } from 'pg';
import { parse, toClientConfig } from 'pg-connection-string';
import { FreshetError, toProblem } from '../../support/errors.ts';

export interface Address {
  readonly config: ClientConfig;
  /** As with libpq's default, TLS is tried, and a server without it is accepted. */
  readonly tlsIsOptional: boolean;
}

const scheme = /^postgres(ql)?:\/\//;
// A bare / ? or # in a password makes parts of it pass for a port or a database, which errors would then print.
const strayAtSign = /^[^/]*\/\/[^/?#]*(#.*|[/?][^=]*)@/;

/** Reads a libpq URL. Errors never quote it, since it may hold a password. */
export function readUrl(url: string, place: string): Address {
  const invalid = (cause: string): FreshetError =>
    new FreshetError(`The url is not valid: ${cause}`, {
      place,
      hint: 'Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of / ? # @ % in the password percent-encoded.',
    });
  if (!scheme.test(url)) throw invalid('it must start with postgres://');
  if (strayAtSign.test(url)) throw invalid('it has an @ after the host');
  try {
    const parsed = parse(url, { useLibpqCompat: !url.includes('uselibpqcompat=') });
    const config = toClientConfig(parsed);
    const mode = parsed.sslmode ?? (parsed.ssl === undefined ? (process.env.PGSSLMODE ?? 'prefer') : undefined);
    if (mode !== 'prefer' && mode !== 'allow') return { config, tlsIsOptional: false };
    const ssl = { ...(typeof config.ssl === 'object' ? config.ssl : {}), rejectUnauthorized: false };
    return { config: { ...config, ssl }, tlsIsOptional: true };
  } catch (error) {
    const { message } = toProblem(error);
    if (!(error instanceof Error && 'path' in error)) throw invalid(message);
    throw new FreshetError(message, { place, hint: 'Check the files that sslrootcert, sslcert and sslkey name.' });
  }
}
