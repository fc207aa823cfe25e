import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { isOutOfMemory } from '../../store/out-of-memory.ts';
import { FreshetError } from '../../support/errors.ts';

export interface Persistence {
  /** Give up after a few tries, and at once if the user must act. */
  readonly isImpatient: boolean;
  readonly signal: AbortSignal;
  readonly onFailure: (error: Error) => void;
  /** When the attempt began to copy tables, by `Date.now`, if it is at that. */
  readonly copyingSince: () => number | undefined;
}

/** After what did not fit in memory, or a long copy that failed. Each try reads it all from the source again. */
const [firstRestMs, mostRestMs] = [1000, 600_000];
const longCopyMs = 5000;
const restPerCopy = 4;

/** p-retry takes a TypeError for a fault in the program, and gives up. */
export function keepTrying(
  attempt: () => Promise<void>,
  { isImpatient, signal, onFailure, copyingSince }: Persistence,
): Promise<void> {
  let [restMs, restedAt] = [0, 0];
  return pRetry(attempt, {
    // The wait doubles with each retry, and then stays at the last: 800 ms.
    minTimeout: 100,
    retries: 4,
    forever: !isImpatient,
    signal,
    async onFailedAttempt(error): Promise<void> {
      if (signal.aborted || (isImpatient && error instanceof FreshetError)) throw error;
      const copyMs = Date.now() - (copyingSince() ?? Date.now());
      onFailure(error);
      const isLastTry = isImpatient && error.retriesLeft === 0;
      if (isLastTry || (!isOutOfMemory(error) && copyMs < longCopyMs)) return;
      const longestMs = isOutOfMemory(error) ? mostRestMs : Math.min(restPerCopy * copyMs, mostRestMs);
      const isRepeat = Date.now() - copyMs - restedAt <= mostRestMs;
      restMs = isRepeat ? Math.min(4 * restMs, longestMs) : firstRestMs;
      await sleep(restMs, undefined, { signal });
      restedAt = Date.now();
    },
  });
}
