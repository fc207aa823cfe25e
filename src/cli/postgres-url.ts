import { CommanderError } from 'commander';
import { EXIT } from './command.ts';
import { log } from './output/log.ts';

const EXAMPLE = 'postgres://user:password@host:5432/database';

/** Refuses, as wrong usage, what is not a PostgreSQL URL. Commander's own message would repeat it, password and all. */
export function requirePostgresUrl(url: string, option: string): void {
  if (/^postgres(ql)?:\/\//.test(url)) return;
  const message = `error: ${option} takes a PostgreSQL URL, such as ${EXAMPLE}`;
  log.info(message);
  throw new CommanderError(EXIT.usage, 'freshet.invalidUrl', message);
}

/**
 * The URL with PASSWORD in place of its password, or undefined if it has none. It goes by the text and errs towards
 * hiding, because people paste passwords with a bare `@`, `/` or `#`, which a parser would take for another part.
 */
export function maskPassword(url: string): string | undefined {
  const masked = url.replace(/([?&]\w*password=).*$/is, '$1PASSWORD').replace(/^(\w+:\/\/[^:]*:).*@/s, '$1PASSWORD@');
  return masked.includes('PASSWORD') ? masked : undefined;
}
