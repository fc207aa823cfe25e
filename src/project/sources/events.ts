import { z } from 'zod';
import { text } from '../setting-types.ts';
import { eventTableOptions, optionsByTable, selection } from './common.ts';

/** The settings of every source that is made of messages. */
export const eventSettings = {
  format: z
    .enum(['debezium', 'canal', 'maxwell', 'json'])
    .optional()
    .describe('What the events are: debezium if absent, or json for plain rows.'),
  schema: text.optional().describe('A file of CREATE TABLE statements, for events that carry no schema.'),
  decimals: z.enum(['string', 'base64']).optional().describe('How events with no schema write a decimal in a string.'),
  unreadable: z
    .enum(['pause', 'reject'])
    .optional()
    .describe('An unreadable event pauses its table or, with reject, goes to the table _rejects.'),
  ...selection,
  options: optionsByTable(eventTableOptions),
};

export type EventSettings = z.output<z.ZodObject<typeof eventSettings>>;
