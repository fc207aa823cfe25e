import type { KafkaSettings } from '../../project/sources/kafka.ts';
import { quoteRegex } from '../expressions/regex.ts';
import { kafkaClientOptions } from '../kafka-client.ts';
import type { ConnectorOptions } from '../script.ts';
import type { Target } from '../target.ts';
import type { EventSource } from './event-log.ts';
import { addEvents } from './events.ts';
import type { TableView } from './table.ts';

/** As locally, a pattern takes no topic that starts with _ unless it does too. */
function topicPattern(patterns: readonly string[]): string {
  return patterns
    .map((pattern) => `${pattern.startsWith('*') ? '(?!_)' : ''}${pattern.split('*').map(quoteRegex).join('.*')}`)
    .join('|');
}

export function addKafka(
  target: Target,
  source: EventSource & { settings: KafkaSettings },
  tables: readonly TableView[],
): void {
  const { name, settings } = source;
  const { topics, format = 'debezium' } = settings;
  const options = (pattern: string): ConnectorOptions => ({
    connector: 'kafka',
    'topic-pattern': pattern,
    ...kafkaClientOptions(settings, target.project.dir, `source ${name}`),
    'properties.group.id': `freshet-flink.${target.project.name}.${name}.${target.id}`,
    'properties.isolation.level': 'read_committed',
    'scan.startup.mode': 'earliest-offset',
    'scan.topic-partition-discovery.interval': '10 s',
    format: 'json',
  });
  const ownTopics = (table: TableView): string => {
    const own = table.mirror.source.name;
    if (Array.isArray(topics)) return `(?=(?:${topicPattern(topics)})$)${quoteRegex(own).replaceAll('_', '[._-]')}`;
    return topicPattern(
      Object.entries(topics).flatMap(([label, pattern]) => (label.replace(/^[^.]+\./, '') === own ? pattern : [])),
    );
  };
  const log = { format, isKafka: true };
  if (Array.isArray(topics) && format !== 'json') {
    addEvents(target, source, { ...log, name: `${name}_log`, options: options(topicPattern(topics)) }, tables);
    return;
  }
  for (const table of tables)
    addEvents(target, source, { ...log, name: `${table.name}_log`, options: options(ownTopics(table)), table }, [
      table,
    ]);
}
