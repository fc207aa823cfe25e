import { z } from 'zod';
import { text, timeout } from '../setting-types.ts';
import { databaseTableOptions, optionsByTable, selection } from './common.ts';

const mysqlTableOptions = databaseTableOptions.extend({
  types: z
    .record(z.string(), z.literal('text'))
    .optional()
    .describe('By column: text keeps a date, a time, a decimal or JSON as the server prints it.'),
});

export const mysqlSettings = z.strictObject({
  type: z.literal('mysql').describe('A MySQL or MariaDB database, followed through its binary log.'),
  url: text.describe('The connection URL, such as mysql://user@host/database.'),
  timeout,
  ...selection,
  options: optionsByTable(mysqlTableOptions),
});

export type MysqlTableOptions = z.output<typeof mysqlTableOptions>;
export type MysqlSettings = z.output<typeof mysqlSettings>;
