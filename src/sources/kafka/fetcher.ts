import { setTimeout as sleep } from 'node:timers/promises';
import { protocolErrors, protocolErrorsCodesById } from '@platformatic/kafka';
import { FreshetError, toProblem } from '../../support/errors.ts';
import { bufferBytes } from '../../support/memory.ts';
import { TablesChanged } from '../source.ts';
import type { Cluster } from './cluster.ts';
import { FETCH, type FetchedPartition, READ_COMMITTED } from './fetch-api.ts';
import type { Partition } from './partition.ts';

const PARTITION_BYTES = 2 ** 20;
const RESPONSE_BYTES = 16 * 2 ** 20;
/** A broker answers as soon as it has records. This only bounds the wait of a partition that was left out. */
const LONG_WAIT_MS = 100;
const SHORT_WAIT_MS = 5;
const SETTLING_MS = 200;
/** Starting again finds the new leader, or finds out what was lost. */
const MOVED = /^(NOT_LEADER_OR_FOLLOWER|OFFSET_OUT_OF_RANGE|UNKNOWN_TOPIC_OR_PARTITION|LEADER_NOT_AVAILABLE)$/;

/** Keeps partitions supplied, with one request at a time to each leader. */
export class Fetcher {
  readonly #cluster: Cluster;
  #failure: unknown;
  #isStopped = false;
  #hasNews = false;
  #wake: (() => void) | undefined;

  constructor(cluster: Cluster, partitions: readonly Partition[]) {
    this.#cluster = cluster;
    for (const leader of new Set(partitions.map((partition) => partition.leader))) {
      this.#serve(
        leader,
        partitions.filter((partition) => partition.leader === leader),
      ).catch((error) => this.fail(error));
    }
  }

  /** Makes the next `wait` or `check` throw. */
  fail(error: unknown): void {
    this.#failure ??= error;
    this.#wake?.();
  }

  check(): void {
    if (this.#failure) throw this.#failure;
  }

  /** Waits until a fetch has been answered since the last call. */
  async wait(): Promise<void> {
    if (!this.#hasNews && !this.#failure) {
      const timer = setTimeout(() => this.#wake?.(), LONG_WAIT_MS);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      clearTimeout(timer);
    }
    this.#hasNews = false;
    this.check();
  }

  stop(): void {
    this.#isStopped = true;
  }

  async #serve(leader: string, led: readonly Partition[]): Promise<void> {
    const byName = new Map(led.map((partition) => [`${partition.topic} ${partition.index}`, partition]));
    for (let turn = 0; !this.#isStopped; turn++) {
      const open = led.filter(({ isFetched }) => !isFetched);
      if (open.length === 0) return;
      const hungry = open.filter(({ isFull }) => !isFull);
      if (hungry.length === 0) {
        await sleep(SHORT_WAIT_MS);
        continue;
      }
      // A response is filled in the order of the request, so each partition gets a turn at the front.
      const asked = [...hungry.slice(turn % hungry.length), ...hungry.slice(0, turn % hungry.length)];
      const waitMs = hungry.length < open.length ? SHORT_WAIT_MS : LONG_WAIT_MS;
      let hadRoom = true;
      for (const fetched of await this.#fetch(leader, asked, waitMs)) {
        const partition = byName.get(`${fetched.topic} ${fetched.index}`);
        if (partition && fetched.errorCode !== 0) await refuse(partition, fetched.errorCode);
        else if (partition) receive(partition, fetched, hadRoom);
        hadRoom &&= !fetched.records?.length;
      }
      this.#hasNews = true;
      this.#wake?.();
    }
  }

  #fetch(leader: string, partitions: readonly Partition[], waitMs: number): Promise<FetchedPartition[]> {
    const byTopic = new Map(partitions.map(({ topic }): [string, Partition[]] => [topic, []]));
    for (const partition of partitions) byTopic.get(partition.topic)?.push(partition);
    const topics = Array.from(byTopic, ([topicId, own]) => ({
      topicId,
      partitions: own.map(({ index, fetchOffset }) => ({
        partition: index,
        currentLeaderEpoch: -1,
        fetchOffset: BigInt(fetchOffset),
        lastFetchedEpoch: -1,
        partitionMaxBytes: PARTITION_BYTES,
      })),
    }));
    return this.#cluster.ask(
      leader,
      (connection) =>
        FETCH.async(connection, waitMs, 1, bufferBytes(RESPONSE_BYTES), READ_COMMITTED, 0, -1, topics, [], ''),
      'fetch',
    );
  }
}

function receive(partition: Partition, fetched: FetchedPartition, hadRoom: boolean): void {
  try {
    partition.receive(fetched, hadRoom);
  } catch (error) {
    const { message, hint } = toProblem(error);
    throw hint
      ? new FreshetError(message, { place: partition.name, hint })
      : new Error(`${partition.name}: ${message}`);
  }
}

async function refuse({ name }: Partition, code: number): Promise<never> {
  const id = protocolErrorsCodesById[code] ?? '';
  const message = protocolErrors[id]?.message ?? `Error ${code}`;
  if (id === 'TOPIC_AUTHORIZATION_FAILED') {
    throw new FreshetError(message, { place: name, hint: 'Grant this user Read on the topic.' });
  }
  if (!MOVED.test(id)) throw new Error(`${name}: ${message}`);
  await sleep(SETTLING_MS);
  throw new TablesChanged(`${name}: ${message}`);
}
