import type { Socket } from 'node:net';
import type { Endpoint } from '../../sources/endpoint.ts';
import { openSession, type Session } from '../../sources/postgres/session.ts';
import { requireHost } from '../../sources/postgres/url.ts';
import { codeOf, FreshetError } from '../../support/errors.ts';
import { runCheck } from '../../support/hints.ts';
import type { Connection } from '../link.ts';

/**
 * Users' triggers and synchronous standbys work as they would for anyone. Readers queue behind a waiting ALTER, so it
 * does not wait for long. A vanished client's locks are released.
 */
const settings = `reset search_path; reset synchronous_commit; set lock_timeout = '5s';
  set idle_in_transaction_session_timeout = '2min'; set tcp_keepalives_idle = 60; set tcp_keepalives_interval = 10`;

export async function connect(endpoint: Endpoint, signal: AbortSignal): Promise<Connection<Session>> {
  requireHost(endpoint);
  const session = await openSession(endpoint, { signal, settings });
  return {
    session,
    socket: session.client.connection.stream as Socket,
    isBusy: session.isBusy,
    close: session.close,
  };
}

const inTheWay = 'Drop or change what depends on the table, and create it again once the sink has caught up.';
const ownConstraint = 'Drop the constraint or index that was added to the table, or make the model keep it.';

/** By SQLSTATE, or by its class. Anything else may pass by itself. */
const remedies: Readonly<Record<string, string>> = {
  '0A000': inTheWay,
  '2BP01': inTheWay,
  '23': ownConstraint,
  '25006': 'Connect to the primary.',
  '42501': runCheck,
  '42701': 'Give the column another name in the model.',
  '42P16': ownConstraint,
  '54': 'Deliver a model with fewer or smaller columns, or drop the index that was added to the table.',
};

export function withRemedy(error: unknown, place: string): unknown {
  const code = codeOf(error) ?? '';
  const hint = remedies[code] ?? remedies[code.slice(0, 2)];
  if (!hint) return error;
  const { message, detail } = error as Error & { detail?: string };
  return new FreshetError(detail ? `${message}: ${detail}` : message, { place, hint, cause: error });
}

/** The character that made a statement fail, if the database's encoding lacks one. */
export function missingCharacter(error: unknown): string | undefined {
  const bytes = codeOf(error) === '22P05' && (error as Error).message.match(/(?<=0x)[0-9a-f]{2}/g);
  return bytes ? Buffer.from(bytes.join(''), 'hex').toString() : undefined;
}
