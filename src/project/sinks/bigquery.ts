import { z } from 'zod';
import { formed, text, webAddress } from '../setting-types.ts';
import { delivery } from './common.ts';

/** A table may be modified 1,500 times a day, which is a little more than once a minute. */
const leastFlushMs = 60_000;

const arrangement = {
  partition_by: text.optional().describe('A date or time, by day; or year(COLUMN), month(COLUMN) or hour(COLUMN).'),
  cluster_by: z
    .union([text, z.array(text).max(4)])
    .transform((value) => [value].flat())
    .optional()
    .describe('Up to four columns. The key if absent.'),
};

export function isGoogles(endpoint: string): boolean {
  return URL.canParse(endpoint) && new URL(endpoint).hostname.endsWith('.googleapis.com');
}

export const bigquerySinkSettings = z
  .strictObject({
    type: z.literal('bigquery').describe('Tables in a BigQuery dataset.'),
    project: formed(
      (id) => /^[a-z0-9.:-]+$/.test(id),
      'is not the id of a project',
      'Give its id, not its name.',
    ).describe('It also runs the jobs.'),
    dataset: formed(
      (name) => /^\w+$/.test(name),
      'is not the name of a dataset',
      'Use letters, digits and underscores.',
    ).describe('Holds the tables.'),
    location: text.optional().describe('Where to create the dataset if it does not exist, such as EU.'),
    credentials: z
      .union([z.literal('default'), z.strictObject({ file: text }), z.strictObject({ token: text })])
      .describe("{ file: KEY.json }, { token: TOKEN }, or default for this machine's Application Default Credentials."),
    endpoint: webAddress.default('https://bigquery.googleapis.com').describe('Of the API.'),
    ...arrangement,
    options: z
      .record(z.string(), z.strictObject(arrangement))
      .default({})
      .describe('By relation: a name or a pattern.'),
    ...delivery('5m'),
  })
  .refine(({ endpoint, flush }) => flush >= leastFlushMs || !isGoogles(endpoint), {
    path: ['flush'],
    message: "is too short for BigQuery's quotas",
    params: { hint: 'Give 1m or more.' },
  });

export type BigquerySinkSettings = z.output<typeof bigquerySinkSettings>;
