import { inboxBytes } from '../support/memory.ts';

/** A source that has committed nothing for this long is not pouring any more. */
export const lullMs = 50;
const longestWaitMs = 2000;
/** Fewer than three, past which events are applied by slower statements that can spill. */
const inboxes = 2.5;

/**
 * What a source had before it was followed. No reader can be up to date until that is applied, and each tick has a
 * cost of its own, up to a rebuild of the models. So ticks take it in few, large batches.
 */
export class Backlog {
  #firstAt: number | undefined;
  #lastAt = 0;

  get mostBytes(): number {
    return inboxes * inboxBytes();
  }

  noteCommit(): void {
    this.#lastAt = performance.now();
    this.#firstAt ??= this.#lastAt;
  }

  noteTaken(): void {
    this.#firstAt = undefined;
  }

  /** Whether more is coming fast enough to wait for. */
  get isPouring(): boolean {
    const now = performance.now();
    return this.#firstAt !== undefined && now - this.#firstAt < longestWaitMs && now - this.#lastAt < lullMs;
  }
}
