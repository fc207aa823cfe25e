import { z } from 'zod';
import { duration, text } from '../setting-types.ts';
import { databaseTableOptions, optionsByTable, selection } from './common.ts';

const pollTableOptions = databaseTableOptions.extend({
  cursor: text.optional().describe('A column that rises when a row is written, such as updated_at.'),
});

export const pollSettings = z.strictObject({
  type: z
    .literal('poll')
    .describe('Tables or queries in PostgreSQL or MySQL, read again and again by a cursor column.'),
  url: text.describe('The connection URL, which starts with postgres:// or mysql://.'),
  ...selection,
  queries: z
    .record(text, text)
    .optional()
    .describe('By table name: a SELECT that runs in the database. With these, only the listed `tables` are read.'),
  interval: duration.optional().describe('How often to read what is past each cursor. 1s if absent.'),
  sweep: duration
    .optional()
    .describe('How often to compare every row, which finds deletes. If absent, sweeps take a fiftieth of the time.'),
  options: optionsByTable(pollTableOptions),
});

export type PollTableOptions = z.output<typeof pollTableOptions>;
export type PollSettings = z.output<typeof pollSettings>;
