// Messages go first, and the marker after them. A delivery that is cut short is sent again, which leaves the same rows.

import { isDeepStrictEqual } from 'node:util';
import type { KafkaSinkSettings } from '../../project/sinks/kafka.ts';
import type { Topic } from '../../sources/kafka/cluster.ts';
import { FreshetError, present } from '../../support/errors.ts';
import { bufferBytes } from '../../support/memory.ts';
import { movedAt, NotOurs, needingLoad, requireUnmoved } from '../ownership.ts';
import type { Changes, Marker, Outlet, Shipment, SinkTable, Snapshot } from '../sink.ts';
import { Entries, spoolTexts, type Texts } from '../texts.ts';
import type { Brokers } from './brokers.ts';
import { append, consume, framingBytes, type Message } from './log.ts';
import { Messages } from './messages.ts';
import type { Note, Positions } from './positions.ts';
import { topicName } from './topic-name.ts';

const [pageRows, pageBytes] = [10_000, 64 * 2 ** 20];
const idleCheckMs = 30_000;

export class KafkaOutlet implements Outlet {
  readonly place: string;
  readonly #name: string;
  readonly #settings: KafkaSinkSettings;
  readonly #brokers: Brokers;
  readonly #positions: Positions;
  readonly #messages: Messages;
  readonly #entries: Entries;
  readonly #isPaired: boolean;
  #topic: Topic | undefined;
  /** As they were last seen or left. The ends are past the note's after a delivery that did not finish. */
  #note: Note | undefined;
  #ends: readonly number[] = [];
  #mostBytes = 0;
  #checkedAt = Date.now();

  constructor(table: SinkTable, settings: KafkaSinkSettings, brokers: Brokers, positions: Positions, isPaired = false) {
    this.#isPaired = isPaired;
    this.#name = topicName(settings.prefix, table.label);
    this.#settings = settings;
    this.#brokers = brokers;
    this.#positions = positions;
    this.#messages = new Messages(table, settings.format);
    this.#entries = new Entries(this.#messages.encoding, this.#messages.nameSql);
    this.place = `topic ${this.#name}`;
  }

  async #readEnds(topic: Topic): Promise<number[]> {
    return (await this.#brokers.extents(topic)).map(({ end }) => end);
  }

