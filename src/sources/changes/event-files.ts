import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { crc32 } from 'node:zlib';
import { unreadable } from '../../project/text-file.ts';
import { FreshetError, type Problem } from '../../support/errors.ts';
import type { EarlierFiles } from './position.ts';

export interface EventFile {
  readonly name: string;
  readonly size: number;
  readonly modifiedAt: number;
  /** Unlike `modifiedAt`, this moves when an old file is moved or copied here. */
  readonly changedAt: number;
}

export const START_OVER =
  'To read everything again from the start instead, delete the .freshet folder, and with it any table history.';

/** The file, or the folder of files, that a source's `path` names. */
export class EventFiles {
  /** As the user wrote it. */
  readonly path: string;
  readonly isFolder: boolean;
  readonly #absolute: string;

  constructor(projectDir: string, path: string) {
    this.path = path;
    this.#absolute = resolve(projectDir, path);
    this.isFolder = this.#attempt(() => statSync(this.#absolute).isDirectory());
  }

  get folder(): string {
    return this.isFolder ? this.#absolute : dirname(this.#absolute);
  }

  /** A file's path to open. */
  pathOf(name: string): string {
    return join(this.folder, name);
  }

  /** A file's path to show. */
  placeOf(name: string): string {
    return join(this.isFolder ? this.path : dirname(this.path), name);
  }

  holds(name: string): boolean {
    return this.isFolder ? /^[^.].*\.jsonl$/is.test(name) : name === basename(this.#absolute);
  }

  /** The files that have any bytes, in name order. */
  list(): EventFile[] {
    const entries = this.isFolder ? this.#attempt(() => readdirSync(this.folder)) : [basename(this.#absolute)];
    const names = entries.filter((name) => this.holds(name)).sort();
    this.#checkNumbering(names);
    return names.flatMap((name) => this.stat(name) ?? []).filter(({ size }) => size > 0);
  }

  /** Names files in the folder that look like events and are not read. */
  warnings(): Problem[] {
    const names = this.isFolder ? this.#attempt(() => readdirSync(this.folder)) : [];
    const stray = names.find((name) => /^[^.].*\.(json|ndjson|jsonl\.gz)$/is.test(name));
    return stray ? [{ place: this.placeOf(stray), message: 'This file is left out: only *.jsonl files are read' }] : [];
  }

  stat(name: string): EventFile | undefined {
    const stats = this.#attempt(() => statSync(this.pathOf(name), { throwIfNoEntry: false }));
    return stats && { name, size: stats.size, modifiedAt: stats.mtimeMs, changedAt: Math.ceil(stats.ctimeMs) };
  }

  /** In name order 10 comes before 9, which would apply changes out of order. */
  #checkNumbering(names: readonly string[]): void {
    const shape = (name: string): string => name.replace(/\d+/g, '0');
    for (const [index, name] of names.entries()) {
      const previous = names[index - 1] ?? name;
      if (previous.length === name.length || shape(previous) !== shape(name)) continue;
      if (previous.localeCompare(name, 'en', { numeric: true }) <= 0) continue;
      throw new FreshetError(`In name order, ${previous} comes before ${name}`, {
        place: this.path,
        hint: 'Pad the numbers in the names with zeros, so that they sort as they count.',
      });
    }
  }

  #attempt<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      throw unreadable(this.path, error);
    }
  }
}

export const NO_FILES: EarlierFiles = { count: 0, checksum: 0, changedAt: 0 };

export function withFile(earlier: EarlierFiles, { name, size, changedAt }: EventFile): EarlierFiles {
  return {
    count: earlier.count + 1,
    checksum: crc32(`${name}/${size}/`, earlier.checksum),
    changedAt: Math.max(earlier.changedAt, changedAt),
  };
}
