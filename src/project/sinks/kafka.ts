import { z } from 'zod';
import { formed } from '../setting-types.ts';
import { kafkaSettings } from '../sources/kafka.ts';
import { delivery } from './common.ts';

const { brokers, tls, sasl } = kafkaSettings.shape;
const topicPart = formed(
  (part) => /^[\w.-]*$/.test(part),
  "cannot be in a topic's name",
  'Use letters, digits, dots, hyphens and underscores.',
);

export const kafkaSinkSettings = z.strictObject({
  type: z.literal('kafka').describe('A compacted Kafka topic for each relation.'),
  brokers,
  tls,
  sasl,
  format: z.enum(['json', 'debezium']).default('json').describe('Plain rows, or envelopes with before and after.'),
  prefix: topicPart.default('freshet.').describe("What each topic's name starts with, ahead of its relation's."),
  positions_topic: topicPart.min(1).default('_freshet_sinks').describe('Says whose each topic is, and what it holds.'),
  partitions: z.int().min(1).optional().describe("Of a new topic. The cluster's default if absent."),
  replication_factor: z.int().min(1).optional().describe("Of a new topic. The cluster's default if absent."),
  topic_config: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
    .default({})
    .describe('More settings of a new topic, such as max.message.bytes.'),
  ...delivery('250ms'),
});

export type KafkaSinkSettings = z.output<typeof kafkaSinkSettings>;
