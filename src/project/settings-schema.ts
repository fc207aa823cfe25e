import { z } from 'zod';

const text = z.string().min(1);

const mask = z.union([z.null(), z.literal('pseudonym'), z.strictObject({ text: z.string() })]);

const tableOptions = z.strictObject({
  key: z.array(text).min(1).optional().describe('Columns that identify a row, where the source does not say.'),
  history: z.boolean().optional().describe('Keeps every committed version of each row, in TABLE_history.'),
  exclude_columns: z.array(text).optional().describe('Columns that are never stored.'),
  mask: z.record(z.string(), mask).optional().describe('By column: null, pseudonym or { text: hidden }.'),
});

const selection = {
  tables: z.array(text).min(1).optional().describe('Patterns of schema.table or table, with *. All tables if absent.'),
  exclude: z.array(text).optional().describe('Patterns of tables to leave out.'),
  options: z.record(z.string(), tableOptions).default({}).describe('Options by table or schema.table.'),
};

const postgres = z.strictObject({
  type: z.literal('postgres').describe('A PostgreSQL database, followed by logical replication.'),
  url: text.describe('The connection URL, such as postgres://user@host/database.'),
  publication: text.optional().describe('A publication that an administrator keeps. If absent, Freshet creates one.'),
  ...selection,
});

const changes = z.strictObject({
  type: z.literal('changes').describe('Debezium change events in JSON Lines files.'),
  path: text.describe('A file of events, or a folder of *.jsonl files.'),
  schema: text.describe('A file of CREATE TABLE statements.'),
  snapshot: text.optional().describe('A folder of starting rows: TABLE.csv or TABLE.parquet.'),
  decimals: z.enum(['string', 'base64']).optional().describe('How events with no schema write a decimal in a string.'),
  ...selection,
});

/** The shape of freshet.yaml. Descriptions serve as editors' tooltips and as hints in errors. */
export const settingsSchema = z
  .strictObject({
    name: text.default('warehouse').describe("The project's name."),
    time_zone: text.default('UTC').describe('The zone of local times in models, such as Asia/Singapore.'),
    pseudonym_key: text.optional().describe('The secret behind pseudonyms. Take it from an environment variable.'),
    sources: z
      .record(z.string(), z.discriminatedUnion('type', [postgres, changes]))
      .default({})
      .describe("Sources by name. A source's tables appear as name.table."),
  })
  .meta({ title: 'freshet.yaml' });

export type Settings = z.output<typeof settingsSchema>;
export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** What freshet.schema.json holds. */
export function settingsJsonSchema(): JsonSchema {
  return z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' });
}
