import { rawTables } from '../../documents/raw.ts';
import { DocumentWriter } from '../../documents/writer.ts';
import type { KafkaSettings } from '../../project/sources/kafka.ts';
import { describeProblem, type Problem, present } from '../../support/errors.ts';
import { findingsOf } from '../checking.ts';
import type { ChangeWriter, Source, SourceContext, SourceTable } from '../source.ts';
import { explainFailure, unmatchedPatterns } from './check.ts';
import { Cluster, type Extent, type Topic } from './cluster.ts';
import { MessageWriter } from './document-writer.ts';
import { Fetcher } from './fetcher.ts';
import { GroupOffsets } from './group.ts';
import { fitOffsets, lossIn } from './losses.ts';
import type { Partition } from './partition.ts';
import { formatPosition, type Progress, parsePosition, START } from './position.ts';
import { reachOf } from './reach.ts';
import { partitionsOf } from './session.ts';
import { TopicChoice } from './topics.ts';
import { chosenTopics, watchTopics } from './watch.ts';

/** Of one partition, between two looks at the others. */
const TURN_BYTES = 1 << 20;
const QUIET_MS = 60_000;

/** One `follow` of topics whose messages are JSON or XML documents. Each topic is an endpoint. */
class DocumentStream {
  readonly #choice: TopicChoice;
  readonly #context: SourceContext;
  readonly #into: ChangeWriter;
  readonly #progress: Progress;
  #warnedAt = 0;

  constructor(choice: TopicChoice, context: SourceContext, into: ChangeWriter, from: string) {
    this.#choice = choice;
    this.#context = context;
    this.#into = into;
    this.#progress = parsePosition(into.anew.size > 0 ? START : from);
  }

  async run(cluster: Cluster, tables: readonly SourceTable[], signal: AbortSignal): Promise<void> {
    const into = this.#into;
    const documents = await DocumentWriter.open(tables, into);
    // The topics are read from their start for both tables.
    const isRefilling = into.anew.size > 0;
    if (isRefilling) for (const table of tables) into.table(table).truncate();
    const chosen = (): Promise<Topic[]> => chosenTopics(cluster, this.#choice.has);
    const topics = await chosen();
    const extents = await cluster.extents(topics);
    const partitions = topics.flatMap((topic) => {
      const offsets = this.#resume(topic, present(extents.get(topic.name), "a topic's extents"), documents);
      return partitionsOf(topic, extents, (index) => [offsets[index] ?? 0]);
    });
    const isBehind = ({ topic, index, readOffset, isDrained }: Partition): boolean =>
      !isDrained && readOffset < (extents.get(topic)?.[index]?.end ?? 0);
    const writer = new MessageWriter(documents, (problem) => this.#warn(problem));
    const fetcher = new Fetcher(cluster, partitions);
    const ended = new AbortController();
    watchTopics(topics, chosen, ended.signal).catch((error: unknown) => fetcher.fail(error));
    try {
      for (let isCaughtUp = false; !signal.aborted; ) {
        let bytes = 0;
        for (const partition of partitions) bytes += await this.#read(partition, writer);
        await writer.flush();
        const isAtEnd = isCaughtUp || !partitions.some(isBehind);
        // Readers must not see the tables half refilled.
        if (isAtEnd || !isRefilling) into.commit(formatPosition(this.#progress));
        if (isAtEnd && !isCaughtUp) {
          isCaughtUp = true;
          into.caughtUp();
        }
        if (bytes === 0) await fetcher.wait();
        else fetcher.check();
      }
    } finally {
      ended.abort();
      fetcher.stop();
    }
  }

  /** Messages that are gone cannot be had again, so the loss is put on record and the rest are read. */
  #resume(topic: Topic, extents: readonly Extent[], documents: DocumentWriter): number[] {
    const { name, id } = topic;
    const stored = this.#progress.topics.get(name);
    const loss = stored && lossIn(topic, stored, extents);
    if (loss) {
      documents.append({ name }).reject({ place: loss.place ?? name, message: loss.message });
      this.#context.reporter.warn(`${describeProblem(loss)}. What is left is read.`);
    }
    const offsets = fitOffsets(topic, stored, extents);
    this.#progress.topics.set(name, { id, offsets, origins: [] });
    return offsets;
  }

  async #read(partition: Partition, writer: MessageWriter): Promise<number> {
    const endpoint = this.#choice.tableOf(partition.topic) ?? partition.topic;
    let bytes = 0;
    for (let record = partition.peek(); record && bytes < TURN_BYTES; record = partition.peek()) {
      const writing = writer.write(partition, endpoint, record);
      if (writing) await writing;
      bytes += Math.max(1, record.valueLength);
      partition.take();
    }
    present(this.#progress.topics.get(partition.topic), "a topic's progress").offsets[partition.index] =
      partition.readOffset;
    if (bytes > 0) await this.#into.room();
    return bytes;
  }

  #warn(problem: Problem): void {
    if (Date.now() - this.#warnedAt < QUIET_MS) return;
    this.#warnedAt = Date.now();
    this.#context.reporter.warn(
      `Set aside in ${this.#context.name}._rejected, with any like it: ${describeProblem(problem)}`,
    );
  }
}

export function createKafkaDocumentSource(settings: KafkaSettings, context: SourceContext): Source {
  const choice = new TopicChoice(settings);
  const group = new GroupOffsets(settings, context);
  return {
    check: () =>
      findingsOf(`source ${context.name}`, (report) =>
        Cluster.using(settings, context.projectDir, async (cluster) => {
          const topics = await chosenTopics(cluster, choice.has);
          await cluster.extents(topics);
          const faults = unmatchedPatterns(settings, [...(await cluster.topics()).keys()]);
          for (const fault of faults) report('error', fault);
          if (faults.length === 0)
            report('ok', { message: `documents in ${topics.map(({ name }) => name).join(', ')}` });
        }).catch((error: unknown) => Promise.reject(explainFailure(error))),
      ),
    describe: async () => rawTables(context.name),
    snapshot: async () => START,
    ...reachOf({ settings, choice }, context),
    acknowledge: (position) => group.note(position),
    follow: (tables, from, into, signal) =>
      group.during(signal, async () => {
        const work = (cluster: Cluster): Promise<void> =>
          new DocumentStream(choice, context, into, from).run(cluster, tables, signal);
        await Cluster.using(settings, context.projectDir, work, signal).catch((error: unknown) => {
          if (!signal.aborted) throw error;
        });
      }),
  };
}
