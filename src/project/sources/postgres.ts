import { z } from 'zod';
import { text, timeout } from '../setting-types.ts';
import { databaseTableOptions, optionsByTable, selection } from './common.ts';

const typeOverride = z.enum(['text', 'double']);

const postgresTableOptions = databaseTableOptions.extend({
  types: z
    .record(z.string(), typeOverride)
    .optional()
    .describe('By column: text keeps any value as PostgreSQL prints it, and double rounds a numeric.'),
});

export const postgresSettings = z.strictObject({
  type: z.literal('postgres').describe('A PostgreSQL database, followed by logical replication.'),
  url: text.describe('The connection URL, such as postgres://user@host/database.'),
  publication: text.optional().describe('A publication that an administrator keeps. If absent, Freshet creates one.'),
  timeout,
  ...selection,
  options: optionsByTable(postgresTableOptions),
});

export type TypeOverride = z.output<typeof typeOverride>;
export type PostgresTableOptions = z.output<typeof postgresTableOptions>;
export type PostgresSettings = z.output<typeof postgresSettings>;
