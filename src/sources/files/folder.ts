import { posix } from 'node:path';
import picomatch from 'picomatch';
import { isDocumentFile } from '../../documents/reading/index.ts';
import type { FilesSettings } from '../../project/sources/files.ts';
import { openLocation } from '../../storage/open.ts';
import type { Storage, StoredFile } from '../../storage/storage.ts';
import { FreshetError } from '../../support/errors.ts';
import { optionsFor, type Selector, selectorOf } from '../selection.ts';
import { parseName } from './open-file.ts';

export interface TableFile extends StoredFile {
  /** From the source's folder. */
  readonly name: string;
}

/** A file of JSON or XML. */
export interface DocumentFile extends TableFile {
  /** Absent for a loose file, whose shapes decide its tables. */
  readonly endpoint: string | undefined;
  readonly records: string | undefined;
}

interface Listing {
  /** The selected tables, each with its files in name order. */
  readonly tables: ReadonlyMap<string, readonly TableFile[]>;
  readonly documents: readonly DocumentFile[];
  /** Files that belong to no table. */
  readonly strays: readonly string[];
}

interface Pattern {
  readonly table: string;
  readonly takes: (name: string) => boolean;
}

function isKnown(name: string): boolean {
  return parseName(name).format !== undefined || isDocumentFile(name);
}

/** A pattern that ends in a wildcard takes only known formats, so that it passes over notes and unfinished uploads. */
function patternOf(table: string, glob: string): Pattern {
  const matches = picomatch(glob, { nocase: true });
  return { table, takes: (name) => matches(name) && (!glob.endsWith('*') || isKnown(name)) };
}

/** The files at a source's `path`, sorted into tables. */
export class Folder {
  readonly storage: Storage;
  readonly #settings: FilesSettings;
  readonly #selects: Selector;
  readonly #base: string;
  readonly #patterns: readonly Pattern[];
  /** If `path` is itself a pattern. */
  readonly #own: Pattern | undefined;

  static async open(settings: FilesSettings, projectDir: string): Promise<Folder> {
    const { storage, path } = await openLocation(settings.path, settings.storage ?? {}, projectDir);
    return new Folder(storage, path, settings);
  }

  private constructor(storage: Storage, path: string, settings: FilesSettings) {
    const [, base = path, glob] = /^([^*]*?)\/?([^/*]*\*.*)$/s.exec(path) ?? [];
    this.storage = storage;
    this.#settings = settings;
    this.#selects = selectorOf(settings);
    this.#base = base;
    const prefix = glob?.replace(/[-_. ]*[*?[{].*/s, '');
    this.#own = glob ? patternOf(prefix || this.#ownName, glob) : undefined;
    this.#patterns = Object.entries(settings.options).flatMap(([table, { files }]) =>
      files ? patternOf(table.replace(/^public\./, ''), files) : [],
    );
  }

  /** For the table that the folder itself is, when a pattern or partitions say so. */
  get #ownName(): string {
    return parseName(posix.basename(this.#base).replace(/^\.*$/, 'data')).stem;
  }

  get place(): string {
    return this.storage.place(this.#base);
  }

  async list(signal?: AbortSignal): Promise<Listing> {
    const tables = new Map<string, [string, TableFile[]]>();
    const documents: DocumentFile[] = [];
    const strays: string[] = [];
    const files = await this.storage.list(this.#base, signal);
    for (const file of files.sort((a, b) => (a.path < b.path ? -1 : 1))) {
      const isNamed = file.path === this.#base;
      const name = isNamed ? posix.basename(file.path) : posix.relative(`/${this.#base}`, `/${file.path}`);
      const owners = isNamed ? [parseName(name).stem] : this.#ownersOf(name);
      if (owners.length === 0 && !this.#own) strays.push(this.storage.place(file.path));
      const chosen = owners.filter((table) => this.#selects('public', table));
      if (isDocumentFile(name) && chosen[0]) documents.push(this.#documentFile({ ...file, name }, chosen[0], isNamed));
      for (const owner of isDocumentFile(name) ? [] : chosen) {
        // The warehouse ignores case.
        const id = owner.toLowerCase();
        (tables.get(id) ?? tables.set(id, [owner, []]).get(id))?.[1].push({ ...file, name });
      }
    }
    return { tables: new Map(tables.values()), documents, strays };
  }

  /** A folder of responses, each named by its time or id, must not become a table for each file. */
  #documentFile(file: TableFile, owner: string, isNamed: boolean): DocumentFile {
    const isGrouped = this.#own || file.name.includes('/') || this.#patterns.some(({ table }) => table === owner);
    const { records = this.#settings.records } = optionsFor(this.#settings, 'public', owner);
    return { ...file, endpoint: isNamed || isGrouped ? owner : undefined, records };
  }

  #ownersOf(name: string): string[] {
    if (this.#own && !this.#own.takes(name)) return [];
    const claims = this.#patterns.filter(({ takes }) => takes(name)).map(({ table }) => table);
    if (claims.length > 0) return claims;
    const { stem } = parseName(name);
    const [first = '', below] = name.split('/');
    // Spark writes a table as a folder named like a file.
    const named = isKnown(first) ? parseName(first).stem : first;
    const folder = first.includes('=') ? this.#ownName : named;
    const table = this.#own?.table ?? (isKnown(name) && (below === undefined ? stem : folder));
    return table && !this.#patterns.some((pattern) => pattern.table === table) ? [table] : [];
  }

  /** Refuses no files at all, and two that would make one table by accident, such as rates.csv and rates.parquet. */
  requireTable(table: string, files: readonly TableFile[]): void {
    const { place } = this;
    if (files.length === 0) {
      const hint = `Put it back, or drop the table by listing ${table} under \`exclude\`.`;
      throw new FreshetError('The table has no file any more', { place, hint });
    }
    const [first, second] = new Set(files.map(({ name }) => name.replace(/^[^/]*=.*\/.*/s, '/').replace(/\/.*/s, '/')));
    if (!second || this.#own || this.#patterns.some((pattern) => pattern.table === table)) return;
    const hint = 'Rename one, or make one table of them with its `files` option.';
    throw new FreshetError(`Both ${first} and ${second} would be this table`, { place, hint });
  }
}
