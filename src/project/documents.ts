import { z } from 'zod';
import { FreshetError } from '../support/errors.ts';
import { isReservedSchema, isSchemaName } from './reserved.ts';
import { text, texts } from './setting-types.ts';

const share = z.number().min(0).max(1);

const pinnedType = z.enum(['text', 'integer', 'decimal', 'double', 'timestamp']);

const tablePins = z.strictObject({
  name: text.optional().describe('Another name for it.'),
  key: texts.optional().describe('The fields that identify a row. A later row replaces an earlier. [] stops guessing.'),
  types: z.record(z.string(), pinnedType).optional().describe('By column: the narrowest type that it may have.'),
});

const settings = z.strictObject({
  threshold: share.default(0.3).describe('A shape extends a table if its adjustment ratio is below this.'),
  max_added: share.optional().describe("A limit on the ratio's half for added fields."),
  max_missing: share.optional().describe("A limit on the ratio's half for missing fields."),
  key: texts.optional().describe('The fields that identify a record. One that is sent again replaces the earlier.'),
  tables: z.record(z.string(), tablePins).default({}).describe('Pins, by the name that Freshet gave the table.'),
  merge: z.array(z.array(text).min(2)).default([]).describe('Lists of paths whose objects share one table.'),
  split: z.array(text).default([]).describe('Paths whose objects get a table of their own.'),
  maps: z.array(text).default([]).describe('Paths of objects whose keys are data.'),
  freeze: z.boolean().default(false).describe('Keeps the tables as they are. Documents that do not fit them wait.'),
});

/** Spread into the settings of a source that takes documents. */
export const documentSettings = {
  documents: settings.optional().describe('How JSON and XML documents become tables.'),
};

/** Spread into the options of a table. */
export const columnDocumentSettings = {
  documents: z
    .record(z.string(), settings.omit({ key: true }).nullable())
    .optional()
    .describe('By JSON column: turns its documents into tables, with these settings.'),
};

export const ingestSettings = z
  .record(z.string(), settings.nullable())
  .default({})
  .describe('By the name that `freshet ingest` loads into: how its documents become tables.');

export function checkIngestName(name: string): void {
  if (isSchemaName(name) && !isReservedSchema(name)) return;
  throw new FreshetError(`"${name}" cannot be the name of a schema.`, {
    hint: 'Start with a letter, go on with letters, digits, _ or -, and avoid main, temp, system and memory.',
  });
}

export type DocumentSettings = z.output<typeof settings>;
export type PinnedType = z.output<typeof pinnedType>;

export const defaultDocumentSettings: DocumentSettings = settings.parse({});
