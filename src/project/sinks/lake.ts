import { z } from 'zod';
import { duration, text, texts } from '../setting-types.ts';
import { storageSettings } from '../storage.ts';
import { delivery } from './common.ts';

const arrangement = {
  partition_by: texts.optional().describe('Columns that name folders, or year(COLUMN), month(COLUMN) or day(COLUMN).'),
  cluster_by: texts.optional().describe('Columns by which rows are sorted into files.'),
  file_rows: z
    .int()
    .min(2048)
    .optional()
    .describe('About how many rows a file has. It grows with the table if absent.'),
};

const lake = {
  url: text.describe('A folder, s3://BUCKET/PATH or az://CONTAINER/PATH. Each relation gets a folder in it.'),
  storage: storageSettings.optional().describe('How to reach the object store.'),
  ...arrangement,
  options: z.record(z.string(), z.strictObject(arrangement)).default({}).describe('By relation: a name or a pattern.'),
  ...delivery('1m'),
};

export const deltaSinkSettings = z.strictObject({
  type: z.literal('delta').describe('Parquet files with a Delta Lake log.'),
  ...lake,
  retain: duration.prefault('1h').describe('How long replaced files stay, for queries under way and time travel.'),
  timestamp_ntz: z.boolean().default(false).describe('Keeps TIMESTAMP without a zone, which needs reader version 3.'),
});

export const parquetSinkSettings = z.strictObject({
  type: z.literal('parquet').describe("Plain Parquet files, in Hive's folders."),
  ...lake,
});

export type DeltaSinkSettings = z.output<typeof deltaSinkSettings>;
export type LakeSinkSettings = DeltaSinkSettings | z.output<typeof parquetSinkSettings>;
