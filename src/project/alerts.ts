import { z } from 'zod';
import { duration, isUnset, refuse } from './setting-types.ts';
import { parseSize } from './size.ts';

const alertKinds = ['lag', 'paused', 'failing', 'check', 'test', 'job', 'wal', 'disk', 'stopped', 'role'] as const;

function isAbsent(value: string): boolean {
  return value === '' || isUnset(value);
}

const url = z.string().transform((value, context) => {
  const text = value.trim();
  if (isAbsent(text)) return undefined;
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  return refuse(context, 'is not the URL of a webhook', 'Give the whole address, starting with https:// or http://.');
});

const size = z.union([z.string(), z.number()]).transform((value, context) => {
  if (isAbsent(String(value))) return undefined;
  return (
    parseSize(String(value)) ||
    refuse(context, 'is not a size', 'Give a number above 0 and a unit, as in 500MB or 2GB.')
  );
});

export const alertSettings = z
  .strictObject({
    url: url.optional().describe('The webhook. It is a secret, so take it from an environment variable.'),
    headers: z.record(z.string(), z.string()).default({}).describe('Sent with each alert, such as Authorization.'),
    after: duration.prefault('15s').describe('How long a trouble, and then its end, must last to be told.'),
    lag: duration.prefault('1m').describe('How far behind a source or a sink may be.'),
    retained_wal: size.optional().describe("How much log a source's server may keep for Freshet. 2GB if absent."),
    free_disk: size
      .optional()
      .describe('The least free space for the store. If absent, a tenth of its disk, but from 1GB to 10GB.'),
    causes: z.boolean().default(false).describe("Also sends errors' own words, which may quote values of rows."),
    ignore: z.array(z.enum(alertKinds)).default([]).describe('Kinds of alert that never fire.'),
  })
  .optional()
  .describe('What `freshet run` raises alerts about, and where it sends them.');

export type AlertSettings = NonNullable<z.output<typeof alertSettings>>;
