import type { z } from 'zod';
import { isUnset } from '../setting-types.ts';
import type { EndpointSettings, HttpSettings } from './http.ts';

export const PLACEHOLDER = /(?<!\$)\{([A-Za-z_]\w*)\}/g;
export const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d(?::\d\d)?)(\.\d+)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t\x20-\x7e]*$/;

export function urlOf({ url: base }: HttpSettings, { url }: EndpointSettings): string {
  return /^https?:/i.test(url) || !base ? url : `${base.replace(/\/+$/, '')}/${url.replace(/^\/+/, '')}`;
}

function placeholdersOf({ url, query, headers, json, form, xml }: EndpointSettings): Set<string> {
  const names = new Set<string>();
  JSON.stringify([url, query, headers, json, form, xml], (_, value: unknown) => {
    if (typeof value === 'string') for (const [, name = ''] of value.matchAll(PLACEHOLDER)) names.add(name);
    return value;
  });
  return names;
}

export function isPaged({ paginate }: EndpointSettings): boolean {
  return paginate.by !== 'link' && paginate.by !== 'none';
}

/** The placeholders that users give values to, in a fixed order. */
export function parametersOf(endpoint: EndpointSettings): string[] {
  const isOurs = (name: string): boolean =>
    (name === 'since' && endpoint.incremental !== undefined) || (name === 'page' && isPaged(endpoint));
  return [...placeholdersOf(endpoint)].filter((name) => !isOurs(name)).sort();
}

type Complaint = readonly [key: string, message: string, hint: string];

function* checkUrl(key: string, url: string): Generator<Complaint> {
  if (isUnset(url)) return;
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol))
    yield [key, 'is not a URL', 'Start it with https://, or give the source a url.'];
  else if (parsed.username || parsed.password) yield [key, 'holds a password', 'Move it to auth.basic.'];
  else if (parsed.host.includes('{')) yield [key, 'has a placeholder in its host', 'Use one endpoint for each host.'];
}

function* checkHeaders(key: string, headers: Readonly<Record<string, string>>): Generator<Complaint> {
  if (Object.entries(headers).some(([name, value]) => !HEADER_NAME.test(name) || !HEADER_VALUE.test(value)))
    yield [key, 'has a character that a header cannot hold', 'Remove line breaks and whatever is not ASCII.'];
}

function* checkPagination(endpoint: EndpointSettings): Generator<Complaint> {
  const { by, field, record_field, parameter } = endpoint.paginate;
  if (by === 'cursor' && !field === !record_field)
    yield ['paginate', 'needs either field or record_field', 'Give the path of the next cursor.'];
  if (isPaged(endpoint) && !parameter && !placeholdersOf(endpoint).has('page'))
    yield ['paginate', 'has no parameter', 'Name the query parameter, or write {page} in the request.'];
}

function* checkIncremental(endpoint: EndpointSettings): Generator<Complaint> {
  const { incremental } = endpoint;
  if (!incremental) return;
  if (!placeholdersOf(endpoint).has('since'))
    yield ['incremental', 'is not used', 'Write {since} in the request, as in query: { since: "{since}" }.'];
  if (!(incremental.type === 'time' ? ISO_TIME : /^\d+$/).test(incremental.start) && !isUnset(incremental.start))
    yield ['incremental', 'has a start that does not fit its type', 'Write 2020-01-01T00:00:00Z, or change type.'];
  if (endpoint.keep === 'latest') yield ['keep', 'cannot be latest with incremental', 'Remove it.'];
}

function* checkEndpoint(settings: HttpSettings, endpoint: EndpointSettings): Generator<Complaint> {
  yield* checkUrl('url', urlOf(settings, endpoint));
  yield* checkHeaders('headers', endpoint.headers);
  yield* checkPagination(endpoint);
  yield* checkIncremental(endpoint);
  const bodies = [endpoint.json, endpoint.form, endpoint.xml].filter((body) => body !== undefined);
  if (bodies.length > (endpoint.method === 'GET' ? 0 : 1))
    yield ['', 'has a body too many', 'A POST takes one of json, form and xml, and a GET none.'];
  const used = parametersOf(endpoint);
  const listed = Object.keys(endpoint.parameters);
  const unused = listed.find((name) => !used.includes(name));
  const unlisted = used.find((name) => !listed.includes(name));
  if (unused) yield ['parameters', `has ${unused}, which is not used`, `Write {${unused}} in the request.`];
  if (unlisted && !endpoint.for_each)
    yield [
      '',
      `has no values for {${unlisted}}`,
      'Give parameters or for_each. If it is no placeholder, put a space after {.',
    ];
  if (!unlisted && endpoint.for_each)
    yield ['for_each', 'is not used', 'Write one of its columns in the request, as in {vin}.'];
  if (used.length > 0 && endpoint.schedule !== undefined) yield ['schedule', 'is not for parameters', 'Write expires.'];
  if (used.length === 0 && endpoint.expires !== undefined) yield ['expires', 'needs parameters', 'Write schedule.'];
}

export function checkEndpoints(settings: HttpSettings, context: z.RefinementCtx): void {
  const report = (path: string[], complaints: Iterable<Complaint>): void => {
    for (const [key, message, hint] of complaints)
      context.addIssue({ code: 'custom', path: key ? [...path, key] : path, message, params: { hint } });
  };
  const { bearer = '', basic, oauth2, headers } = settings.auth;
  report([], checkHeaders('headers', settings.headers));
  report([], checkHeaders('auth', { ...headers, bearer }));
  if (oauth2) report(['auth', 'oauth2'], checkUrl('token_url', oauth2.token_url));
  if ([bearer, basic, oauth2].filter(Boolean).length > 1)
    report([], [['auth', 'has more than one of bearer, basic and oauth2', 'Keep one.']]);
  for (const [name, endpoint] of Object.entries(settings.endpoints))
    report(['endpoints', name], checkEndpoint(settings, endpoint));
}
