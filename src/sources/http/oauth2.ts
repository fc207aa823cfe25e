import type { OAuth2Settings } from '../../project/sources/http.ts';
import { HEADER_VALUE } from '../../project/sources/http-endpoints.ts';
import { digestOf } from '../../support/digest.ts';
import type { SourceContext } from '../source.ts';
import { type Answer, exchange } from './exchange.ts';
import { CallFailed, excerpt } from './failure.ts';
import { pauseAskedFor } from './headers.ts';
import { PrivateFile } from './private-file.ts';

interface Tokens {
  /** Of the settings that they stem from. A new refresh token in freshet.yaml replaces the stored one. */
  readonly grant: string;
  readonly access: string;
  readonly renewAt: number | undefined;
  readonly refresh: string | undefined;
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

function formEncoded(text: string): string {
  return String(new URLSearchParams({ '': text })).slice(1);
}

/** Some issuers answer with a form, whatever they are asked for. */
function fieldsOf({ body }: Answer): Record<string, unknown> {
  try {
    return { ...JSON.parse(body.toString()) };
  } catch {
    return Object.fromEntries(new URLSearchParams(body.toString()));
  }
}

/** Keeps an access token, by RFC 6749's client credentials or refresh token grant. */
export class OAuth2 {
  readonly #settings: OAuth2Settings;
  readonly #file: PrivateFile<Tokens>;
  readonly #grant: string;
  readonly #timeoutMs: number;
  readonly #hold: (ms: number) => void;
  #renewal: Promise<string> | undefined;

  /** `hold` is told how long the issuer asks to be left alone. */
  constructor(settings: OAuth2Settings, context: SourceContext, timeoutMs: number, hold: (ms: number) => void) {
    const { token_url, client_id, refresh_token, form } = settings;
    this.#settings = settings;
    this.#file = new PrivateFile(context, 'tokens');
    this.#grant = digestOf(refresh_token ?? [token_url, client_id, form]);
    this.#timeoutMs = timeoutMs;
    this.#hold = hold;
  }

  #stored(): Partial<Tokens> {
    const tokens = this.#file.read();
    return tokens.grant === this.#grant ? tokens : {};
  }

  /** `refused` is a token that the API no longer takes. */
  async token(refused?: string): Promise<string> {
    const { access, renewAt = Number.POSITIVE_INFINITY } = this.#stored();
    if (access && access !== refused && Date.now() < renewAt) return access;
    // A refresh token that rotates is revoked if it is used twice.
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** A stop does not cut this short, since the answer may hold the only valid refresh token. */
  async #renew(): Promise<string> {
    const { token_url, client_id, client_secret, client_auth, form } = this.#settings;
    const refresh = this.#stored().refresh ?? this.#settings.refresh_token;
    const body = new URLSearchParams({ grant_type: refresh ? 'refresh_token' : 'client_credentials', ...form });
    const headers: Record<string, string> = {
      accept: 'application/json',
      'content-type': 'application/x-www-form-urlencoded',
    };
    if (refresh) body.set('refresh_token', refresh);
    if (client_secret && client_auth === 'basic')
      headers.authorization = basicAuthorization(formEncoded(client_id), formEncoded(client_secret));
    else for (const [name, value] of Object.entries({ client_id, client_secret })) if (value) body.set(name, value);

    const askedAt = Date.now();
    const answer = await exchange(
      { url: new URL(token_url), method: 'POST', headers, body: String(body) },
      this.#timeoutMs,
    );
    const { access_token: access, refresh_token: next, expires_in, error, error_description } = fieldsOf(answer);
    if (typeof access !== 'string' || !HEADER_VALUE.test(access)) {
      const texts = [error, error_description].filter((text) => typeof text === 'string');
      const sent = [String(body), ...body.values(), headers.authorization].join(' ');
      const said = excerpt(
        Buffer.from(texts.join(': ')),
        [client_secret ?? '', refresh ?? ''],
        sent.replace(/\b(grant_type|refresh_token|client_(id|secret|credentials))\b/g, ''),
      );
      const pauseMs = pauseAskedFor(answer.status, answer.headers);
      if (pauseMs) this.#hold(pauseMs);
      throw new CallFailed(
        answer.status >= 500 || answer.status === 429 ? 'passing' : 'lasting',
        `No OAuth2 token was issued: ${answer.status} ${said}`.trim(),
        error === 'invalid_grant'
          ? 'Authorise the application again, and give its new refresh_token.'
          : 'Check auth.oauth2. Some issuers need client_auth: body.',
      );
    }
    const lifeMs = Number(expires_in) * 1000;
    const renewAt = lifeMs > 0 ? askedAt + lifeMs - Math.min(60_000, lifeMs / 2) : undefined;
    const kept = refresh && typeof next === 'string' && next !== '' ? next : refresh;
    this.#file.write({ grant: this.#grant, access, renewAt, refresh: kept }, { flush: true });
    return access;
  }
}
