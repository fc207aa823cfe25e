import type { ChangeWriter, Position } from '../source.ts';
import type { Block } from './lines.ts';
import { type Cursor, parsePosition } from './position.ts';

/** Tells the writer when reading passes each point up to which it has seen the events before. */
export class ReplayEnds {
  readonly #replay: ChangeWriter['replay'];
  readonly #ahead: Map<Position, Cursor>;

  constructor({ replay }: ChangeWriter) {
    this.#replay = replay;
    this.#ahead = new Map(replay?.ends.map((end) => [end, parsePosition(end)]));
  }

  /** Everything before `cursor` has been written. With none, everything in the files has. */
  reached(cursor?: Cursor): void {
    for (const [end, { file, offset }] of this.#ahead) {
      if (cursor && (cursor.file < file || (cursor.file === file && cursor.offset < offset))) continue;
      this.#ahead.delete(end);
      this.#replay?.passed(end);
    }
  }

  /** The block at `cursor`, cut short so that no end lies inside it. */
  cut(block: Block, cursor: Cursor): Block {
    let { bytes } = block;
    for (const { file, offset } of this.#ahead.values()) {
      const length = file === cursor.file ? bytes.indexOf('\n', offset - cursor.offset - 1) + 1 : 0;
      if (length > 0) bytes = bytes.subarray(0, length);
    }
    return { ...block, bytes };
  }
}
