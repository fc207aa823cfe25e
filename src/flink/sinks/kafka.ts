import type { KafkaSinkSettings } from '../../project/sinks/kafka.ts';
import { topicName } from '../../sinks/kafka/topic-name.ts';
import { FreshetError } from '../../support/errors.ts';
import { kafkaClientOptions } from '../kafka-client.ts';
import type { Target } from '../target.ts';
import { insertSql, jsonSpelling, type Output, spelled, withKey } from './output.ts';

export function addTopic(target: Target, sink: string, settings: KafkaSinkSettings, output: Output): string {
  const place = `sink ${sink}`;
  if (settings.format !== 'json')
    throw new FreshetError("Flink's upsert-kafka connector writes plain rows and tombstones, and no envelopes.", {
      place,
      hint: 'Set format: json.',
    });
  const topic = topicName(settings.prefix, output.label, `.${target.id}`);
  target.resources.push({ kind: 'topic', sink, topic });
  const { definitions, select } = spelled(withKey(output), jsonSpelling);
  const options = {
    connector: 'upsert-kafka',
    topic,
    ...kafkaClientOptions(settings, target.project.dir, place),
    'key.format': 'json',
    'value.format': 'json',
    // An update reaches the sink as a removal and an addition, and this keeps most such tombstones out of the topic.
    'sink.buffer-flush.max-rows': '10000',
    'sink.buffer-flush.interval': `${settings.flush} ms`,
  };
  return insertSql(target.table(sink, `${output.label}_to_${sink}`, definitions, options), select);
}
