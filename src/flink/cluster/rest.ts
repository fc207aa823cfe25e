import { FreshetError, toProblem } from '../../support/errors.ts';

/** Just under the longest that `fetch` waits for an answer. */
const timeoutMs = 290_000;

export class RestFault extends FreshetError {
  readonly status: number;

  constructor(message: string, place: string, status: number) {
    super(message, { place, hint: hintFor(message) });
    this.status = status;
  }
}

function hintFor(message: string): string {
  if (/Could not find any factory for identifier/.test(message))
    return "Put that connector's jar in Flink's lib folder, on every machine, and restart the cluster.";
  if (/Cannot map checkpoint|Failed to rollback/.test(message))
    return 'The saved state does not fit these settings. Undo the change, or run `freshet flink deploy --anew`.';
  return "The cluster's log has more.";
}

/** The last cause in a Java stack trace, which is the first thing that went wrong. */
function rootCause(trace: string): string {
  const lines = trace.split('\n').filter((line) => line.trim());
  const cause =
    lines.findLast((line) => line.startsWith('Caused by: ')) ?? lines.find((line) => /Exception:/.test(line));
  return (cause ?? lines[0] ?? '').replace(/^Caused by: /, '').slice(0, 1000);
}

/** One of Flink's REST endpoints. No error holds its password, or any of `secrets`. */
export class Rest {
  readonly #base: URL;
  readonly #place: string;
  readonly #headers: Record<string, string> = {};
  readonly #secrets: readonly string[];

  constructor(url: string, place: string, secrets: readonly string[]) {
    this.#base = new URL(url.replace(/\/*$/, '/'));
    const [user, password] = [this.#base.username, this.#base.password].map(decodeURIComponent);
    if (user) this.#headers.authorization = `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
    [this.#base.username, this.#base.password] = ['', ''];
    this.#place = place;
    // Flink quotes statements in its errors, where a quote is doubled.
    const spellings = [...secrets, password ?? ''].flatMap((secret) => [secret.replaceAll("'", "''"), secret]);
    this.#secrets = spellings.filter(Boolean).sort((a, b) => b.length - a.length);
  }

  /** `path` has no leading slash, so that the endpoint may lie under a proxy's prefix. */
  async call<T>(method: string, path: string, body?: object): Promise<T> {
    const isJson = body !== undefined && !(body instanceof FormData);
    const request = {
      method,
      headers: { ...this.#headers, ...(isJson && { 'content-type': 'application/json' }) },
      body: isJson ? JSON.stringify(body) : (body as FormData | undefined),
      signal: AbortSignal.timeout(timeoutMs),
    };
    const response = await fetch(new URL(path, this.#base), request).catch((error: Error) => {
      throw new FreshetError(`Cannot reach ${this.#base.host}: ${toProblem(error.cause ?? error).message}`, {
        place: this.#place,
        hint: 'Check the address, and that the cluster is running.',
        cause: error,
      });
    });
    const text = await response.text();
    const isFlink = response.headers.get('content-type')?.includes('json');
    if (response.ok && isFlink) return JSON.parse(text || '{}') as T;
    const { errors = [] }: { errors?: string[] } = isFlink ? JSON.parse(text) : {};
    const message =
      errors.length > 0 ? this.causeIn(errors.join('\n')) : `It answers ${response.status}, and not as Flink would.`;
    throw new RestFault(message, this.#place, response.status);
  }

  causeIn(trace: string): string {
    return rootCause(this.#secrets.reduce((text, secret) => text.replaceAll(secret, '******'), trace));
  }
}