  async marker(): Promise<Marker | undefined> {
    await this.#positions.locate();
    const note = await this.#positions.read(this.#name);
    const topic = await this.#brokers.topic(this.#name);
    [this.#topic, this.#note] = [topic, note];
    if (!topic) return undefined;
    const ends = await this.#readEnds(topic);
    const isEmpty = ends.every((end) => end === 0);
    const isNoted = note?.topicId === topic.id;
    if (!isNoted && !isEmpty) throw new NotOurs(this.place);
    [this.#ends, this.#mostBytes] = [ends, (await this.#brokers.rules(this.#name)).mostBytes];
    if (!isNoted) return undefined;
    if (ends.length !== note.ends.length && !isEmpty)
      throw new FreshetError(
        `It has ${ends.length} partitions, and had ${note.ends.length}, so keys would change places.`,
        {
          place: this.place,
          hint: 'Delete the topic, and it is loaded anew. Or give the sink another prefix.',
        },
      );
    const isWhole = ends.length === note.ends.length && note.ends.every((end, at) => end <= (ends[at] ?? 0));
    if (!isWhole || note.format !== this.#messages.format) return needingLoad(note.marker);
    // What follows the note may be the late messages of a chain that was frozen, which no change log accounts for.
    const { table: _, ...doubted } = note.marker;
    return this.#isPaired && !isDeepStrictEqual(ends, note.ends) ? doubted : note.marker;
  }

  async #write(marker: Marker): Promise<void> {
    const topicId = present(this.#topic, 'the topic').id;
    const note = { marker, topicId, format: this.#messages.format, ends: this.#ends };
    await this.#positions.write(this.#name, note);
    this.#note = note;
  }

  async #requireNote(): Promise<void> {
    requireUnmoved((await this.#positions.read(this.#name))?.marker, this.#note?.marker, this.place);
  }

  /** Messages of anyone else's, or ones that outlived their connection, may hide rows. So the topic is then re-synced. */
  async #requireUnchanged(): Promise<void> {
    if (!this.#topic || this.#note?.topicId !== this.#topic.id) return;
    await this.#requireNote();
    this.#checkedAt = Date.now();
    if (isDeepStrictEqual(await this.#readEnds(this.#topic), this.#ends)) return;
    const { table: _, ...doubted } = this.#note.marker;
    await this.#write(doubted);
    throw movedAt(this.place);
  }

  async tidy(): Promise<void> {
    if (Date.now() - this.#checkedAt > idleCheckMs) await this.#requireUnchanged();
  }

  #tooLarge(key: string, value: string): FreshetError {
    const row = JSON.parse(value);
    const sizes = Object.entries(this.#messages.format === 'json' ? row : (row.after ?? row.before ?? {})).map(
      ([name, field]) => ({ name, bytes: Buffer.byteLength(JSON.stringify(field)) }),
    );
    const [largest] = sizes.sort((one, other) => other.bytes - one.bytes);
    const found = `${largest?.bytes} bytes, in the column ${largest?.name}`;
    return new FreshetError(`Kafka cannot hold ${found}. Its messages have at most ${this.#mostBytes} bytes.`, {
      place: `${this.#messages.encoding.table.label}, the row with ${key.slice(0, 200)}`,
      hint: `Raise max.message.bytes of the ${this.place}, or deliver a model that shortens the value or leaves it out.`,
    });
  }

  /** Sends nothing unless every message can be sent. */
  async #deliver({ session, signal, marker }: Shipment, selects: readonly string[]): Promise<void> {
    const outbox = '_freshet_outbox';
    const bytes = 'strlen(name) + coalesce(strlen(value), 0)';
    // The tombstone of a key follows its envelope.
    const all = `select *, row_number() over (order by value is null) - 1 as place
      from (${selects.map((select) => `(${select})`).join(' union all ')})`;
    const count = await this.#messages.encoding.explaining(session.keep(outbox, all));
    const largest = Number(await session.value(`select max(${bytes}) from ${outbox}`));
    if (largest + framingBytes > this.#mostBytes) {
      const [[key, value] = []] = await session.rows(
        `select name, value from ${outbox} where ${bytes} = ${largest} limit 1`,
      );
      throw this.#tooLarge(String(key), String(value ?? '{}'));
    }
    const step = Math.min(pageRows, Math.ceil(bufferBytes(pageBytes) / largest));
    for (let first = 0; first < count; first += step) {
      signal.throwIfAborted();
      const page = await session.rows(
        `select name, value from ${outbox} where place >= ${first} and place < ${first + step} order by place`,
      );
      const added = await append(
        this.#brokers,
        present(this.#topic, 'the topic'),
        page as unknown as Message[],
        this.#mostBytes,
      );
      this.#ends = this.#ends.map((end, partition) => end + (added[partition] ?? 0));
    }
    await this.#write(marker);
  }

  async *#stored(signal: AbortSignal): AsyncGenerator<Texts[]> {
    const topic = present(this.#topic, 'the topic');
    for (const [partition, extent] of (await this.#brokers.extents(topic)).entries())
      for await (const page of consume(this.#brokers, topic, partition, extent)) {
        signal.throwIfAborted();
        yield page.map(({ offset, key, value }) => [`${partition}`, `${offset}`, key ?? '', value]);
      }
  }

  /** A FROM item of the `name` and `value` that compaction would leave. */
  async #held({ dir, signal }: Snapshot): Promise<string> {
    const stored = await spoolTexts(dir, ['part', 'place', 'name', 'value'], this.#stored(signal));
    const latest = `select name, arg_max_null(value, place::bigint) as value from ${stored} group by part, name`;
    return `(from (${latest}) where value is not null)`;
  }

  async load(shipment: Shipment, unsettled: Marker): Promise<void> {
    if (!this.#topic) {
      const { partitions, topic_config: config } = this.#settings;
      await this.#brokers.create(this.#name, { partitions, config });
      // Another may have created it first.
      const before = this.#note;
      await this.marker();
      requireUnmoved(this.#note?.marker, before?.marker, this.place);
    }
    await this.#requireNote();
    await this.#write(unsettled);
    const held = this.#ends.some((end) => end > 0) ? await this.#held(shipment) : undefined;
    await this.#deliver(shipment, this.#messages.load(shipment.all, held, shipment.marker));
  }

  async send(changes: Changes): Promise<void> {
    await this.#requireUnchanged();
    const doubtful = this.#entries.doubtfulSql(changes);
    await this.#deliver(changes, this.#messages.changes(changes, doubtful, this.#mostBytes - framingBytes));
  }

  async read(snapshot: Snapshot): Promise<string> {
    return this.#entries.decode(snapshot, this.#messages.entries(await this.#held(snapshot)));
  }
}
