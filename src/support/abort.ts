import { setTimeout as sleep } from 'node:timers/promises';

/** Stops waiting for work that cannot be cancelled. The work goes on, and its outcome is dropped. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}

/** A sleep that an abort only ends early. */
export function rest(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/**
 * Gives `work` a signal that aborts after `ms`, with `stop`, or once the work has ended. `AbortSignal.any` would not do:
 * on Node 20 it can lose a timeout to the garbage collector.
 */
export async function withDeadline<T>(
  ms: number,
  stop: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const abort = new AbortController();
  const onStop = (): void => abort.abort(stop?.reason);
  const timer = setTimeout(() => abort.abort(new DOMException(`No answer in ${ms / 1000} s`, 'TimeoutError')), ms);
  if (stop?.aborted) onStop();
  stop?.addEventListener('abort', onStop);
  try {
    return await work(abort.signal);
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener('abort', onStop);
    abort.abort();
  }
}
