import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { isLoopback } from '../../project/serve.ts';
import type { HttpSettings } from '../../project/sources/http.ts';
import { isPaged, urlOf } from '../../project/sources/http-endpoints.ts';
import { toProblem } from '../../support/errors.ts';
import { counted } from '../../support/words.ts';
import type { Finding, SourceContext } from '../source.ts';
import { Client } from './client.ts';
import { type Endpoint, endpointsOf } from './endpoint.ts';
import { unreachable } from './failure.ts';
import { readPage } from './page.ts';
import { firstPage, nextPage } from './pagination.ts';
import { buildRequest } from './request.ts';
import { Since } from './since.ts';

type Result = Omit<Finding, 'subject'>;

/** Connects, and sends no request. */
async function reach(url: URL, hasCredentials: boolean): Promise<Result> {
  const isSecure = url.protocol === 'https:';
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const address = { host, port: Number(url.port || (isSecure ? 443 : 80)) };
  const socket = isSecure
    ? connectTls({ ...address, servername: /^[\d.]+$|:/.test(host) ? undefined : host })
    : connect(address);
  const signal = AbortSignal.timeout(10_000);
  try {
    await once(socket, isSecure ? 'secureConnect' : 'connect', { signal });
  } catch (error) {
    throw unreachable(signal.aborted ? signal.reason : error, url);
  } finally {
    socket.destroy();
  }
  if (hasCredentials && !isSecure && !isLoopback(host))
    return { level: 'warning', message: `Credentials go to ${url.origin} unencrypted.`, hint: 'Use https.' };
  return { level: 'ok', message: `${url.origin} takes connections` };
}

async function tryCall(settings: HttpSettings, client: Client, endpoint: Endpoint): Promise<Result> {
  const { name, names, parameters, incremental } = endpoint;
  if (names.some((each) => !parameters[each]?.length))
    return { level: 'warning', message: `${name} was not called, since its parameters come from the warehouse.` };
  const page = firstPage(endpoint);
  const values = {
    ...Object.fromEntries(names.map((each) => [each, parameters[each]?.[0] ?? ''])),
    ...(isPaged(endpoint) && { page }),
    ...(incremental && { since: incremental.start }),
  };
  const answer = await client.send(buildRequest(settings, endpoint, values), new AbortController().signal);
  const read = await readPage(answer, endpoint);
  if (incremental) new Since(incremental).observe(read.records, incremental.start);
  const more = nextPage(endpoint, page, read) === undefined ? '' : ', and there is a next page';
  return { level: 'ok', message: `${name} gave ${counted(read.records.length, 'document')}${more}` };
}

/** Calls only the endpoints that allow it, since calls may cost money. */
export async function checkHttp(settings: HttpSettings, context: SourceContext): Promise<Finding[]> {
  const endpoints = endpointsOf(settings);
  const { auth, daily_budget: budget } = settings;
  const client = new Client({ ...settings, retries: 0 }, context, 10_000);
  const urls = [
    ...endpoints.map((endpoint) => urlOf(settings, endpoint)),
    ...(auth.oauth2 ? [auth.oauth2.token_url] : []),
  ];
  const hasCredentials = Object.values(auth).some((value) => Object.keys(value ?? {}).length > 0);
  const findings: Finding[] = [];
  const add = async (result: Promise<Result> | Result, place?: string): Promise<void> => {
    const failed = (error: unknown): Result => ({ level: 'error', ...toProblem(error), place });
    findings.push({ subject: `source ${context.name}`, ...(await Promise.resolve(result).catch(failed)) });
  };
  for (const origin of new Set(urls.map((url) => new URL(url).origin)))
    await add(reach(new URL(origin), hasCredentials));
  for (const endpoint of endpoints) if (endpoint.check) await add(tryCall(settings, client, endpoint), endpoint.name);
  if (!endpoints.some(({ check }) => check))
    await add({ level: 'ok', message: 'no call was made; give an endpoint check: true to test the credentials' });
  if (budget !== undefined)
    await add({ level: 'ok', message: `${client.allowance.callsToday} of today's ${budget} calls are spent` });
  return findings;
}
