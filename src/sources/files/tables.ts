import { setTimeout as sleep } from 'node:timers/promises';
import { holdsDocuments } from '../../documents/raw.ts';
import type { FilesSettings } from '../../project/sources/files.ts';
import { digestOf } from '../../support/digest.ts';
import { FreshetError } from '../../support/errors.ts';
import { isSelected } from '../selection.ts';
import type { KnownTable, SourceContext, SourceTable } from '../source.ts';
import { documentTables } from './documents.ts';
import { type DocumentFile, Folder, type TableFile } from './folder.ts';
import { EXTENSIONS } from './open-file.ts';
import { FileTable, type Memo, type Reading, type TableContext } from './table.ts';
import { Workbench } from './workbench.ts';

/** How soon to look again at files that may be half-written. */
export const SOON_MS = 100;

/** The tables of a files source: those that its files make, and those that had files before. */
export class FileTables {
  /** As of the last listing. */
  documents: readonly DocumentFile[] = [];
  readonly #context: TableContext;
  readonly #tables = new Map<string, FileTable>();

  static async open(settings: FilesSettings, context: SourceContext): Promise<FileTables> {
    const folder = await Folder.open(settings, context.projectDir);
    return new FileTables({ ...context, settings, folder, workbench: new Workbench(context) });
  }

  private constructor(context: TableContext) {
    this.#context = context;
  }

  get folder(): Folder {
    return this.#context.folder;
  }

  /** Each table, with its files as they are now. */
  async list(signal?: AbortSignal): Promise<Map<FileTable, readonly TableFile[]>> {
    const { tables: listed, documents } = await this.folder.list(signal);
    this.documents = documents;
    for (const name of listed.keys()) {
      const id = name.toLowerCase();
      if (!this.#tables.has(id)) this.#tables.set(id, new FileTable(name, undefined, this.#context));
    }
    const filesOf = new Map(Array.from(listed, ([name, files]) => [name.toLowerCase(), files]));
    for (const [id, table] of this.#tables) if (!table.isEstablished && !filesOf.has(id)) this.#tables.delete(id);
    return new Map(Array.from(this.#tables, ([id, table]) => [table, filesOf.get(id) ?? []]));
  }

  /** Reads the chosen tables, waiting for any whose files are being written. */
  async read(isChosen: (table: FileTable) => boolean, signal?: AbortSignal): Promise<Map<FileTable, Reading>> {
    const readings = new Map<FileTable, Reading>();
    for (let isDone = false; !isDone; ) {
      isDone = true;
      for (const [table, files] of await this.list(signal)) {
        if (readings.has(table) || !isChosen(table)) continue;
        const reading = await table.look(files, undefined, signal);
        if (reading.kind === 'unfinished') isDone = false;
        else readings.set(table, reading);
      }
      if (!isDone) await sleep(SOON_MS, undefined, { signal });
    }
    return readings;
  }

  async describe(known: readonly KnownTable[]): Promise<SourceTable[]> {
    const { settings } = this.#context;
    for (const { name, memo: text } of known) {
      const memo: Memo | undefined = text === undefined ? undefined : JSON.parse(text);
      const id = name.toLowerCase();
      if (memo?.origin !== digestOf(settings.path) || !isSelected(settings, 'public', name) || this.#tables.has(id))
        continue;
      this.#tables.set(id, new FileTable(name, memo, this.#context));
    }
    await this.read(({ isShaped }) => !isShaped);
    const described = Array.from(this.#tables.values(), (table) => table.describe());
    if (this.documents.length > 0 || known.some(holdsDocuments)) described.push(...documentTables(this.#context.name));
    if (described.length > 0) return described;
    throw new FreshetError('There is no file here for any table', {
      place: this.folder.place,
      hint: `Check \`path\`, \`tables\` and \`exclude\`. Names end in ${EXTENSIONS}, with or without .gz. Local paths start at the project's folder.`,
    });
  }

  /** Frees the copies and the connections. What is known of the tables stays. */
  async rest(): Promise<void> {
    for (const table of this.#tables.values()) await table.dropCopies();
    this.#context.workbench.clear();
    this.folder.storage.close();
  }
}
