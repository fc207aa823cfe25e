import { withDeadline } from '../../support/abort.ts';
import { CallFailed, unreachable } from './failure.ts';

export interface Call {
  readonly url: URL;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

export interface Answer {
  readonly url: URL;
  readonly status: number;
  readonly headers: Headers;
  readonly body: Buffer;
}

export const MOST_RESPONSE_BYTES = 256 << 20;

export function responseTooLarge(): CallFailed {
  const message = `The response is larger than the limit of ${MOST_RESPONSE_BYTES >> 20} MB`;
  return new CallFailed('lasting', message, 'Ask for it in pages.');
}

async function send({ url, ...call }: Call, signal: AbortSignal): Promise<Answer> {
  const headers = { 'user-agent': 'freshet', ...call.headers };
  const response = await fetch(url, { ...call, headers, redirect: 'manual', signal });
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MOST_RESPONSE_BYTES) throw responseTooLarge();
    chunks.push(chunk);
  }
  return { url, status: response.status, headers: response.headers, body: Buffer.concat(chunks) };
}

/** One request and its whole response. It follows no redirect. */
export function exchange(call: Call, timeoutMs: number, stop?: AbortSignal): Promise<Answer> {
  return withDeadline(timeoutMs, stop, (signal) => send(call, signal)).catch((error: unknown) => {
    stop?.throwIfAborted();
    throw error instanceof CallFailed ? error : unreachable(error, call.url);
  });
}
