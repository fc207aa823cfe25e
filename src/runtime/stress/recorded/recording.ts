import { grouped } from '../../../support/words.ts';
import type { Load } from '../load.ts';
import type { Rig } from '../rig.ts';
import { playThrough } from '../step.ts';
import type { Tape } from '../tape.ts';

/** Real changes, which each step takes up where the last left off. */
export class Recording implements Load {
  readonly notes: Set<string>;
  #tape: Tape;
  readonly #undoing: Tape | undefined;

  /** `undoing` deletes the rows that `tape` inserts. To insert a row that is there already would give the models no work. */
  constructor(tape: Tape, notes: Iterable<string>, undoing?: Tape) {
    this.#tape = tape;
    this.notes = new Set(notes);
    this.#undoing = undoing;
  }

  get left(): number {
    return this.#tape.left;
  }

  needsNewCopy(_: Rig, changes: number): boolean {
    return this.left < changes;
  }

  async begin(rig: Rig): Promise<void> {
    this.#tape = this.#tape.rewound();
    if (!this.#undoing) return;
    const before = rig.rows;
    await playThrough(rig, this.#undoing.rewound(), this.#undoing.changes);
    if (rig.rows < before)
      this.notes.add(
        `The copy already had ${grouped(before - rig.rows)} of the rows that the recording inserts, so they were taken out first. ` +
          'An update that finds its values in place still costs too little: start from a backup that is older than the recording.',
      );
  }

  readonly next: Load['next'] = async () => this.#tape;
  readonly describe: Load['describe'] = () => ({});
}
