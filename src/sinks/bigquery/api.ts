// Requests to BigQuery's REST API, retried as Google asks.

import { openAsBlob } from 'node:fs';
import pRetry from 'p-retry';
import { withDeadline } from '../../support/abort.ts';
import { FreshetError, present } from '../../support/errors.ts';
import type { Signer } from './credentials.ts';

export interface Fault {
  readonly reason?: string;
  readonly message?: string;
}

interface Call {
  readonly query?: Readonly<Record<string, string>>;
  readonly body?: object;
  readonly etag?: string;
  /** A status that is no failure, and gives undefined. */
  readonly unless?: number;
}

interface Answer {
  readonly response: Response;
  readonly text: string;
}

const backoff = { retries: 6, minTimeout: 1000, maxTimeout: 32_000, randomize: true };
const requestTimeoutMs = 300_000;
/** A multiple of 256 KiB, as all but the last must be. */
const chunkBytes = 16 * 2 ** 20;
const [incomplete, unauthorized, duplicate, tooMany] = [308, 401, 409, 429];

const remedies: Readonly<Record<string, string>> = {
  accessDenied: 'Grant the account BigQuery Job User on the project, and BigQuery Data Editor on the dataset.',
  accessNotConfigured: 'Enable the BigQuery API in the project.',
  authError: 'Correct "credentials". A token lasts for an hour.',
  billingNotEnabled: 'Enable billing in the project, without which BigQuery runs no MERGE.',
  quotaExceeded: 'Lengthen "flush", or have the quota raised. It is tried again in ten minutes.',
};

class Transient extends Error {}

export class QuotaExceeded extends FreshetError {}

export function failure({ reason = '', message }: Fault, place: string): Error {
  const [text, hint] = [`BigQuery: ${message ?? reason}`, remedies[reason]];
  if (!hint) return new Error(text);
  return new (reason === 'quotaExceeded' ? QuotaExceeded : FreshetError)(text, { place, hint });
}

/** How many bytes of an upload have arrived. */
function received({ headers }: Response): number {
  return Number(headers.get('range')?.split('-')[1] ?? -1) + 1;
}

export class Api {
  readonly place: string;
  readonly #endpoint: string;
  readonly #root: string;
  readonly #sign: Signer;
  readonly #signal: AbortSignal;

  constructor(
    { endpoint, project }: { endpoint: string; project: string },
    sign: Signer,
    place: string,
    signal: AbortSignal,
  ) {
    this.place = place;
    this.#endpoint = endpoint.replace(/\/$/, '');
    this.#root = `bigquery/v2/projects/${project}`;
    this.#sign = sign;
    this.#signal = signal;
  }

  get signal(): AbortSignal {
    return this.#signal;
  }

  async #once(url: string, init: RequestInit, unless?: number): Promise<Answer> {
    const headers = { ...(await this.#sign()), ...init.headers };
    const exchange = async (signal: AbortSignal): Promise<Answer> => {
      const response = await fetch(url, { ...init, headers, signal, redirect: 'manual' });
      return { response, text: await response.text() };
    };
    const { response, text } = await withDeadline(requestTimeoutMs, this.#signal, exchange).catch(
      ({ cause, message }: Error) => {
        throw new Transient(`BigQuery at ${new URL(url).host}: ${(cause as Error | undefined)?.message ?? message}`);
      },
    );
    const { ok, status, headers: given } = response;
    if (ok || status === unless || (status === incomplete && init.method === 'PUT')) return { response, text };
    // A proxy's error has no such object.
    const error = given.get('content-type')?.includes('json') ? JSON.parse(text).error : undefined;
    const reason = status === unauthorized ? 'authError' : error?.errors?.[0]?.reason;
    const problem = failure({ reason, message: error?.message ?? `HTTP ${status}` }, this.place);
    throw status >= 500 || status === tooMany || reason === 'rateLimitExceeded'
      ? new Transient(problem.message)
      : problem;
  }

  #retrying<T>(attempt: (count: number) => Promise<T>): Promise<T> {
    return pRetry(attempt, { ...backoff, signal: this.#signal, shouldRetry: (error) => error instanceof Transient });
  }

  /** `path` is below the project. */
  async call<T>(method: string, path: string, { query, body, etag, unless }: Call = {}): Promise<T | undefined> {
    const url = `${this.#endpoint}/${this.#root}/${path}?${new URLSearchParams({ prettyPrint: 'false', ...query })}`;
    const headers = { ...(body && { 'content-type': 'application/json' }), ...(etag && { 'if-match': etag }) };
    const { response, text } = await this.#retrying(() =>
      this.#once(url, { method, headers, body: body && JSON.stringify(body) }, unless),
    );
    return response.ok && text ? JSON.parse(text) : undefined;
  }

  /** A job's id makes this safe to repeat. An upload that breaks off goes on from what has arrived. */
  async insertJob(job: object, path?: string): Promise<void> {
    if (!path) return void (await this.call('POST', 'jobs', { body: job, unless: duplicate }));
    const file = await openAsBlob(path);
    const start = `${this.#endpoint}/upload/${this.#root}/jobs?uploadType=resumable`;
    const headers = { 'content-type': 'application/json', 'x-upload-content-type': 'application/octet-stream' };
    const begun = await this.#retrying(() => this.#once(start, { method: 'POST', headers, body: JSON.stringify(job) }));
    const session = present(begun.response.headers.get('location'), "the upload's address");
    const put = async (range: string, body?: Blob): Promise<number> => {
      const init = { method: 'PUT', headers: { 'content-range': `bytes ${range}/${file.size}` }, body };
      const { response } = await this.#once(session, init, duplicate);
      return response.status === incomplete ? received(response) : file.size;
    };
    for (let sent = 0; sent < file.size; )
      sent = await this.#retrying(async (count) => {
        const first = count > 1 ? await put('*') : sent;
        const chunk = file.slice(first, first + chunkBytes);
        return first < file.size ? put(`${first}-${first + chunk.size - 1}`, chunk) : first;
      });
  }
}
