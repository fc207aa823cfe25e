import { z } from 'zod';
import { text } from '../setting-types.ts';
import { eventSettings } from './events.ts';

export const changesSettings = z.strictObject({
  type: z.literal('changes').describe('Change events or plain events in JSON Lines files.'),
  path: text.describe('A file of events, or a folder of *.jsonl files.'),
  snapshot: text.optional().describe('A folder of starting rows: TABLE.csv or TABLE.parquet.'),
  table: text.optional().describe('The table of events that name none.'),
  ...eventSettings,
});

export type ChangesSettings = z.output<typeof changesSettings>;
