import type { AnyKafkaSettings, KafkaSettings } from '../../project/sources/kafka.ts';
import { silentReporter } from '../../support/reporter.ts';
import { Registry } from '../events/avro/registry.ts';
import { Findings } from '../events/findings.ts';
import { EventTables } from '../events/tables.ts';
import type { Finding, Source, SourceContext, SourceTable } from '../source.ts';
import { checkKafka } from './check.ts';
import { Cluster } from './cluster.ts';
import { createKafkaDocumentSource } from './documents.ts';
import { followTopics } from './follow.ts';
import { GroupOffsets } from './group.ts';
import { START } from './position.ts';
import { reachOf } from './reach.ts';
import { readSample, seekAwaited } from './sample.ts';
import type { KafkaSource } from './session.ts';
import { TopicChoice } from './topics.ts';
import { chosenTopics } from './watch.ts';

function kafkaSource(settings: KafkaSettings, context: SourceContext): KafkaSource {
  return {
    settings,
    choice: new TopicChoice(settings),
    registry: settings.registry && new Registry(settings.registry),
    tables: new EventTables(settings, context),
    transactionTopics: new Set(settings.transaction_topic ? [settings.transaction_topic] : []),
    sampled: new Set(),
    rebuilding: new Set(),
  };
}

/** A source of change events, plain rows or documents in Kafka topics. */
export function createKafkaSource({ format, ...settings }: AnyKafkaSettings, context: SourceContext): Source {
  return format === 'documents'
    ? createKafkaDocumentSource(settings, context)
    : createEventSource({ ...settings, format }, context);
}

function createEventSource(settings: KafkaSettings, context: SourceContext): Source {
  const source = kafkaSource(settings, context);
  const { tables, choice } = source;
  const group = new GroupOffsets(settings, context);
  const searched = new Map<string, number>();
  let hasSampled = false;

  return {
    check(): Promise<Finding[]> {
      const findings = new Findings(context);
      return checkKafka(kafkaSource(settings, findings.context), findings);
    },

    async describe(known): Promise<SourceTable[]> {
      await tables.refresh(known);
      // Models would otherwise miss their tables at first.
      const isFirst = !hasSampled && tables.selected.length === 0;
      if (isFirst || tables.isAwaiting) {
        await Cluster.using(settings, context.projectDir, async (cluster) => {
          const topics = await chosenTopics(cluster, choice.has);
          if (!hasSampled) await readSample(source, cluster, topics, silentReporter);
          await seekAwaited(source, cluster, topics, searched);
        });
      }
      hasSampled = true;
      return tables.describe();
    },

    // A table starts empty, at the start of its topics.
    snapshot: async () => START,

    follow: (wanted, from, into, signal) =>
      group.during(signal, () => followTopics(source, wanted, from, into, signal)),

    ...reachOf(source, context),
    acknowledge: (position) => group.note(position),
  };
}
