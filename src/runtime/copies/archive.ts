// At a URL, data/ has copies of the database and log/ has numbered records. The highest record is the whole truth, and
// every change is the creation of the next one, which only one writer can win. Unlike a `NumberedLog` it is listed,
// so a backup is still found once a bucket's rules have expired its first records.

import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { posix, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import type { StorageSettings } from '../../project/storage.ts';
import { createOnce } from '../../storage/create-once.ts';
import { openLocation } from '../../storage/open.ts';
import type { Storage, WrittenFile } from '../../storage/storage.ts';
import type { Hold } from '../../store/change-log.ts';
import { formatVersion } from '../../store/identity.ts';
import { FreshetError, newerFormat } from '../../support/errors.ts';

const archiveFormat = 1;
const recordsKept = 10;
/** A file that no record names may be an upload in progress. */
const strayKeptMs = 86_400_000;
const dataFile = /^[0-9a-f-]{36}\.duckdb$/;

const savedCopy = z.object({
  file: z.string().regex(dataFile),
  storeFormat: z.number(),
  epoch: z.number(),
  /** What its destinations know it by, if not by its store's id. */
  owner: z.string().optional(),
  lineage: z.object({ id: z.string(), kept: z.array(z.string()).readonly() }).optional(),
  /** The id of the standby that it was taken for. */
  heir: z
    .string()
    .regex(/^[0-9a-f]{12}$/)
    .optional(),
  tick: z.number(),
  takenAt: z.string(),
  bytes: z.number(),
  sha256: z.string(),
});

const record = z.object({
  kind: z.enum(['backup', 'state']),
  store: z.string(),
  /** The highest that has been claimed. */
  epoch: z.number(),
  copy: savedCopy.optional(),
  previous: savedCopy.optional(),
  lease: z.object({ machine: z.string(), ms: z.number() }).optional(),
  /** What the sinks have asked of the change log since `copy` was saved. Null removes a hold. */
  holds: z.record(z.string(), z.custom<Hold | null>()).optional(),
  /** The files of .freshet/private, by name. */
  secrets: z.record(z.string(), z.string()).optional(),
});

export type SavedCopy = z.output<typeof savedCopy>;
export type ArchiveRecord = z.output<typeof record>;

export interface Head {
  readonly number: number;
  readonly record: ArchiveRecord;
}

async function checksumOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file, { highWaterMark: 1 << 20 }), hash);
  return hash.digest('hex');
}

/** The backups, or the saved state, of one store. */
export class Archive {
  readonly place: string;
  readonly #storage: Storage;
  readonly #root: string;
  readonly #localDir: string | undefined;

  private constructor(storage: Storage, root: string, projectDir: string) {
    this.#storage = storage;
    this.#root = root;
    this.#localDir = storage.isRemote ? undefined : resolve(projectDir, root);
    this.place = storage.place(root);
  }

  static async open(url: string, settings: StorageSettings | undefined, projectDir: string): Promise<Archive> {
    const { storage, path } = await openLocation(url, settings ?? {}, projectDir);
    return new Archive(storage, path, projectDir);
  }

  #path(...parts: string[]): string {
    return posix.join(this.#root, ...parts);
  }

