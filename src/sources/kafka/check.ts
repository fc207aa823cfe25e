import { suggest } from '../../project/nearest.ts';
import type { KafkaSettings } from '../../project/sources/kafka.ts';
import { FreshetError, type Problem } from '../../support/errors.ts';
import { counted } from '../../support/words.ts';
import type { Findings } from '../events/findings.ts';
import type { Finding } from '../source.ts';
import { Cluster } from './cluster.ts';
import { Unreachable } from './errors.ts';
import { problemOf } from './item-writer.ts';
import { readSample } from './sample.ts';
import type { KafkaSource } from './session.ts';
import { missingTransactionTopic } from './stream.ts';
import { TopicChoice } from './topics.ts';

const UNREACHABLE =
  'Check "brokers", and that the addresses which the brokers advertise can be reached from here. ' +
  'A broker that hangs up may want "tls" or "sasl".';

export function explainFailure(error: unknown): unknown {
  return error instanceof Unreachable ? new FreshetError(error.message, { hint: UNREACHABLE }) : error;
}

export function unmatchedPatterns(settings: KafkaSettings, names: readonly string[]): Problem[] {
  return Object.values(settings.topics).flatMap((pattern) => {
    const alone = new TopicChoice({ ...settings, topics: [pattern] });
    if (names.some(alone.has)) return [];
    const hint = suggest(pattern, names, 'Correct "topics", or grant this user Describe and Read on them.');
    return { message: `No topic matches ${pattern}`, place: 'freshet.yaml', hint };
  });
}

/** Tests the schema file, the registry, the connection to every leader and both ends of every partition. */
export async function checkKafka(source: KafkaSource, findings: Findings): Promise<Finding[]> {
  const { settings, tables, registry } = source;
  if (settings.sasl && !settings.tls && /plain|oauth/.test(settings.sasl.mechanism)) {
    findings.note('warning', { message: 'The credentials are sent unencrypted', hint: 'Give the source "tls: true".' });
  }
  let count = 0;
  try {
    await tables.refresh([]);
    await registry?.check().catch((error: Error) => {
      throw error instanceof FreshetError ? error : new FreshetError(error.message, { hint: 'Check "registry.url".' });
    });
    count = await Cluster.using(settings, tables.context.projectDir, (cluster) =>
      checkTopics(source, cluster, findings),
    );
  } catch (error) {
    findings.fail(explainFailure(error));
    return findings.all;
  }
  return findings.conclude(tables, counted(count, 'topic'));
}

async function checkTopics(source: KafkaSource, cluster: Cluster, findings: Findings): Promise<number> {
  const { settings, choice, tables } = source;
  const all = await cluster.topics();
  for (const problem of unmatchedPatterns(settings, [...all.keys()])) findings.note('error', problem);
  const chosen = [...all.values()].filter(({ name }) => choice.has(name));
  const faulty = new Set<string>();
  await readSample(source, cluster, chosen, tables.context.reporter, (item) => {
    const { event, partition } = item;
    if (event.kind !== 'change') return;
    if (event.fault && !faulty.has(partition.topic)) findings.unreadable(tables, problemOf(item));
    if (event.fault) faulty.add(partition.topic);
    const { membership } = event.provenance;
    const topic = membership && choice.transactionTopicOf(membership.connector);
    if (topic && !all.has(topic)) findings.note('warning', { message: missingTransactionTopic(topic) });
  });
  return chosen.length;
}
