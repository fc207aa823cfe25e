import { isUtf8 } from 'node:buffer';
import { notUtf8, unreadable } from '../../project/text-file.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { type DebeziumDecoder, transactionOfFragment } from '../events/debezium.ts';
import type { ChangeWriter, Position } from '../source.ts';
import { type EventFile, type EventFiles, NO_FILES, START_OVER, withFile } from './event-files.ts';
import { type Block, lineNumberAt, readBlock } from './lines.ts';
import { type Cursor, formatPosition, parsePosition } from './position.ts';
import { ReplayEnds } from './replay.ts';
import { Transactions } from './transactions.ts';

export interface ReaderParts {
  readonly files: EventFiles;
  readonly decoder: DebeziumDecoder;
  readonly into: ChangeWriter;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

/** Moves a cursor through the event files, and refuses to go on if what lies behind it has changed. */
export class EventReader {
  /** Counts, for callers to see progress. */
  blocksRead = 0;
  commits = 0;
  /** The current file's half-written last line, if it has one. */
  #fragment = '';
  #cursor: Cursor;
  readonly #parts: ReaderParts;
  readonly #transactions: Transactions;
  readonly replayEnds: ReplayEnds;

  constructor(from: Position, parts: ReaderParts) {
    this.#cursor = parsePosition(from);
    this.#parts = parts;
    this.#transactions = new Transactions(parts.into);
    this.replayEnds = new ReplayEnds(parts.into);
  }

  get file(): string {
    return this.#cursor.file;
  }

  /** Whether a transaction is open that only silence, or another's id, will show to be complete. */
  get awaitsQuiet(): boolean {
    return this.#transactions.awaiting === 'other id' && this.#fragment === '';
  }

  /** Reads what the files hold now. */
  async readAll(): Promise<void> {
    const listed = this.#parts.files.list();
    this.#checkEarlier(listed.filter(({ name }) => name < this.file));
    let current = await this.readCurrent();
    for (const next of listed.filter(({ name }) => name > this.file)) {
      if (this.#parts.signal.aborted) return;
      if (this.#fragment !== '') {
        const hint = `Complete or remove it, so that ${next.name} can be read.`;
        throw await this.#located(new FreshetError('The last line is cut short', { hint }));
      }
      const earlier = current ? withFile(this.#cursor.earlier, { ...current, size: this.#cursor.offset }) : NO_FILES;
      this.#cursor = { file: next.name, offset: 0, checksum: 0, earlier };
      current = await this.readCurrent();
    }
  }

  /** Reads what the current file holds now. */
  async readCurrent(): Promise<EventFile | undefined> {
    if (this.file === '') return undefined;
    const { files, into, signal } = this.#parts;
    const file = files.holds(this.file) ? files.stat(this.file) : undefined;
    if (!file) throw this.#changed('is gone');
    if (file.size < this.#cursor.offset) throw this.#changed(`has been cut to ${file.size} bytes`);
    try {
      while (this.#readBlock()) {
        await into.room();
        if (signal.aborted || this.#cursor.offset >= file.size) break;
      }
    } catch (error) {
      throw await this.#located(error);
    }
    return file;
  }

  /** Commits the open transaction. */
  finishTransaction(): void {
    this.#transactions.finish();
    this.#flush(this.#cursor);
  }

  /** Says what is held back at the end of the files, if anything is. */
  describeWait(): string | undefined {
    const place = this.#parts.files.placeOf(this.file);
    if (this.#fragment !== '')
      return `${place}: the last line is half-written; it and its transaction wait for the rest`;
    return this.#transactions.awaiting === 'end'
      ? `${place}: the last transaction waits for its END record`
      : undefined;
  }

  #readBlock(): boolean {
    const block = readBlock(this.#parts.files.pathOf(this.file), this.#cursor.offset);
    if (block.checksumAt(0) !== this.#cursor.checksum) throw this.#changed('has been replaced or edited');
    this.#fragment = block.isWhole ? '' : block.bytes.toString();
    if (block.isWhole) {
      this.replayEnds.reached(this.#cursor);
      this.#decodeLines(this.replayEnds.cut(block, this.#cursor));
      this.blocksRead++;
    } else if (this.#transactions.awaiting === 'other id' && typeof this.#transactions.id === 'number') {
      const next = transactionOfFragment(this.#fragment);
      if (next !== undefined && next !== this.#transactions.id) this.finishTransaction();
    }
    return block.isWhole;
  }

  /** On an error, the transactions before it are committed and the cursor is left at the faulty line. */
  #decodeLines(block: Block): void {
    if (!isUtf8(block.bytes)) throw notUtf8();
    const text = block.bytes.toString();
    const cursorAt = (characters: number): Cursor => {
      const length = text.length === block.bytes.length ? characters : Buffer.byteLength(text.slice(0, characters));
      return { ...this.#cursor, offset: this.#cursor.offset + length, checksum: block.checksumAt(length) };
    };
    let start = 0;
    let boundary: number | undefined;
    try {
      while (start < text.length) {
        const end = text.indexOf('\n', start) + 1 || text.length;
        // Trimming also takes off a byte order mark. A blank line is a tombstone.
        const ends = this.#transactions.add(this.#parts.decoder.decode(text.slice(start, end).trim() || 'null'));
        if (ends) boundary = ends === 'before' ? start : end;
        start = end;
      }
    } finally {
      this.#flush(boundary === undefined ? undefined : cursorAt(boundary));
      this.#cursor = cursorAt(start);
    }
  }

  #flush(boundary: Cursor | undefined): void {
    this.#transactions.flush(boundary && formatPosition(boundary));
    if (boundary) this.commits++;
  }

  #checkEarlier(listed: readonly EventFile[]): void {
    const { files, reporter } = this.#parts;
    const known = this.#cursor.earlier;
    const earlier = listed.reduce(withFile, NO_FILES);
    if (earlier.checksum !== known.checksum || earlier.count !== known.count) {
      const newer = listed.filter(({ changedAt }) => changedAt > known.changedAt);
      if (newer.length > 0 || earlier.count >= known.count) {
        const suspect = newer.toSorted((one, other) => one.changedAt - other.changedAt).at(-1);
        throw new FreshetError(
          `A file that sorts before ${this.file}, where reading has got to, is new or has changed`,
          {
            place: suspect ? files.placeOf(suspect.name) : files.path,
            hint: `Move the new events to a file that sorts last. ${START_OVER}`,
          },
        );
      }
      const gone = known.count - earlier.count;
      reporter.warn(`${files.path}: ${gone} of the files already read are gone; a replay would lack their events`);
    }
    this.#cursor = { ...this.#cursor, earlier };
  }

  #changed(what: string): FreshetError {
    return new FreshetError(`The file ${what}, after ${this.#cursor.offset} bytes of it were read`, {
      place: this.#parts.files.placeOf(this.file),
      hint: `Put it back as it was: event files may only grow. ${START_OVER}`,
    });
  }

  /** Gives an error the file and line of the cursor, unless it has a place. */
  async #located(error: unknown): Promise<unknown> {
    const { files } = this.#parts;
    const place = files.placeOf(this.file);
    if (error instanceof Error && 'syscall' in error) return unreadable(place, error);
    if (!(error instanceof FreshetError) || error.place) return error;
    const line = await lineNumberAt(files.pathOf(this.file), this.#cursor.offset);
    return new FreshetError(error.message, { place: `${place}:${line}`, hint: error.hint });
  }
}
