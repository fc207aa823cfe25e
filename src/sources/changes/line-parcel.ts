import { isAscii, isUtf8 } from 'node:buffer';
import { notUtf8 } from '../../project/text-file.ts';
import { type Destination, destination, type Parcel } from '../events/decoder.ts';
import { type Message, parseJson } from '../events/message.ts';
import type { TablesInView } from '../events/tables.ts';

/** Hands one line after another to a decoder. */
export class LineParcel implements Parcel {
  readonly destination: Destination | undefined;
  line = '';
  #isText = true;

  /** `table` takes the events that name none. For plain rows it can go unsaid, if only one table is declared. */
  constructor({ settings, declared }: TablesInView, table: string | undefined) {
    const [only] = settings.format === 'json' && declared.length === 1 ? declared : [];
    this.destination = table ? destination(table, false) : only && { ...only, overrides: false };
  }

  /** Returns the text of a block, whose lines are then taken. A line that is not UTF-8 comes in a block of its own. */
  open(bytes: Buffer): string {
    const isPlain = isAscii(bytes);
    this.#isText = isPlain || isUtf8(bytes);
    return bytes.toString(isPlain ? 'latin1' : 'utf8');
  }

  /** Takes the line at `start`, and returns where the next starts. */
  take(text: string, start: number): number {
    const end = text.indexOf('\n', start) + 1 || text.length;
    // Trimming also takes off a byte order mark.
    this.line = text.slice(start, text[end - 1] === '\n' ? end - 1 : end).trim();
    return end;
  }

  value(): Message {
    if (!this.#isText) throw notUtf8();
    // A blank line is a tombstone.
    return parseJson(this.line || 'null');
  }
}
