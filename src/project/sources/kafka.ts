import { z } from 'zod';
import { documentSettings } from '../documents.ts';
import { httpUrl } from '../http-url.ts';
import { text } from '../setting-types.ts';
import { type EventSettings, eventSettings } from './events.ts';

/** A setting with several forms, which `hint` lists when it has none of them. */
function oneOf<T extends z.ZodType>(forms: T, hint: string): z.ZodType<z.output<T>> {
  return z.preprocess((value, context) => {
    const message = value === undefined ? 'is missing' : 'has none of its forms';
    if (!forms.safeParse(value).success) context.addIssue({ code: 'custom', message, params: { hint } });
    return value;
  }, forms);
}

export const tlsFiles = z.strictObject({
  ca: text.optional().describe('A PEM file of the authorities to trust, in the place of the usual ones.'),
  cert: text.optional().describe("A PEM file of this client's certificate."),
  key: text.optional().describe('A PEM file of its private key.'),
  passphrase: text.optional().describe('Of that key.'),
});

const sasl = z.discriminatedUnion('mechanism', [
  z.strictObject({ mechanism: z.enum(['plain', 'scram-sha-256', 'scram-sha-512']), username: text, password: text }),
  z.strictObject({ mechanism: z.literal('oauthbearer'), token: text }),
]);

const registry = z.strictObject({
  url: httpUrl.describe('Such as http://registry:8081.'),
  username: text.optional(),
  password: text.optional(),
});

export const kafkaSettings = z.strictObject({
  type: z.literal('kafka').describe('Change events, plain events or documents in Kafka topics.'),
  brokers: z.array(text).min(1).describe('Addresses such as host:9092.'),
  topics: oneOf(
    z.union([z.array(text).min(1), z.record(z.string(), text)]),
    'Give a list, as in [shop.public.*], or a map from tables to topics, as in { clicks: web.clicks }.',
  ).describe('Names or patterns with *. As a map, the name or pattern of the topics of each table.'),
  tls: oneOf(z.union([z.boolean(), tlsFiles]), 'Write true, or a map with any of ca, cert, key and passphrase.')
    .optional()
    .describe('Encrypts connections: true, or the certificates to use.'),
  sasl: oneOf(
    sasl,
    'Give a mechanism (plain, scram-sha-256 or scram-sha-512) with a username and a password, or oauthbearer with a token.',
  )
    .optional()
    .describe('How to sign in.'),
  registry: registry.optional().describe('The schema registry of Avro messages.'),
  transaction_topic: text.optional().describe("Debezium's topic of transactions, if it is not PREFIX.transaction."),
  group: oneOf(z.union([text, z.literal(false)]), 'Write a name, or false.')
    .optional()
    .describe('The consumer group that offsets are copied to, for monitoring, or false for none.'),
  ...eventSettings,
  format: z
    .enum([...eventSettings.format.unwrap().options, 'documents'])
    .optional()
    .describe('What the messages are: debezium if absent, json for plain rows, or documents for any JSON or XML.'),
  ...documentSettings,
});

export type AnyKafkaSettings = z.output<typeof kafkaSettings>;
export type KafkaSettings = Omit<AnyKafkaSettings, 'format'> & Pick<EventSettings, 'format'>;
