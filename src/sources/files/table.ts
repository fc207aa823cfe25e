import type { FilesSettings, FileTableOptions } from '../../project/sources/files.ts';
import { FileChanged } from '../../storage/storage.ts';
import { digestOf } from '../../support/digest.ts';
import { FreshetError, type Problem, toProblem } from '../../support/errors.ts';
import { hiddenColumns, optionsFor, warehouseSchema } from '../selection.ts';
import type { SourceContext, SourceTable } from '../source.ts';
import { Copies, type Copy } from './copies.ts';
import type { Folder, TableFile } from './folder.ts';
import type { OpenFile } from './format.ts';
import { Rows } from './rows.ts';
import { namedColumns, pinnedTypes, type ShapedColumn, shapeOf } from './shape.ts';
import { Stillness } from './stillness.ts';
import type { Workbench } from './workbench.ts';

/** What a table's files give now. A `mark` stands for their versions under the table's options, and starts with their size. */
export type Reading =
  | { readonly kind: 'unchanged' | 'unfinished' }
  | { readonly kind: 'fault'; readonly problem: Problem }
  | { readonly kind: 'rows'; readonly mark: string; readonly select: string; readonly place: string };

/** Stored with the table, so that a restart reads no file that is unchanged, and guesses no type anew. */
export interface Memo {
  /** A digest of the source's `path`. */
  readonly origin: string;
  /** A digest of all the `files` options, when it last had files. */
  readonly patterns: string;
  /** A digest of the options that bear on columns. */
  readonly options: string;
  readonly columns: readonly ShapedColumn[];
}

export interface TableContext extends SourceContext {
  readonly settings: FilesSettings;
  readonly folder: Folder;
  readonly workbench: Workbench;
}

/** One table of a files source. */
export class FileTable {
  readonly name: string;
  readonly #context: TableContext;
  readonly #options: FileTableOptions;
  readonly #optionsDigest: string;
  readonly #patternsDigest: string;
  readonly #stillness = new Stillness();
  readonly #copies: Copies;
  /** The columns under which each file was found sound. */
  readonly #checked = new WeakMap<OpenFile, string>();
  #last: { readonly mark: string; readonly reading: Reading } | undefined;
  #memo: Memo | undefined;
  #problem: Problem | undefined;
  /** Whether its columns are known, under the present options. Until then it is described with its problem. */
  isShaped: boolean;

  constructor(name: string, memo: Memo | undefined, context: TableContext) {
    const { settings, folder, workbench } = context;
    const own = optionsFor(settings, 'public', name);
    const csv = { ...settings.csv, ...own.csv };
    this.name = name;
    this.#context = context;
    this.#options = own;
    this.#optionsDigest = digestOf([csv, own.types, own.key, own.exclude_columns, namedColumns(own)]);
    this.#patternsDigest = digestOf(
      Object.entries(settings.options).flatMap(([table, { files }]) => (files ? [table, files] : [])),
    );
    this.#copies = new Copies({ storage: folder.storage, workbench, csv });
    this.#memo = memo;
    this.isShaped = memo?.options === this.#optionsDigest;
  }

  /** Whether it has rows to keep when its files go. It has none if a new pattern has given them to another table. */
  get isEstablished(): boolean {
    return this.#memo?.patterns === this.#patternsDigest;
  }

  describe(): SourceTable {
    const memo = this.#memo && JSON.stringify(this.#memo);
    const table = { schema: warehouseSchema(this.#context.name, 'public'), name: this.name, memo };
    if (!this.#memo || !this.isShaped) return { ...table, columns: [], key: [], problem: this.#problem };
    const columns = this.#memo.columns.map(({ name, type }) => ({ name, type }));
    const key = this.#options.key ?? [];
    return { ...table, columns, key, version: digestOf([columns, key]) };
  }

  /** Reads the files, unless they may be half-written. `loaded` is the mark of the rows that the table has. */
  async look(files: readonly TableFile[], loaded: string | undefined, signal?: AbortSignal): Promise<Reading> {
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    const listed = `${bytes}:${digestOf([this.#optionsDigest, files.map(({ name, version }) => [name, version])])}`;
    const state = this.#context.folder.storage.isRemote ? 'still' : this.#stillness.see(files);
    if (this.#memo && files.length > 0) this.#memo = { ...this.#memo, patterns: this.#patternsDigest };
    if (listed === loaded) {
      // The copy of a table's only file is never of use again, and hidden values must not linger.
      if (files.length === 1 || hiddenColumns(this.#options).length > 0) await this.dropCopies();
      return { kind: 'unchanged' };
    }
    // What is shorter than before is being written anew, and its start is not the table.
    const isGrowing = state === 'restless' && bytes >= Number.parseInt(loaded ?? '0', 10);
    if (state !== 'still' && !isGrowing) return { kind: 'unfinished' };
    const mark = isGrowing ? `${listed}+` : listed;
    if (this.#last?.mark === mark) return this.#last.reading;
    this.#last = undefined;
    try {
      this.#context.folder.requireTable(this.name, files);
      const copies = await this.#copies.of(files, (file) => isGrowing && this.#stillness.isFresh(file), signal);
      const mayBeCut = (file: TableFile, index: number): boolean =>
        (copies[index] as Partial<OpenFile>).mayBeCut === true && this.#stillness.isFresh(file);
      if (loaded !== undefined && files.some(mayBeCut)) return { kind: 'unfinished' };
      this.#last = { mark, reading: await this.#read(copies, mark).catch((error) => this.#fault(error)) };
      return this.#last.reading;
    } catch (error) {
      // This is not remembered, since a storage that refused may relent with no change to the files.
      return error instanceof FileChanged ? { kind: 'unfinished' } : this.#fault(error);
    } finally {
      await this.#context.workbench.rest();
    }
  }

  #fault(error: unknown): Reading {
    if (!(error instanceof FreshetError)) throw error;
    this.#problem = toProblem(error);
    return { kind: 'fault', problem: this.#problem };
  }

  async #read(copies: readonly Copy[], mark: string): Promise<Reading> {
    const { settings, folder, reporter, workbench } = this.#context;
    const { query } = workbench;
    const options = this.#options;
    const files = copies.map((copy) => {
      if (copy instanceof FreshetError) throw copy;
      return copy;
    });
    const earlier = this.#memo?.options === this.#optionsDigest ? this.#memo.columns : [];
    const columns = shapeOf(files, { options, earlier, pinned: await pinnedTypes(options, query) });
    const rows = new Rows({ columns, key: options.key ?? [], hidden: hiddenColumns(options) }, query);
    const shape = digestOf(columns);
    for (const file of files) {
      if (this.#checked.get(file) !== shape) await rows.check(file);
      this.#checked.set(file, shape);
    }
    await rows.checkKeys(files);

    const warnings = earlier.length === 0 ? [...(files[0]?.warnings ?? [])] : [];
    for (const { name, type, origin } of columns) {
      const isNewGuess = origin === 'guessed' && !earlier.some((one) => one.name === name && one.origin === origin);
      if (isNewGuess && type === 'VARCHAR') warnings.push(...(await rows.doubts(files, name)));
    }
    for (const warning of warnings) reporter.warn(warning);
    this.#memo = {
      origin: digestOf(settings.path),
      patterns: this.#patternsDigest,
      options: this.#optionsDigest,
      columns,
    };
    this.isShaped = true;
    const place = files.length === 1 && files[0] ? files[0].place : folder.place;
    return { kind: 'rows', mark, select: rows.select(files), place };
  }

  async dropCopies(): Promise<void> {
    this.#last = undefined;
    await this.#copies.keepOnly();
  }
}
