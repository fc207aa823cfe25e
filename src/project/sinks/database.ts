import { z } from 'zod';
import { duration, text, texts } from '../setting-types.ts';
import { delivery } from './common.ts';

const timeout = duration.prefault('30s').describe('How long the server may be silent, unless it is busy.');

export const postgresSinkSettings = z.strictObject({
  type: z.literal('postgres').describe('Tables in a PostgreSQL database.'),
  url: text.describe('The connection URL, such as postgres://user@host/database.'),
  schema: text.default('public').describe('Where models go, unless they have a schema of their own.'),
  timeout,
  ...delivery('250ms'),
});

export const mysqlSinkSettings = z.strictObject({
  type: z.literal('mysql').describe('Tables in a MySQL or MariaDB database.'),
  url: text.describe('The connection URL, such as mysql://user@host/database.'),
  timeout,
  ...delivery('250ms'),
});

const arrangement = {
  partition_by: texts.optional().describe('Columns, or year(COLUMN), month(COLUMN) or day(COLUMN).'),
  order_by: texts.optional().describe('What rows are sorted by, ahead of their key. Written as partition_by is.'),
};

export const clickhouseSinkSettings = z.strictObject({
  type: z.literal('clickhouse').describe('ReplacingMergeTree tables in a ClickHouse database.'),
  url: text.describe('The HTTP interface, such as https://user@host:8443/database.'),
  ...arrangement,
  options: z.record(z.string(), z.strictObject(arrangement)).default({}).describe('By relation: a name or a pattern.'),
  timeout,
  ...delivery('1s'),
});

export type PostgresSinkSettings = z.output<typeof postgresSinkSettings>;
export type MysqlSinkSettings = z.output<typeof mysqlSinkSettings>;
export type ClickhouseSinkSettings = z.output<typeof clickhouseSinkSettings>;
