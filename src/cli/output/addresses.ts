import type { Addresses } from '../../index.ts';
import { log } from './log.ts';
import { logsAreJson } from './log-lines.ts';

/** The admin's link holds a secret, so it is shown only to a person, and never written to a log. */
export function announce({ http, postgres, adminLink = http }: Addresses): void {
  const link = process.stderr.isTTY && !logsAreJson() ? adminLink : http;
  if (http) log.info(`Console and HTTP API: ${link}`, { event: 'listening', protocol: 'http', url: http });
  if (postgres)
    log.info(`PostgreSQL clients:   ${postgres}`, { event: 'listening', protocol: 'postgres', url: postgres });
}
