import { type Malformed, setAside } from '../../documents/reading/index.ts';
import { DocumentWriter, type OriginWriter } from '../../documents/writer.ts';
import { present } from '../../support/errors.ts';
import type { DurableCommits } from '../durable-commits.ts';
import { Seen, seenDigest } from '../seen.ts';
import type { ChangeWriter, SourceTable } from '../source.ts';
import { type Endpoint, originOf } from './endpoint.ts';
import { type Page, withParameters } from './page.ts';
import { REQUESTS, type RequestRow, writeRow } from './requests.ts';

/** What one call gave. */
export interface Harvest {
  readonly page?: Page;
  /** Of the page, from 1. */
  readonly number: number;
  /** As it stood before the call. */
  readonly before: RequestRow['state'];
  readonly unusable?: Malformed;
}

function pageOrigin(origin: string, number: number): string {
  return number === 1 ? origin : `${origin} page ${number}`;
}

/** Stores each response together with the state of its request, so that a crash keeps both or neither. */
export class Keeper {
  readonly #into: ChangeWriter;
  readonly #commits: DurableCommits;
  readonly #documents: DocumentWriter;
  readonly #seen: Seen;
  readonly #requests: SourceTable;
  /** Once one turn has failed, half written, no other may commit. */
  #lastTurn: Promise<unknown> = Promise.resolve();

  private constructor(
    tables: readonly SourceTable[],
    into: ChangeWriter,
    commits: DurableCommits,
    documents: DocumentWriter,
  ) {
    this.#into = into;
    this.#commits = commits;
    this.#documents = documents;
    this.#seen = new Seen(tables, into);
    this.#requests = present(
      tables.find(({ name }) => name === REQUESTS),
      'the table of requests',
    );
  }

  static async open(tables: readonly SourceTable[], into: ChangeWriter, commits: DurableCommits): Promise<Keeper> {
    if (into.anew.size > 0) {
      // The tables describe one another, so they start over together.
      for (const table of tables) into.table(table).truncate();
      await commits.commit();
    }
    return new Keeper(tables, into, commits, await DocumentWriter.open(tables, into));
  }

  /** Resolves once it is durable. */
  async keep(endpoint: Endpoint, row: RequestRow, harvest: Harvest): Promise<void> {
    const turn = this.#lastTurn.then(async () => {
      await this.#write(endpoint, row, harvest);
      writeRow(this.#into.table(this.#requests), endpoint, row);
      return { durable: this.#commits.commit() };
    });
    this.#lastTurn = turn;
    await (await turn).durable;
  }

  async #write(endpoint: Endpoint, row: RequestRow, { page, number, before, unusable }: Harvest): Promise<void> {
    const name = originOf(endpoint, row.parameters);
    const origin = { name: endpoint.keepsAll ? name : pageOrigin(name, number), endpoint: endpoint.name };
    if (unusable) setAside(unusable, this.#documents.append(origin));
    const gone = Array.from(
      { length: Math.max(0, before.pages - row.state.pages) },
      (_, index) => before.pages - index,
    );
    await this.#documents.remove(gone.map((each) => pageOrigin(name, each)));
    if (!page) return;
    const records = endpoint.keepsAll ? await this.#unseen(endpoint, name, page.records, before.round) : page.records;
    const reload = !endpoint.keepsAll && number <= before.pages ? await this.#documents.reload(origin) : undefined;
    const writer: OriginWriter = reload ?? this.#documents.append(origin);
    const hasRoot = page.format === 'xml' && !endpoint.records;
    for (const [index, record] of records.entries()) {
      writer.add(page.format, Buffer.from(withParameters(record, row.parameters, hasRoot)));
      if (index % 1000 === 999) await this.#into.room();
    }
    for (const malformed of page.malformed) setAside(malformed, writer);
    reload?.removeRest();
  }

  /** Without a cursor, a record that comes back after it was replaced is news again. */
  async #unseen(endpoint: Endpoint, origin: string, records: readonly string[], round: number): Promise<string[]> {
    const copies = new Map<string, number>();
    const digests = records.map((record) => {
      copies.set(record, (copies.get(record) ?? 0) + 1);
      return seenDigest(origin, record, copies.get(record));
    });
    const rounds = await this.#seen.find(digests);
    return records.filter((_, index) => {
      const digest = digests[index] ?? '';
      const last = rounds.get(digest);
      if (last === undefined || !endpoint.incremental) this.#seen.add(digest, round, last === undefined);
      return last === undefined || (!endpoint.incremental && last < round - 1);
    });
  }
}
