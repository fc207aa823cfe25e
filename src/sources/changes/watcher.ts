import { type FSWatcher, watch } from 'node:fs';
import type { EventFiles } from './event-files.ts';

/** Notices are lost on network drives and through links, so the files are also looked at this often. */
const POLL_MS = 500;

/** Tells when event files may have changed. */
export class Watcher {
  readonly #notices: FSWatcher | undefined;
  readonly #poll: NodeJS.Timeout;
  readonly #signal: AbortSignal;
  /** Names of the files that changed. Undefined stands for any. */
  #changed = new Set<string | undefined>();
  #wake: (() => void) | undefined;

  constructor(files: EventFiles, signal: AbortSignal) {
    this.#signal = signal;
    signal.addEventListener('abort', this.#anyChanged);
    this.#poll = setInterval(this.#anyChanged, POLL_MS);
    try {
      this.#notices = watch(files.folder, (_, name) => {
        if (name === null || files.holds(name)) this.#note(name ?? undefined);
      }).on('error', this.#anyChanged);
    } catch {
      // The system has no watches left; polling still works.
    }
  }

  /** Waits for a change since the last call, or for `timeoutMs`. Says whether no file but `current` may have changed. */
  async wait(current: string, timeoutMs: number | undefined): Promise<boolean> {
    if (this.#changed.size === 0) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(this.#anyChanged, timeoutMs);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      clearTimeout(timer);
    }
    const changed = this.#changed;
    this.#changed = new Set();
    return changed.size === 1 && changed.has(current);
  }

  close(): void {
    this.#signal.removeEventListener('abort', this.#anyChanged);
    clearInterval(this.#poll);
    this.#notices?.close();
  }

  readonly #anyChanged = (): void => this.#note(undefined);

  #note(name: string | undefined): void {
    this.#changed.add(name);
    this.#wake?.();
  }
}
