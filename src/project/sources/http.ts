import { z } from 'zod';
import { documentSettings } from '../documents.ts';
import { parseDuration } from '../duration.ts';
import { schedule } from '../schedule.ts';
import { count, duration, refuse, text } from '../setting-types.ts';
import { checkEndpoints } from './http-endpoints.ts';

const scalar = z.preprocess(
  (value) => (typeof value === 'boolean' || Number.isSafeInteger(value) ? String(value) : value),
  z.string(),
);
const pairs = z.record(z.string(), scalar).default({});

const rate = z.string().transform((value, context) => {
  const [, calls, amount, unit] = /^([1-9]\d*) ?\/ ?([\d.]*) ?([a-z]+)$/.exec(value) ?? [];
  const periodMs = parseDuration(`${amount || 1}${unit}`);
  if (periodMs) return { calls: Number(calls), periodMs };
  return refuse(context, 'is not a rate', 'Write calls and a period, as in 10/s, 5000/h or 100/15m.');
});

const oauth2 = z.strictObject({
  token_url: text.describe('Where tokens are issued.'),
  client_id: scalar.describe("The application's id."),
  client_secret: text.optional().describe("The application's secret."),
  refresh_token: text.optional().describe('The first refresh token. If absent, the grant is client_credentials.'),
  client_auth: z.enum(['basic', 'body']).default('basic').describe('Where the id and secret are sent.'),
  form: pairs.describe('More fields of the token request, such as scope or audience.'),
});

const auth = z.strictObject({
  bearer: text.optional().describe('A token for the Authorization header.'),
  basic: z.strictObject({ user: text, password: z.string().default('') }).optional(),
  headers: pairs.describe('Headers that hold secrets, such as X-API-Key.'),
  query: pairs.describe('Query parameters that hold secrets, such as api_key.'),
  oauth2: oauth2.optional(),
});

const paginate = z.strictObject({
  by: z.enum(['link', 'cursor', 'page', 'offset', 'none']).describe('How the next page is asked for.'),
  field: text
    .optional()
    .describe("The path of the response's next link or cursor. For link, the Link header if absent."),
  record_field: text.optional().describe('For cursor: the path of a field of the last record, instead.'),
  parameter: text.optional().describe('The query parameter that takes it. Or write {page} in the request.'),
  first: z.int().min(0).optional().describe('The first page (1) or offset (0).'),
  more: text.optional().describe('The path of a field that is false on the last page.'),
  total: text.optional().describe('The path of the number of pages (for page) or of records (for offset).'),
  max_pages: count.default(10_000).describe('More pages than this are taken for a loop.'),
});

const incremental = z.strictObject({
  field: text.describe('The path of a field of each record that grows with each change.'),
  start: scalar.describe('The first value of {since}. Later ones are written in the same form.'),
  type: z
    .enum(['time', 'seconds', 'milliseconds', 'number'])
    .default('time')
    .describe('ISO time, Unix time, or an id.'),
  overlap: duration.prefault('5m').describe('How long after its time a record may first be seen.'),
  ascending: z.boolean().default(false).describe('Whether the records come sorted by the field, oldest first.'),
});

const endpoint = z.strictObject({
  url: text.describe("A URL, or a path that is added to the source's url. It may hold {placeholders}."),
  method: z.enum(['GET', 'POST']).optional().describe('POST if there is a body, and else GET.'),
  query: pairs.describe('Query parameters.'),
  headers: pairs.describe("Headers, besides the source's."),
  json: z.unknown().optional().describe('A JSON body.'),
  form: z.record(z.string(), scalar).optional().describe('A form body.'),
  xml: text.optional().describe('An XML body.'),
  records: scalar.optional().describe('The path of the list of records in a response, such as data.items.'),
  parameters: z.record(z.string(), z.array(text)).default({}).describe('By placeholder: its values.'),
  for_each: text.optional().describe("A model or table whose columns give the other placeholders' values."),
  expires: schedule.optional().describe('With parameters: when an answer is fetched again. Never if absent.'),
  schedule: schedule.optional().describe("Without parameters: when it is fetched. The source's if absent."),
  keep: z.enum(['latest', 'all']).optional().describe('With all, records stay when the API no longer lists them.'),
  paginate: paginate.prefault({ by: 'link' }),
  incremental: incremental.optional(),
  check: z.boolean().default(false).describe('Lets `freshet check` make one call to it.'),
});

const settings = z.strictObject({
  type: z.literal('http').describe('An API that answers with JSON or XML.'),
  url: text.optional().describe("What the endpoints' paths start from."),
  auth: auth.prefault({}).describe('Credentials. Take them from environment variables.'),
  headers: pairs.describe('Headers of every request.'),
  endpoints: z.record(z.string(), endpoint).describe("By name, which becomes its table's."),
  schedule: schedule.prefault('1h').describe('When endpoints are fetched: a period, a cron expression, or never.'),
  rate_limit: rate.optional().describe('The most calls in a period, such as 10/s.'),
  daily_budget: z.int().min(0).optional().describe("The most calls in a day of the project's time zone."),
  concurrency: count.max(64).default(1).describe('How many calls may be in flight.'),
  timeout: duration.prefault('60s').describe('How long a call may take, with its whole response.'),
  retries: z.int().min(0).default(4).describe('How often a call is repeated when its failure may pass.'),
  ...documentSettings,
});

export type HttpSettings = z.output<typeof settings>;
export type EndpointSettings = z.output<typeof endpoint>;
export type OAuth2Settings = z.output<typeof oauth2>;
export type IncrementalSettings = z.output<typeof incremental>;

export const httpSettings = settings.superRefine(checkEndpoints, { when: ({ issues }) => issues.length === 0 });
