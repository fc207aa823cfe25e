/** A source that has committed nothing for this long is not pouring any more. */
export const lullMs = 50;
const longestWaitMs = 2000;

/**
 * Holds ticks back while a source pours out what it had before it was followed. No reader can be up to date until that
 * is applied, and each tick has a cost of its own, up to a rebuild of the models. So it goes in few, large batches.
 */
export class Gathering {
  #firstAt: number | undefined;
  #lastAt = 0;
  /** Until it shows that it has more, a source may be waiting for its commit to be durable. */
  #goesOn = false;

  noteCommit(): void {
    this.#lastAt = performance.now();
    this.noteMore();
    this.#firstAt ??= this.#lastAt;
  }

  noteMore(): void {
    this.#goesOn = this.#firstAt !== undefined;
  }

  noteTaken(): void {
    [this.#firstAt, this.#goesOn] = [undefined, false];
  }

  get isPouring(): boolean {
    const now = performance.now();
    return this.#goesOn && now - (this.#firstAt ?? now) < longestWaitMs && now - this.#lastAt < lullMs;
  }
}
