import { refuseUsage } from './usage.ts';

const EXAMPLE = 'postgres://user:password@host:5432/database';

export function requirePostgresUrl(url: string, option: string): void {
  if (!/^postgres(ql)?:\/\//.test(url)) refuseUsage(`${option} takes a PostgreSQL URL, such as ${EXAMPLE}`);
}

/** The type of source that replicates the URL's database. */
export function requireDatabaseUrl(url: string, option: string): 'postgres' | 'mysql' {
  if (/^postgres(ql)?:\/\//.test(url)) return 'postgres';
  if (/^(mysql|mariadb):\/\//.test(url)) return 'mysql';
  return refuseUsage(`${option} takes a PostgreSQL or MySQL URL, such as ${EXAMPLE}`);
}

/** Whether a parser could take part of its password for the host, and then show it or connect there. */
export function isAmbiguous(url: string): boolean {
  return /^\w+:\/\/[^/?#]*:[^/?#]*[/?#].*@/s.test(url);
}

/**
 * The URL with PASSWORD in place of its password, or undefined if it has none. It goes by the text and errs towards
 * hiding, because people paste passwords with a bare `@`, `/` or `#`, which a parser would take for another part.
 */
export function maskPassword(url: string): string | undefined {
  const masked = url.replace(/([?&]\w*password=).*$/is, '$1PASSWORD').replace(/^(\w+:\/\/[^:]*:).*@/s, '$1PASSWORD@');
  return masked.includes('PASSWORD') ? masked : undefined;
}
