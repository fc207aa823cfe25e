import { unescape as decoded } from 'node:querystring';

const URL_PASSWORD = /(:\/\/[^\s/:]{0,200}:)[^\s/]{1,500}@/g;
const SECRET_NAME =
  /pass|secret|token|authorization|cookie|credential|signature|connection_string|(^|[-_])(key|sig|sas)$/i;
/** Anything shorter would blank out ordinary words. */
const SHORTEST = 4;

function secretsOfUrl(text: string): string[] {
  const password = /^[a-z][\w+.-]*:\/\/[^/:]*:([^/]+)@/i.exec(text)?.[1];
  const parameters = [...(/:\/\/[^?]*\?(.*)/.exec(text)?.[1] ?? '').matchAll(/([^&=]*)=([^&]*)/g)];
  // A plus sign is a space to a web server, and itself to PostgreSQL.
  const named = parameters.flatMap(([, name = '', value = '']) =>
    SECRET_NAME.test(decoded(name)) ? [value, decoded(value), decoded(value.replaceAll('+', ' '))] : [],
  );
  return password ? [password, decoded(password), ...named] : named;
}

/** The passwords in the settings' URLs, and the values of settings that are named like secrets. */
export function secretsIn(settings: unknown, secretName = SECRET_NAME): string[] {
  const within = ([name, value]: [string, unknown]): string[] => {
    if (typeof value === 'object' && value !== null) return Object.entries(value).flatMap(within);
    if (typeof value !== 'string' && typeof value !== 'number') return [];
    const text = String(value);
    return secretName.test(name) ? [text, text.replace(/^\w+ /, '')] : secretsOfUrl(text);
  };
  return within(['', settings]);
}

/** For text that others wrote, such as a server's answer or a job's error. A URL's password goes in any case. */
export function withoutSecrets(text: string, secrets: readonly string[] = []): string {
  return secrets
    .filter(({ length }) => length >= SHORTEST)
    .sort((one, other) => other.length - one.length)
    .reduce((rest, secret) => rest.replaceAll(secret, '***'), text)
    .replace(URL_PASSWORD, '$1***@');
}