  #recordPath(number: number): string {
    return this.#path('log', `${String(number).padStart(12, '0')}.json`);
  }

  async #files(folder: string): Promise<(WrittenFile & { readonly name: string })[]> {
    const files = [];
    for await (const file of this.#storage.walk(this.#path(folder)))
      files.push({ ...file, name: posix.basename(file.path) });
    return files;
  }

  async #numbers(): Promise<number[]> {
    const names = (await this.#files('log')).map(({ name }) => name);
    return names.flatMap((name) => (/^\d{12}\.json$/.test(name) ? Number.parseInt(name, 10) : []));
  }

  /** In a folder, only its owner may read them. */
  async #prepare(folder: string): Promise<void> {
    // The write that follows explains a failure.
    if (this.#localDir) await mkdir(resolve(this.#localDir, folder), { recursive: true, mode: 0o700 }).catch(() => {});
  }

  async head(): Promise<Head | undefined> {
    const number = Math.max(0, ...(await this.#numbers()));
    if (number === 0) return undefined;
    const path = this.#recordPath(number);
    const bytes = await this.#storage.get(path);
    return bytes ? { number, record: this.#parse(bytes, path) } : this.head();
  }

  #parse(bytes: Buffer, path: string): ArchiveRecord {
    const place = this.#storage.place(path);
    try {
      const written = JSON.parse(bytes.toString());
      if (written.format > archiveFormat) throw newerFormat('This backup', written.format, archiveFormat, place);
      return record.parse(written);
    } catch (error) {
      if (error instanceof FreshetError) throw error;
      throw new FreshetError('This is not a record of a Freshet backup, or it is damaged.', {
        place,
        hint: 'Check the URL. If it is right, remove this file to go back to the record before.',
      });
    }
  }

  /** Undefined if `after` was no longer the head. */
  async append(after: Head | undefined, next: ArchiveRecord): Promise<Head | undefined> {
    const number = (after?.number ?? 0) + 1;
    const path = this.#recordPath(number);
    const bytes = Buffer.from(`${JSON.stringify({ format: archiveFormat, ...next, nonce: randomUUID() }, null, 2)}\n`);
    await this.#prepare('log');
    if (!(await createOnce(this.#storage, path, bytes))) return undefined;
    const numbers = await this.#numbers();
    // A writer that was long stalled finds its number free again, since old records are removed.
    if (numbers.some((other) => other > number)) return undefined;
    const old = numbers.filter((other) => other <= number - recordsKept).map((other) => this.#recordPath(other));
    if (old.length > 0) await this.#storage.remove(old, this.#path('log')).catch(() => {});
    return { number, record: next };
  }

  /** Tries again whenever another writer comes first. `change` may throw to refuse. */
  async update(change: (head: Head | undefined) => ArchiveRecord | Promise<ArchiveRecord>): Promise<Head> {
    for (;;) {
      const head = await this.head();
      const written = await this.append(head, await change(head));
      if (written) return written;
    }
  }

  /** By the storage's clock alone, so that no machine's clock matters. */
  async ageOf({ number }: Head): Promise<number> {
    await this.#storage.put(this.#path('log', 'clock'), Buffer.from(randomUUID()));
    const files = await this.#files('log');
    const timeOf = (name: string): number | undefined => files.find((file) => file.name === name)?.writtenAt;
    const [now = 0, then = now] = [timeOf('clock'), timeOf(posix.basename(this.#recordPath(number)))];
    return now - then;
  }

  /** It counts only once a record names it. */
  async upload(file: string): Promise<Pick<SavedCopy, 'file' | 'sha256'>> {
    const name = `${randomUUID()}.duckdb`;
    await this.#prepare('data');
    const [sha256] = await Promise.all([checksumOf(file), this.#storage.put(this.#path('data', name), { file })]);
    return { file: name, sha256 };
  }

  async download(copy: SavedCopy, into: string): Promise<void> {
    const path = this.#path('data', copy.file);
    const place = this.#storage.place(path);
    if (copy.storeFormat > formatVersion) throw newerFormat('This copy', copy.storeFormat, formatVersion, place);
    const isThere = await this.#storage.download(path, into);
    if (isThere && (await checksumOf(into)) === copy.sha256) return;
    throw new FreshetError(`The copy of ${copy.takenAt} is ${isThere ? 'damaged: its checksum differs' : 'missing'}.`, {
      place,
      hint: 'Nothing was changed here. `freshet restore URL --previous` takes the copy before it.',
    });
  }

  /** Removes a copy that `head` has displaced, and what interrupted uploads left. A failure only leaves them for later. */
  async tidy({ record: { copy, previous } }: Head, displaced: SavedCopy | undefined): Promise<void> {
    const files = (await this.#files('data').catch(() => [])).filter(({ name }) => /\.(duckdb|tmp)$/.test(name));
    const latest = files.find(({ name }) => name === copy?.file)?.writtenAt ?? 0;
    const unwanted = files.filter(
      ({ name, writtenAt }) =>
        name !== copy?.file &&
        name !== previous?.file &&
        (name === displaced?.file ||
          (writtenAt < latest - strayKeptMs && (dataFile.test(name) || name.startsWith('.freshet-')))),
    );
    const paths = unwanted.map(({ path }) => path);
    if (paths.length > 0) await this.#storage.remove(paths, this.#path('data')).catch(() => {});
  }

  close(): void {
    this.#storage.close();
  }
}
