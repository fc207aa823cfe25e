import { FreshetError } from '../../support/errors.ts';
import type { Position, Source, SourceContext } from '../source.ts';
import { Cluster } from './cluster.ts';
import { parsePosition } from './position.ts';
import type { KafkaSource } from './session.ts';
import { chosenTopics } from './watch.ts';

/** `wanted` names messages as their producer was told of them: TOPIC:PARTITION:OFFSET, with commas between. */
function hasReached(position: Position, wanted: string): boolean {
  const { topics } = parsePosition(position);
  const isPast = (topic: string, partition: number, offset: number): boolean =>
    (topics.get(topic)?.offsets[partition] ?? 0) > offset;
  if (/^offset \d+#\[/.test(wanted))
    return [...parsePosition(wanted).topics].every(([topic, { offsets }]) =>
      offsets.every((next, partition) => isPast(topic, partition, next - 1)),
    );
  return wanted.split(',').every((message) => {
    const [, topic, partition, offset] = /^\s*([\w.-]+):(\d+):(\d+)\s*$/.exec(message) ?? [];
    if (topic !== undefined) return isPast(topic, Number(partition), Number(offset));
    throw new FreshetError('That is no position in Kafka.', {
      hint: 'Write TOPIC:PARTITION:OFFSET, as in orders:0:41.',
    });
  });
}

export function reachOf(
  { settings, choice }: Pick<KafkaSource, 'settings' | 'choice'>,
  { projectDir }: SourceContext,
): Pick<Source, 'hasReached' | 'now'> {
  const lastMessages = async (cluster: Cluster): Promise<string | undefined> => {
    const topics = await chosenTopics(cluster, choice.has);
    const messages = [...(await cluster.extents(topics))].flatMap(([topic, extents]) =>
      extents.flatMap(({ start, end }, partition) => (end > start ? `${topic}:${partition}:${end - 1}` : [])),
    );
    return messages.join() || undefined;
  };
  return { hasReached, now: (signal) => Cluster.using(settings, projectDir, lastMessages, signal) };
}
