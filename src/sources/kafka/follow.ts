import type { Problem } from '../../support/errors.ts';
import { silentReporter } from '../../support/reporter.ts';
import type { EventTable } from '../events/event.ts';
import { labelOf } from '../events/labels.ts';
import { type ChangeWriter, type Position, type SourceTable, TablesChanged } from '../source.ts';
import { Cluster, type Topic } from './cluster.ts';
import { ItemWriter } from './item-writer.ts';
import { reconcile } from './losses.ts';
import { type Progress, parsePosition } from './position.ts';
import { reread } from './reread.ts';
import { readSample } from './sample.ts';
import type { KafkaSource, Session } from './session.ts';
import { Stream } from './stream.ts';
import { feeds } from './topics.ts';
import { chosenTopics, watchTopics } from './watch.ts';

export async function followTopics(
  source: KafkaSource,
  wanted: readonly SourceTable[],
  from: Position,
  into: ChangeWriter,
  signal: AbortSignal,
): Promise<void> {
  const { settings, tables } = source;
  const work = async (cluster: Cluster): Promise<void> => {
    const progress = parsePosition(from);
    const followed = tables.among(wanted);
    const topics = await topicsOf(source, cluster);
    await learnNewlySelected(source, cluster, topics, progress);
    const extents = await cluster.extents(topics);
    const writer = new ItemWriter(into, tables, wanted, followed, progress);
    const session = { ...source, cluster, topics, extents, followed, progress, writer, into, signal };

    holdAnew(session);
    const { startsLate, warnings } = reconcile(progress, topics, extents, followed);
    for (const warning of warnings) tables.context.reporter.warn(warning);
    const paused = pauseTables(session);
    await resumeTables(
      followed.filter((table) => !paused.has(table)),
      session,
    );
    writer.commit();
    source.rebuilding.clear();
    await runStream(new Stream(session, paused, startsLate), session);
  };
  await Cluster.using(settings, tables.context.projectDir, work, signal).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
}

function topicsOf({ choice, transactionTopics }: KafkaSource, cluster: Cluster): Promise<Topic[]> {
  return chosenTopics(cluster, (name) => choice.has(name) || transactionTopics.has(name));
}

/** A table that was left out would otherwise not appear before its next event. */
async function learnNewlySelected(
  source: KafkaSource,
  cluster: Cluster,
  topics: readonly Topic[],
  progress: Progress,
): Promise<void> {
  const { tables, sampled } = source;
  const lacking = topics.filter(
    ({ name }) => !sampled.has(name) && progress.topics.get(name)?.origins.some((origin) => tables.lacks(origin)),
  );
  if (lacking.length === 0) return;
  await readSample(source, cluster, lacking, silentReporter);
  throw new TablesChanged('A table that was left out is now selected');
}

/** Forgets all about the tables that are to be read anew, or are no longer followed. */
function holdAnew({ tables, followed, progress, rebuilding, into, topics }: Session): void {
  const labels = new Set(followed.map(({ table }) => labelOf(table)));
  for (const kept of [progress.holds, progress.marks]) {
    for (const label of kept.keys()) if (!labels.has(label)) kept.delete(label);
  }
  for (const own of followed.filter(({ table }) => into.anew.has(table))) {
    const label = labelOf(own.table);
    // A pause from this very attempt stands, or the attempt would be made for ever.
    if (!rebuilding.has(label)) tables.pauses.delete(label);
    rebuilding.add(label);
    progress.holds.set(label, { from: [], isAnew: true });
    for (const name of goneTopics(progress, topics, own)) progress.topics.delete(name);
  }
}

function goneTopics(progress: Progress, topics: readonly Topic[], table: EventTable): string[] {
  const names = new Set(topics.map(({ name }) => name));
  return [...progress.topics].flatMap(([name, { origins }]) => (!names.has(name) && feeds(origins, table) ? name : []));
}

function pauseTables(session: Session): Set<EventTable> {
  const { followed, progress, into } = session;
  const paused = new Set<EventTable>();
  for (const own of followed) {
    const problem = whyPaused(own, session);
    if (!problem) continue;
    paused.add(own);
    into.pause(own.table, problem);
    if (progress.holds.has(labelOf(own.table))) continue;
    const feeding = [...progress.topics].filter(([, { origins }]) => feeds(origins, own));
    progress.holds.set(labelOf(own.table), { from: feeding.map(([name, { offsets }]) => [name, [...offsets]]) });
  }
  return paused;
}

function whyPaused(own: EventTable, { tables, progress, topics, choice }: Session): Problem | undefined {
  const label = labelOf(own.table);
  const gone = goneTopics(progress, topics, own).find((name) => choice.has(name));
  if (gone === undefined) return progress.holds.get(label)?.loss ?? tables.pauses.get(label)?.problem;
  return {
    message: 'The topic has been deleted, or this user may no longer read it',
    place: `topic ${gone}`,
    hint: `Grant Read on it. If it is gone, exclude the table, or run \`freshet resync ${label}\` to do without its rows.`,
  };
}

async function resumeTables(running: readonly EventTable[], session: Session): Promise<void> {
  const { holds } = session.progress;
  const held = running.filter(({ table }) => holds.has(labelOf(table)));
  for (const isAnew of [true, false]) {
    const behind = held.filter(({ table }) => !!holds.get(labelOf(table))?.isAnew === isAnew);
    if (behind.length > 0) await reread(behind, isAnew, session);
  }
  for (const { table } of held) {
    holds.delete(labelOf(table));
    session.into.pause(table, undefined);
  }
}

/** Runs the stream, and starts again when there are other topics or partitions, or a paused table may be cured. */
async function runStream(stream: Stream, session: Session): Promise<void> {
  const ended = new AbortController();
  const look = async (): Promise<Topic[]> => {
    session.tables.retryIfCured();
    return topicsOf(session, session.cluster);
  };
  watchTopics(session.topics, look, ended.signal).catch((error: unknown) => stream.fetcher.fail(error));
  try {
    await stream.run();
  } finally {
    ended.abort();
    stream.fetcher.stop();
  }
}
