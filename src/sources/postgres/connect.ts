import type pg from 'pg';
import { codeOf } from '../../support/errors.ts';
import type { Endpoint } from '../endpoint.ts';
import { connectionFailure } from './errors.ts';
import { requireChannelBinding } from './tls.ts';
import { type Address, readUrl } from './url.ts';

type NewClient = (config: pg.ClientConfig) => pg.Client;

const rejectedByHba = '28000';

/** Connects to the first of the URL's hosts that answers and is of the kind that it asks for. */
export async function connect(endpoint: Endpoint, newClient: NewClient): Promise<pg.Client> {
  const address = readUrl(endpoint);
  const failures: Error[] = [];
  for (const target of address.target === 'prefer-standby' ? ['standby', 'any'] : [address.target]) {
    for (const attempts of address.hosts) {
      let server = '';
      const named: NewClient = (config) => {
        const client = newClient(config);
        server = `${client.host}:${client.port}`;
        return client;
      };
      try {
        const client = await negotiate(attempts, address, named);
        if (await isOfKind(client, target)) return client;
        await client.end();
        throw new Error(`it is not ${target}, as target_session_attrs asks`);
      } catch (error) {
        failures.push(connectionFailure(error, server, endpoint.place));
      }
    }
  }
  const [first] = failures;
  if (first) first.message = [...new Set(failures.map((failure) => failure.message))].join('. ');
  throw first;
}

/** Tries with and without TLS, as `sslmode` allows. The first failure says most, unless it was only for want of TLS. */
async function negotiate(
  attempts: readonly pg.ClientConfig[],
  { needsChannelBinding }: Address,
  newClient: NewClient,
): Promise<pg.Client> {
  const failures: Error[] = [];
  for (const config of attempts) {
    const client = newClient(config);
    let isReached = false;
    client.connection.once('connect', () => {
      isReached = true;
    });
    if (needsChannelBinding) requireChannelBinding(client);
    try {
      await client.connect();
      return client;
    } catch (error) {
      client.connection.stream.destroy();
      // Any other answer from the server, such as a wrong password, would be the same the other way.
      const isAnswer = error instanceof Error && 'severity' in error && codeOf(error) !== rejectedByHba;
      if (!isReached || isAnswer) throw error;
      failures.push(error as Error);
    }
  }
  throw failures.find((failure) => !failure.message.includes('does not support SSL')) ?? failures[0];
}

async function isOfKind(client: pg.Client, target: string): Promise<boolean> {
  if (target === 'any') return true;
  const { rows } = await client.query(`select array[
    case when pg_is_in_recovery() then 'standby' else 'primary' end,
    case current_setting('transaction_read_only') when 'on' then 'read-only' else 'read-write' end] as kinds`);
  return rows[0].kinds.includes(target);
}
