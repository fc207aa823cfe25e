import { z } from 'zod';
import { columnDocumentSettings } from '../documents.ts';
import { duration, text } from '../setting-types.ts';

const mask = z.union([z.null(), z.literal('pseudonym'), z.strictObject({ text: z.string() })]);

/** The options that a table of any source takes. */
export const tableOptions = z.strictObject({
  key: z.array(text).min(1).optional().describe('Columns that identify a row, where the source does not say.'),
  history: z.boolean().optional().describe('Keeps every committed version of each row, in TABLE_history.'),
  deletes: z.enum(['apply', 'keep']).optional().describe('With keep, deleted rows stay, with _deleted true.'),
  exclude_columns: z.array(text).optional().describe('Columns that are never stored.'),
  mask: z.record(z.string(), mask).optional().describe('By column: null, pseudonym or { text: hidden }.'),
  ...columnDocumentSettings,
});

/** The options of a table in a database, whose catalog says what each generated column reads. */
export const databaseTableOptions = tableOptions.extend({
  include_generated: z
    .array(text)
    .optional()
    .describe('Generated columns to store though they are made from excluded or masked ones.'),
});

/** The options of a table that is made from events. */
export const eventTableOptions = tableOptions.extend({
  append: z.boolean().optional().describe('Each event adds a row. With a key, repeats of it are dropped.'),
  retain: duration.optional().describe('With append: how long rows are kept, such as 30d.'),
  retain_by: text.optional().describe("The column of the time that retain counts from. A row's arrival if absent."),
});

/** The settings that choose tables. */
export const selection = {
  tables: z.array(text).min(1).optional().describe('Patterns of schema.table or table, with *. All tables if absent.'),
  exclude: z.array(text).optional().describe('Patterns of tables to leave out.'),
};

export function optionsByTable<T extends z.ZodType>(options: T): z.ZodDefault<z.ZodRecord<z.ZodString, T>> {
  return z.record(z.string(), options).default({}).describe('Options by table or schema.table.');
}

export type MaskSetting = z.output<typeof mask>;
export type TableOptions = z.output<typeof eventTableOptions> & z.output<typeof databaseTableOptions>;

export interface SourceSettings<Options extends TableOptions = TableOptions> {
  /** Patterns of `schema.table` or `table`, with `*`. Absent means all. */
  readonly tables?: readonly string[];
  readonly exclude?: readonly string[];
  /** By `table` or `schema.table`. */
  readonly options: Readonly<Record<string, Options>>;
}
