import { z } from 'zod';
import { text, timeout } from './setting-types.ts';

/** What jobs call the store. */
export const warehouseConnection = 'warehouse';

const connection = z.strictObject({
  url: text.describe('Of PostgreSQL, MySQL or MariaDB, such as postgres://user@host/database.'),
  schema: text.optional().describe("Where checkpoints are kept. If absent, public, or in MySQL the URL's database."),
  timeout,
});

export const connectionSettings = z
  .record(z.string(), connection)
  .refine((all) => !Object.hasOwn(all, warehouseConnection), {
    message: `has one named ${warehouseConnection}`,
    params: { hint: 'Rename it: jobs know the store by that name.' },
  })
  .optional()
  .describe('The databases that jobs run in, by name.');

export type ConnectionSettings = z.output<typeof connection>;
