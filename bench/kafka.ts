import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Consumer } from '@platformatic/kafka';
import {
  type Change,
  copyProject,
  Marketplace,
  type MarketplaceOptions,
  TABLES,
  type Table,
  toDebezium,
} from '../examples/marketplace/index.ts';
import { takeOverWarehouse } from '../src/index.ts';
import { type Kafka, type Sent, startKafka } from '../test/support/kafka.ts';
import { percentile, report, seconds } from './figures.ts';
import { inScratchFolder, runOnce, withWarehouse } from './measure.ts';

/** Enough that the mock, which keeps 5 MB of each partition, drops nothing at the default size. */
const PARTITIONS = 12;
const BATCH = 20_000;
const ROUNDS = 3;

/** Sends events to a topic for each table, spread by key, in lz4 batches. */
class Feed {
  readonly topics: string[];
  readonly #kafka: Kafka;
  readonly #prefix = `bench${Date.now()}.public.`;
  readonly #waiting = new Map<Table, Sent[]>(TABLES.map((table) => [table, []]));

  constructor(kafka: Kafka) {
    this.#kafka = kafka;
    this.topics = TABLES.map((table) => this.#prefix + table);
  }

  async add({ table, before, after }: Change, value: string): Promise<void> {
    const { id } = after ?? before;
    if (this.#waiting.get(table)?.push({ key: { id }, value, partition: Number(id) % PARTITIONS }) === BATCH)
      await this.flush([table]);
  }

  async flush(tables: readonly Table[] = TABLES): Promise<void> {
    for (const table of tables)
      await this.#kafka.produce(this.#prefix + table, this.#waiting.get(table)?.splice(0) ?? [], 'lz4');
  }
}

/** The client's own consumer, handing each message's bytes to nothing. Joining its group is not timed. */
async function bareSeconds(
  kafka: Kafka,
  topics: string[],
  skipped: Map<string, number>,
  count: number,
): Promise<number> {
  const consumer = new Consumer({
    clientId: 'bare',
    groupId: `bare${Date.now()}`,
    bootstrapBrokers: kafka.brokers,
    maxWaitTime: 100,
  });
  consumer.topics.trackAll(...topics);
  await consumer.joinGroup({});
  const offsets = topics.flatMap((topic) =>
    Array.from({ length: PARTITIONS }, (_, partition) => ({
      topic,
      partition,
      offset: BigInt(skipped.get(`${topic} ${partition}`) ?? 0),
    })),
  );
  let left = count;
  const time = await seconds(async () => {
    const stream = await consumer.consume({ topics, mode: 'manual', offsets, autocommit: false });
    await new Promise<void>((resolve, reject) =>
      stream.on('error', reject).on('data', () => --left === 0 && resolve()),
    );
  });
  await consumer.close(true);
  return time;
}

/** A backlog in Kafka, with and without the models, against the client reading it to nowhere. Medians of three. */
export function benchKafka(options: MarketplaceOptions, changes: number): Promise<void> {
  supplyWithResolvers();
  return inScratchFolder(async (scratch) => {
    const kafka = startKafka({ brokers: 1 });
    try {
      const [feed, marketplace] = [new Feed(kafka), new Marketplace(options)];
      for (const topic of feed.topics) await kafka.createTopic(topic, PARTITIONS);
      for (const table of TABLES) {
        for (const after of marketplace.startingRows(table)) {
          const value = JSON.stringify({ before: null, after, source: { schema: 'public', table }, op: 'r' });
          await feed.add({ table, op: 'c', before: null, after }, value);
        }
      }
      await feed.flush();
      const skipped = await kafka.endOffsets(feed.topics);
      const [withModels, mirrorOnly] = [join(scratch, 'models'), join(scratch, 'mirror')];
      const source = { type: 'kafka', brokers: kafka.brokers, topics: feed.topics, schema: 'schema.sql' };
      await copyProject(withModels);
      writeFileSync(join(withModels, 'freshet.yaml'), JSON.stringify({ name: 'bench', sources: { shop: source } }));
      await runOnce(withModels);
      cpSync(withModels, mirrorOnly, { recursive: true });
      rmSync(join(mirrorOnly, 'models'), { recursive: true });
      mkdirSync(join(mirrorOnly, 'models'));
      await takeOverWarehouse(mirrorOnly);
      await runOnce(mirrorOnly);

      for (const transaction of marketplace.transactions(changes)) {
        const lines = toDebezium(transaction).split('\n');
        for (const [index, change] of transaction.changes.entries()) await feed.add(change, `${lines[index]}`);
      }
      await feed.flush();

      const { changeCount } = marketplace;
      const rounds: number[][] = [];
      for (let round = 0; round < ROUNDS; round++) {
        rounds.push([
          await bareSeconds(kafka, feed.topics, skipped, changeCount),
          await catchUpSeconds(mirrorOnly, changeCount),
          await catchUpSeconds(withModels, changeCount),
        ]);
      }
      const [bare = 0, mirror = 0, own = 0] = [0, 1, 2].map((index) =>
        percentile(
          rounds.map((times) => times[index] ?? 0),
          0.5,
        ),
      );
      report('kafka', {
        changes_per_s: changeCount / own,
        mirror_only_changes_per_s: changeCount / mirror,
        bare_changes_per_s: changeCount / bare,
        share_of_bare: bare / own,
        mirror_only_share_of_bare: bare / mirror,
      });
    } finally {
      kafka.stop();
    }
  });
}

/** On a copy of the project, so that the backlog is there for the next round. */
function catchUpSeconds(project: string, expected: number): Promise<number> {
  return inScratchFolder(async (dir) => {
    cpSync(project, dir, { recursive: true });
    await takeOverWarehouse(dir);
    return withWarehouse(dir, async (warehouse) => {
      let applied = 0;
      const onTick = ({ changes }: { changes: number }): void => {
        applied += changes;
      };
      const time = await seconds(() => warehouse.run({ once: true, onTick }));
      if (applied !== expected) throw new Error(`${applied} of ${expected} changes were applied`);
      return time;
    });
  });
}

/** The client's consumer needs it, and Node 20 lacks it. */
function supplyWithResolvers(): void {
  const withResolvers = (): object => {
    const settlers = {};
    const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
    return { promise, ...settlers };
  };
  if (!('withResolvers' in Promise)) Object.assign(Promise, { withResolvers });
}
