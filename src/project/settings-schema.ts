import { z } from 'zod';
import { alertSettings } from './alerts.ts';
import { connectionSettings } from './connections.ts';
import { copySettings } from './copies.ts';
import { dbtSettings } from './dbt/settings.ts';
import { ingestSettings } from './documents.ts';
import { flinkResultsSettings, flinkSettings } from './flink.ts';
import { memoryLimitSetting } from './memory-limit.ts';
import { schedule } from './schedule.ts';
import { serveSettings } from './serve.ts';
import { duration, text } from './setting-types.ts';
import { sinkSettings } from './sinks/index.ts';
import { changesSettings } from './sources/changes.ts';
import { filesSettings } from './sources/files.ts';
import { httpSettings } from './sources/http.ts';
import { kafkaSettings } from './sources/kafka.ts';
import { mysqlSettings } from './sources/mysql.ts';
import { pollSettings } from './sources/poll.ts';
import { postgresSettings } from './sources/postgres.ts';
import { webhookSettings } from './sources/webhook.ts';
import { standbySettings } from './standby.ts';

const source = z.discriminatedUnion('type', [
  postgresSettings,
  mysqlSettings,
  kafkaSettings,
  changesSettings,
  pollSettings,
  filesSettings,
  httpSettings,
  webhookSettings,
  flinkResultsSettings,
]);

const verify = z.strictObject({
  models: schedule
    .prefault('1d')
    .describe('How often models are compared with their SQL: a period, a cron expression, or never.'),
  sources: schedule.prefault('never').describe('How often tables are compared with their sources, likewise.'),
  repair: z.boolean().default(true).describe('Whether what differs is put right.'),
});

/** The shape of freshet.yaml. Descriptions serve as editors' tooltips and as hints in errors. */
export const settingsSchema = z
  .strictObject({
    name: text.default('warehouse').describe("The project's name."),
    time_zone: text.default('UTC').describe('The zone of local times in models, such as Asia/Singapore.'),
    pseudonym_key: text.optional().describe('The secret behind pseudonyms. Take it from an environment variable.'),
    sources: z
      .record(z.string(), source)
      .default({})
      .describe("Sources by name. A source's tables appear as name.table."),
    sinks: z.record(z.string(), sinkSettings).default({}).describe('Where models and tables are delivered, by name.'),
    serve: serveSettings,
    memory_limit: memoryLimitSetting,
    connections: connectionSettings,
    ingest: ingestSettings,
    dbt: dbtSettings.optional(),
    keep_replaced: duration
      .prefault('1h')
      .describe('How long the tables of replaced models are kept, for a quick rollback.'),
    verify: verify.prefault({}).describe('The checks that `freshet run` makes by itself.'),
    alerts: alertSettings,
    flink: flinkSettings.optional().describe('How `freshet flink` runs the models on a cluster.'),
    ...copySettings,
    standby: standbySettings.optional(),
    // These are laid over the rest before it is read, and are here for editors.
    environments: z
      .record(z.string(), z.record(z.string(), z.unknown()).nullable())
      .optional()
      .describe('By the name that --env gives: settings that override those above. A null removes one.'),
  })
  .meta({ title: 'freshet.yaml' });

export type Settings = z.output<typeof settingsSchema>;
export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** What freshet.schema.json holds. */
export function settingsJsonSchema(): JsonSchema {
  return z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' });
}
