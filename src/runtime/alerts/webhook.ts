import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { withDeadline } from '../../support/abort.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Payload } from './payload.ts';

export interface Webhook {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
}

const patienceMs = 10_000;

/** Its message never has the URL, nor an answer that might repeat it. */
export class NotDelivered extends FreshetError {
  /** How long the receiver asked to be left alone. */
  readonly pauseMs: number;

  constructor(what: string, hint: string, pauseMs = 0) {
    super(`The webhook of alerts ${what}`, { place: 'alerts.url', hint });
    this.pauseMs = pauseMs;
  }
}

async function refusalOf(response: IncomingMessage, url: string): Promise<NotDelivered> {
  const { statusCode: status = 0, headers } = response;
  let body = '';
  for await (const chunk of response) {
    body += chunk;
    if (body.length > 100) break;
  }
  // Slack names its reason in a word, such as channel_is_archived.
  const reason = /^[a-z]+(_[a-z]+){1,4}$/.test(body) && !url.includes(body) ? ` (${body})` : '';
  const hint =
    status < 400
      ? 'Redirects are not followed. Give the address that it leads to.'
      : status === 429 || status >= 500
        ? 'See to the receiver, if this lasts.'
        : 'Check the URL and `alerts.headers`.';
  return new NotDelivered(`answered ${status}${reason}`, hint, (Number(headers['retry-after']) || 0) * 1000);
}

/** `fetch` would cost every run its memory, and refuses a password in the URL with an error that quotes it. */
async function send({ url, headers }: Webhook, payload: Payload, signal: AbortSignal): Promise<void> {
  const { request } = await (/^https/i.test(url) ? import('node:https') : import('node:http'));
  try {
    const options = { method: 'POST', agent: false, signal };
    const sending = request(url, { ...options, headers: { 'content-type': 'application/json', ...headers } });
    const answering = once(sending, 'response');
    sending.on('error', () => {}).end(JSON.stringify(payload));
    const [response] = (await answering) as [IncomingMessage];
    response.on('error', () => {});
    if (Math.floor((response.statusCode ?? 0) / 100) !== 2) throw await refusalOf(response, url);
  } catch (error) {
    if (error instanceof NotDelivered) throw error;
    const { code = 'an unknown error' } = error as NodeJS.ErrnoException;
    const what = signal.aborted ? 'did not answer in time' : `cannot be reached: ${code}`;
    throw new NotDelivered(what, 'Check the URL, `alerts.headers` and the network.');
  }
}

export function post(webhook: Webhook, payload: Payload, stop?: AbortSignal): Promise<void> {
  return withDeadline(patienceMs, stop, (signal) => send(webhook, payload, signal));
}
