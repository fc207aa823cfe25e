import type { Session } from '../../store/session.ts';
import type { Value } from '../../store/values.ts';
import { rowsIn } from '../state.ts';
import { type Field, type Found, Refusal } from './contract.ts';
import { type Entry, entryOf, KeyCache } from './key-cache.ts';
import {
  allRowsSql,
  findsOneRow,
  isToldByText,
  keyOf,
  mostRowsOfKey,
  printKeys,
  rowsOfKeysSql,
  splitRow,
  type Texts,
} from './keys.ts';
import { refusalOf } from './line.ts';
import { ReaderSession } from './read-session.ts';
import type { Reading } from './reading.ts';
import type { Readable } from './visibility.ts';

interface Miss {
  readonly texts: Texts;
  readonly found: Promise<Found>;
  readonly settle: (outcome: Found | Error) => void;
}

/** The rows of a batch are all in memory at once, and a key that is not unique may have thousands. */
const mostKeysAtOnce = { unique: 500, other: 25 };
const leastMissesToWarm = 500;

/** Finds one relation's rows by some of its columns: in memory, or else by one query for all the keys that are waiting. */
export class KeyIndex {
  readonly cache: KeyCache;
  /** A view has no deltas. */
  readonly isCached: boolean;
  isRecentlyUsed = true;
  readonly #reading: Reading;
  readonly #afterGrowing: () => void;
  readonly #names: readonly string[];
  /** A read that has begun may be older than the last tick, so none joins it. */
  readonly #waiting = new Map<string, Miss>();
  #isReading = false;
  #missesSinceWarming = 0;

  constructor(reading: Reading, relation: Readable, columns: readonly Field[], afterGrowing: () => void) {
    this.#reading = reading;
    this.#afterGrowing = afterGrowing;
    this.cache = new KeyCache(relation, columns);
    this.isCached = relation.kind !== 'view' && columns.every(isToldByText);
    this.#names = relation.columns.map(({ name }) => name);
  }

  find(texts: Texts): Found | Promise<Found> {
    this.isRecentlyUsed = true;
    const spelt = keyOf(texts);
    const known = this.cache.get(spelt);
    if (known instanceof Promise) return known.then(() => this.find(texts));
    return known ?? (this.#waiting.get(spelt) ?? this.#miss(spelt, texts)).found;
  }

  #miss(spelt: string, texts: Texts): Miss {
    let settle!: Miss['settle'];
    const found = new Promise<Found>((resolve, reject) => {
      settle = (outcome): void => (outcome instanceof Error ? reject(outcome) : resolve(outcome));
    });
    const miss = { texts, found, settle };
    this.#waiting.set(spelt, miss);
    this.#reading.counters.lookUpMisses++;
    if (!this.#isReading) setImmediate(() => void this.#readWaiting());
    this.#isReading = true;
    return miss;
  }

  #takeWaiting(most: number): Miss[] {
    const misses: Miss[] = [];
    for (const [spelt, miss] of this.#waiting) {
      this.#waiting.delete(spelt);
      if (misses.push(miss) === most) break;
    }
    return misses;
  }

  async #readWaiting(): Promise<void> {
    const { readers, pool } = this.#reading;
    const most = mostKeysAtOnce[findsOneRow(this.cache.relation, this.cache.columns) ? 'unique' : 'other'];
    while (this.#waiting.size > 0) {
      const misses = this.#takeWaiting(most);
      const read = (session: Session): Promise<(Found | Error)[]> =>
        this.isCached ? this.#read(session, misses) : readers.withFunctions([], () => this.#read(session, misses));
      const outcomes = await pool
        .using(this.isCached ? readers.asHelper : readers.asReader, read)
        .catch((error: unknown) => misses.map(() => this.#failure(error)));
      for (const [index, { settle }] of misses.entries()) settle(outcomes[index] as Found | Error);
      this.#afterGrowing();
      this.#missesSinceWarming += misses.length;
      if (this.#isWorthWarming()) void this.#warm().catch(() => {});
    }
    this.#isReading = false;
  }

  /** The batch is of several readers, so DuckDB's message might quote the rows of another. */
  #failure(error: unknown): Error {
    const refusal = refusalOf(error, false);
    if (!(refusal instanceof Refusal) || refusal.reason !== 'invalid') return refusal;
    const hint = 'If it has just been changed, try again. Otherwise a query of it will say why.';
    return new Refusal('invalid', `${this.cache.relation.label} could not be read.`, { hint, cause: error });
  }

  #group(rows: readonly Value[][], groups = new Map<string, string[]>()): Map<string, string[]> {
    for (const row of rows) {
      const [key, json] = splitRow(row, this.cache.columns.length, this.#names);
      const group = groups.get(key);
      if (group) group.push(json);
      else groups.set(key, [json]);
    }
    return groups;
  }

  #read(session: Session, misses: readonly Miss[]): Promise<(Found | Error)[]> {
    const { relation, columns } = this.cache;
    return this.cache.filling(async (keep) => {
      if (!this.isCached) await this.#reading.pool.refresh(session);
      const printed = await printKeys(
        session,
        columns,
        misses.map(({ texts }) => texts),
      );
      const keys = new Map(printed.flatMap((texts) => (texts ? [[keyOf(texts), texts]] : [])));
      const select = rowsOfKeysSql(relation, columns, [...keys.values()]);
      const groups = this.#group(await (await session.stream(select, [])).rows());
      return misses.map((miss, index): Entry | Error => {
        const texts = printed[index];
        if (!texts) return this.#misfit();
        const rows = groups.get(keyOf(texts)) ?? [];
        if (rows.length > mostRowsOfKey)
          return new Refusal('too-large', `More than ${mostRowsOfKey} rows have this key.`, { hint: 'Use a query.' });
        const entry = entryOf(rows);
        if (this.isCached) keep(keyOf(texts), entry);
        if (this.isCached) this.cache.spell(keyOf(miss.texts), keyOf(texts));
        return entry;
      });
    });
  }

  #misfit(): Refusal {
    const wanted = this.cache.columns.map(({ name, type }) => `${name} is ${type}`).join(', and ');
    return new Refusal('invalid', `That is no key of ${this.cache.relation.label}.`, { hint: `${wanted}.` });
  }

  /** A miss costs about as much as reading two hundred rows in bulk. */
  #isWorthWarming(): boolean {
    const { state, lookUpBytes } = this.#reading;
    const { relation, size, bytes } = this.cache;
    const rows = rowsIn(state, state.catalog.entries.get(relation.label)?.relation);
    const isDue = this.#missesSinceWarming > Math.max(leastMissesToWarm, rows / 200);
    return this.isCached && isDue && size > 0 && size < rows / 2 && (bytes / size) * rows < lookUpBytes * 0.8;
  }

  async #warm(): Promise<void> {
    this.#missesSinceWarming = Number.NEGATIVE_INFINITY;
    const { relation, columns } = this.cache;
    let room = this.#reading.lookUpBytes;
    const session = await ReaderSession.open(this.#reading, this.#reading.owner);
    try {
      await this.cache.filling(async (keep) => {
        const groups = new Map<string, string[]>();
        for await (const chunk of await session.openTrusted(allRowsSql(relation, columns))) {
          room -= chunk.size;
          if (room < 0) return;
          this.#group(chunk.rows(), groups);
        }
        for (const [key, rows] of groups) if (rows.length <= mostRowsOfKey) keep(key, entryOf(rows));
      });
    } finally {
      session.close();
      this.#missesSinceWarming = 0;
      this.#afterGrowing();
    }
  }
}
