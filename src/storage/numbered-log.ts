import { posix } from 'node:path';
import { createOnce } from './create-once.ts';
import type { Location } from './open.ts';

/**
 * Files numbered from 1 with no gaps, each of which only one writer can create. None is ever removed, or a writer that
 * was frozen could create it again.
 */
export class NumberedLog {
  readonly #location: Location;
  readonly #folder: string;
  readonly #requireThere: () => Promise<void>;

  /** `requireThere` throws if the whole place has gone, when a missing file would pass for one that is yet to be written. */
  constructor(location: Location, folder: string, requireThere: () => Promise<void> = async () => {}) {
    this.#requireThere = requireThere;
    this.#location = location;
    this.#folder = posix.join(location.path, folder);
  }

  get place(): string {
    return this.#location.storage.place(this.#folder);
  }

  #path(number: number): string {
    return posix.join(this.#folder, String(Math.floor(number / 10_000)), String(number));
  }

  async get(number: number, signal?: AbortSignal): Promise<Buffer | undefined> {
    const bytes = await this.#location.storage.get(this.#path(number), signal);
    if (!bytes) await this.#requireThere();
    return bytes;
  }

  /** The last number at some moment during the call. `known` exists, or is 0. If that is the last, it takes one read. */
  async last(known: number, signal?: AbortSignal): Promise<number> {
    for (let [found, step] = [known, 1]; ; ) {
      if (await this.get(found + step, signal)) [found, step] = [found + step, step * 2];
      else if (step === 1) return found;
      else step = Math.ceil(step / 4);
    }
  }

  /** False if another has written that number. No two writers may give the same bytes. */
  async create(number: number, bytes: Buffer, signal?: AbortSignal): Promise<boolean> {
    await this.#requireThere();
    return createOnce(this.#location.storage, this.#path(number), bytes, signal);
  }

  /** Frees its space, and keeps its number taken. */
  empty(number: number, signal?: AbortSignal): Promise<void> {
    return this.#location.storage.put(this.#path(number), Buffer.alloc(0), signal);
  }
}
