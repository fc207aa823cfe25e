import type { Tick } from '../tick/tick.ts';
import type { DeltaReader } from './audience.ts';
import { type Field, type Found, type Grant, type Parameter, Refusal, type Serving } from './contract.ts';
import { KeyIndex } from './key-index.ts';
import type { Reading } from './reading.ts';
import { columnNamed, type Readable } from './visibility.ts';

type Key = Parameters<Serving['lookUp']>[2];

/** Each costs a tick that changes its relation one small statement. */
const mostIndexes = 64;
const unusedMs = 300_000;
const longestValue = 10_000;

function textOf(value: Parameter): string | null {
  const isExact = typeof value !== 'number' || !Number.isInteger(value) || Number.isSafeInteger(value);
  if (
    value !== null &&
    (typeof value === 'object' || value === undefined || !isExact || String(value).length > longestValue)
  )
    throw new Refusal('invalid', `A key's value is a number, a boolean, null or up to ${longestValue} characters.`, {
      hint: 'Give an integer past 2^53 as text.',
    });
  return value === null ? null : String(value).toWellFormed();
}

function columnsFor(relation: Readable, key: Key): Field[] {
  const { label, columns } = relation;
  const names = Array.isArray(key) ? relation.key : Object.keys(key);
  const listed = `Give values by column. It has ${columns.map(({ name }) => name).join(', ')}.`;
  if (names.length === 0)
    throw new Refusal('invalid', Array.isArray(key) ? `${label} has no key.` : 'A look-up needs a key.', {
      hint: listed,
    });
  if (Array.isArray(key) && key.length !== names.length)
    throw new Refusal('invalid', `The key of ${label} is ${names.join(', ')}.`, { hint: 'Give a value for each.' });
  return names.map((name) => {
    const column = columnNamed(columns, name);
    if (!column) throw new Refusal('invalid', `${label} has no column named ${name}.`, { hint: listed });
    return column;
  });
}

/** A limit on rows is one more column of the key, so all grants share the same indexes. */
export class LookUps implements DeltaReader {
  readonly #reading: Reading;
  readonly #indexes = new Map<string, KeyIndex>();
  /** Saves working out the index for each request. */
  #routes = new WeakMap<Readable, Map<string, KeyIndex>>();
  #sweptAt = Date.now();
  /** Set while a tick commits. An index made then would not hear of it. */
  #committing: Promise<void> | undefined;

  constructor(reading: Reading) {
    this.#reading = reading;
  }

  find(grant: Grant, name: string, key: Key): Found | Promise<Found> {
    const visibility = this.#reading.visibility(grant);
    const relation = visibility.require(name);
    const route = Array.isArray(key) ? String(key.length) : JSON.stringify(Object.keys(key));
    const known = this.#routes.get(relation)?.get(route);
    if (!known && this.#committing) return this.#committing.then(() => this.find(grant, name, key));
    const index = known ?? this.#route(relation, route, columnsFor(relation, key));
    const texts = Object.values(key).map(textOf);
    for (const { value } of relation.conditions) texts.push(value);
    this.#reading.counters.lookUps++;
    const withNotices = (found: Found): Found => {
      const { catalog } = this.#reading.state;
      if (!catalog.entries.get(relation.label)?.halt) return found;
      return { ...found, notices: visibility.notices([relation.label], catalog) };
    };
    const found = index.find(texts);
    return found instanceof Promise ? found.then(withNotices) : withNotices(found);
  }

  #route(relation: Readable, route: string, given: readonly Field[]): KeyIndex {
    const columns = [...given, ...relation.conditions].map(({ name, type }) => ({ name, type }));
    const id = JSON.stringify([
      relation.label,
      relation.kind,
      relation.schema,
      relation.name,
      relation.columns,
      relation.key,
      columns,
    ]);
    let index = this.#indexes.get(id);
    if (!index) {
      if (this.#indexes.size >= mostIndexes) this.#drop([this.#smallest()]);
      index = new KeyIndex(this.#reading, relation, columns, () => this.#fitMemory());
      this.#indexes.set(id, index);
    }
    const routes = this.#routes.get(relation);
    this.#routes.set(relation, (routes && routes.size < mostIndexes ? routes : new Map()).set(route, index));
    return index;
  }

  #smallest(): KeyIndex {
    return [...this.#indexes.values()].reduce((a, b) => (b.cache.bytes < a.cache.bytes ? b : a));
  }

  #drop(indexes: readonly KeyIndex[]): void {
    for (const [id, index] of this.#indexes) if (indexes.includes(index)) this.#indexes.delete(id);
    if (indexes.length > 0) this.#routes = new WeakMap();
  }

  #fitMemory(): void {
    const caches = [...this.#indexes.values()].map(({ cache }) => cache);
    const share = this.#reading.lookUpBytes / caches.reduce((sum, { bytes }) => sum + bytes, 0);
    if (share < 1) for (const cache of caches) cache.shrinkTo(cache.bytes * share * 0.9);
  }

  labels(): string[] {
    if (Date.now() - this.#sweptAt > unusedMs) {
      this.#sweptAt = Date.now();
      this.#drop([...this.#indexes.values()].filter(({ isRecentlyUsed }) => !isRecentlyUsed));
      for (const index of this.#indexes.values()) index.isRecentlyUsed = false;
    }
    return [...this.#indexes.values()].flatMap(({ cache, isCached }) => (isCached ? cache.relation.label : []));
  }

  async read(tick: Tick): Promise<(isCommitted: boolean) => void> {
    const settlers: ((isCommitted: boolean) => void)[] = [];
    const settleAll = (isCommitted: boolean): void => {
      for (const settle of settlers) settle(isCommitted);
      this.#fitMemory();
    };
    try {
      // An index that is made meanwhile is reached too.
      for (const { cache, isCached } of this.#indexes.values())
        if (isCached) settlers.push(cache.expect(await cache.changesIn(tick)));
    } catch (error) {
      settleAll(false);
      throw error;
    }
    this.#committing = new Promise((resolve) =>
      settlers.push(() => {
        this.#committing = undefined;
        resolve();
      }),
    );
    return settleAll;
  }
}
