// The one place that says which chain is primary. Every change creates the next record, so of two writers one wins.
// It loads no DuckDB, since gateways read it too.

import { randomUUID } from 'node:crypto';
import { requireSetVariables } from '../../project/environment.ts';
import type { StandbySettings } from '../../project/standby.ts';
import { NumberedLog } from '../../storage/numbered-log.ts';
import { type Location, openLocation } from '../../storage/open.ts';
import { FreshetError, newerFormat } from '../../support/errors.ts';
import type { ScheduleMark } from '../jobs/history.ts';
import type { JobRun } from '../jobs/results.ts';
import type { TokenFile } from '../serving/tokens.ts';

export const pairFormat = 1;
/** A gateway passes on a chain's bytes for this long after it began to ask whether anyone had claimed its place. */
export const leaseMs = 700;
export const lookEveryMs = 200;
const recordsFolder = 'records';
const recordsKept = 10;
const answerMs = 5000;

export interface Door {
  readonly host: string;
  readonly port: number;
  readonly needsToken: boolean;
}

export interface Chain {
  /** Its store's. */
  readonly id: string;
  readonly name: string;
  readonly http?: Door;
  readonly postgres?: Door;
  /** PEM, if it serves over TLS. */
  readonly certificate?: string;
}

/** What a chain serves, apart from its sources' positions. */
export interface Contents {
  /** A digest of its models, functions and seeds, and of the settings that shape its rows. */
  readonly definitions: string;
  readonly relations: readonly string[];
  readonly lineage?: string;
}

export interface JobNotes {
  readonly marks: Readonly<Record<string, ScheduleMark>>;
  readonly latest: Readonly<Record<string, JobRun>>;
}

export interface PairRecord {
  readonly format: number;
  /** What destinations and the jobs' ledgers know both chains by. */
  readonly owner: string;
  /** What the chains and gateways show to each other. */
  readonly secret: string;
  readonly primary: string;
  readonly epoch: number;
  /** Set if the pair began with rows that no source has: a standby must come from a backup of this epoch or later. */
  readonly seedEpoch?: number;
  /** A chain is about to take over. Gateways hold their traffic meanwhile. Anyone may withdraw it. */
  readonly claim?: { readonly by: string; readonly id: string };
  readonly chains: readonly Chain[];
  /** The primary's. */
  readonly contents?: Contents;
  readonly tokens?: TokenFile;
  readonly jobs?: JobNotes;
}

export function openPairLocation({ url, storage }: StandbySettings, projectDir: string): Promise<Location> {
  const settings = url.includes('://') ? storage : undefined;
  requireSetVariables([url, settings]);
  return openLocation(url, settings ?? {}, projectDir);
}

/** A share that is unmounted on one machine looks like a pair in which nothing happens, while the others may switch. */
export async function requireMounted(location: Location): Promise<void> {
  const { storage, path } = location;
  if (storage.isRemote || (await new NumberedLog(location, recordsFolder).get(1))) return;
  throw new FreshetError("The pair's folder has no records.", {
    place: storage.place(path),
    hint: 'Mount it again or, if the pair is new, start it with `freshet run`.',
  });
}

export class Register {
  /** The latest that has been seen. */
  record: PairRecord | undefined;
  readonly #location: Location;
  readonly #log: NumberedLog;
  readonly #onChange: (record: PairRecord) => void;
  #number = 0;

  constructor(location: Location, onChange: (record: PairRecord) => void) {
    this.#location = location;
    this.#log = new NumberedLog(location, recordsFolder, async () => this.record && requireMounted(location));
    this.#onChange = onChange;
  }

  get place(): string {
    return this.#location.storage.place(this.#location.path);
  }

  #see(number: number, record: PairRecord): void {
    if (record.format > pairFormat) throw newerFormat('The pair', record.format, pairFormat, this.place);
    if (number <= this.#number) return;
    [this.#number, this.record] = [number, record];
    this.#onChange(record);
  }

  /** Gives a record that is no older than the one that counted when it was called. */
  async read(): Promise<PairRecord | undefined> {
    const signal = AbortSignal.timeout(answerMs);
    for (let known = this.#number; ; ) {
      const last = await this.#log.last(known, signal);
      if (last <= this.#number) return this.record;
      const bytes = await this.#log.get(last, signal);
      if (bytes?.length) {
        this.#see(last, JSON.parse(bytes.toString()).record);
        return this.record;
      }
      if (last === known)
        throw new FreshetError("The pair's latest record is empty.", {
          place: this.place,
          hint: 'Stop both chains, give `standby` another url, and run `freshet take-over` on the one to keep.',
        });
      known = last;
    }
  }

  /** `change` is called again if another has written first. It gives nothing to leave the record as it is. */
  async update(
    change: (record: PairRecord | undefined) => PairRecord | undefined | Promise<PairRecord | undefined>,
  ): Promise<void> {
    for (;;) {
      await this.read();
      const [number, before] = [this.#number + 1, this.record];
      const record = await change(before);
      if (!record || JSON.stringify(record) === JSON.stringify(before)) return;
      const bytes = Buffer.from(JSON.stringify({ write: randomUUID(), record }));
      if (!(await this.#log.create(number, bytes, AbortSignal.timeout(answerMs)))) continue;
      this.#see(number, JSON.parse(bytes.toString()).record);
      // It is only space, but for old tokens' hashes, which open nothing.
      if (number > recordsKept)
        await this.#log.empty(number - recordsKept, AbortSignal.timeout(answerMs)).catch(() => {});
      return;
    }
  }

  /** Its chain can then no longer complete it, so this is safe at any time. */
  withdraw(claimId: string): Promise<void> {
    return this.update((record) => (record?.claim?.id === claimId ? { ...record, claim: undefined } : undefined));
  }

  close(): void {
    this.#location.storage.close();
  }
}
