import type { TickReport } from '../../index.ts';

const RATE_WINDOW_MS = 2000;
const KEPT_TICKS = 500;

/** What the warehouse's ticks say of its speed. */
export class Meter {
  changes = 0;
  ticks = 0;
  readonly #startedAt = performance.now();
  readonly #recent: { readonly at: number; readonly changes: number; readonly lagMs: number }[] = [];

  add({ changes, lagMs }: TickReport): void {
    this.changes += changes;
    this.ticks++;
    if (this.#recent.push({ at: performance.now(), changes, lagMs }) > KEPT_TICKS) this.#recent.shift();
  }

  get elapsedMs(): number {
    return performance.now() - this.#startedAt;
  }

  /** Measured from tick to tick, so that it does not swing with where the window happens to cut one. */
  get changesPerSecond(): number {
    const from = performance.now() - RATE_WINDOW_MS;
    const counted = this.#recent.filter(({ at }) => at >= from);
    const begin = this.#recent.at(-counted.length - 1)?.at ?? this.#startedAt;
    const end = counted.at(-1)?.at;
    return end === undefined ? 0 : (counted.reduce((sum, { changes }) => sum + changes, 0) * 1000) / (end - begin);
  }

  /** Of the latest ticks, oldest first. */
  lags(count: number): number[] {
    return this.#recent.slice(-count).map(({ lagMs }) => lagMs);
  }
}
