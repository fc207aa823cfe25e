import { type Problem, present } from '../../support/errors.ts';
import type { EventTable } from '../events/event.ts';
import { labelOf } from '../events/labels.ts';
import type { Extent, Topic } from './cluster.ts';
import type { Progress, TopicProgress } from './position.ts';
import { feeds } from './topics.ts';

interface Reconciled {
  /** Whether some partition is first read from an offset past 0. */
  readonly startsLate: boolean;
  readonly warnings: readonly string[];
}

/**
 * Fits the stored offsets to what the topics hold now. A table that has missed events is held with that loss, and its
 * topic goes on from what is left, for the sake of any others.
 */
export function reconcile(
  progress: Progress,
  topics: readonly Topic[],
  extents: ReadonlyMap<string, readonly Extent[]>,
  followed: readonly EventTable[],
): Reconciled {
  const warnings: string[] = [];
  let startsLate = false;
  for (const topic of topics) {
    const { name, id } = topic;
    const own = present(extents.get(name), "a topic's extents");
    const stored = progress.topics.get(name);
    const { origins = [] } = stored ?? {};
    const loss = stored && lossIn(topic, stored, own);

    for (const { table } of followed.filter((table) => feeds(origins, table))) {
      const hold = progress.holds.get(labelOf(table));
      const [, from] = hold?.from.find(([held]) => held === name) ?? [];
      const ownLoss = loss ?? (from && stored && lossIn(topic, stored, own, from));
      if (!ownLoss || hold?.loss || hold?.isAnew) continue;
      const hint =
        `Run \`freshet resync ${labelOf(table)}\` to rebuild the table from what its topics hold. ` +
        'If they no longer hold every row, have the producer send them all again.';
      progress.holds.set(labelOf(table), { from: [], loss: { ...ownLoss, hint } });
    }
    const isLate = (!stored || loss) && own.some(({ start }) => start > 0);
    if (isLate && (!stored || origins.length === 0))
      warnings.push(`The earliest events of the topic ${name} have expired.`);
    startsLate ||= !!(isLate || loss);
    progress.topics.set(name, { id, offsets: fitOffsets(topic, stored, own), origins });
  }
  return { startsLate, warnings };
}

function isOther({ id }: Topic, stored: TopicProgress, extents: readonly Extent[]): boolean {
  return !!(stored.id && id && stored.id !== id) || stored.offsets.length > extents.length;
}

/** Why the topic cannot be read on from `from`, if it cannot. */
export function lossIn(
  topic: Topic,
  stored: TopicProgress,
  extents: readonly Extent[],
  from: readonly number[] = stored.offsets,
): Problem | undefined {
  return isOther(topic, stored, extents)
    ? { message: 'The topic has been deleted and created again', place: `topic ${topic.name}` }
    : findGap(topic.name, from, extents);
}

/** The stored offsets or, where those are gone, the start of what is left. */
export function fitOffsets(topic: Topic, stored: TopicProgress | undefined, extents: readonly Extent[]): number[] {
  return extents.map(({ start, end }, index) => {
    const offset = stored && !isOther(topic, stored, extents) ? (stored.offsets[index] ?? 0) : 0;
    return offset > end ? start : Math.max(offset, start);
  });
}

function findGap(topic: string, offsets: readonly number[], extents: readonly Extent[]): Problem | undefined {
  for (const [index, { start, end }] of extents.entries()) {
    const offset = offsets[index] ?? 0;
    const place = `topic ${topic}, partition ${index}`;
    if (offset < start)
      return { message: `Offsets ${offset} to ${start - 1} were deleted before they were read`, place };
    if (offset > end) {
      return {
        message: `Offset ${offset} had been reached, but it now ends at ${end}: it was cut back or replaced`,
        place,
      };
    }
  }
  return undefined;
}
