import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { isOutOfMemory } from '../../store/out-of-memory.ts';
import { FreshetError } from '../../support/errors.ts';

export interface Persistence {
  /** Give up after a few tries, and at once if the user must act. */
  readonly isImpatient: boolean;
  readonly signal: AbortSignal;
  readonly onFailure: (error: Error) => void;
}

/** What did not fit in memory is read from the source again each time, and ticks wait while it fails. */
const [firstShortageRestMs, mostShortageRestMs] = [1000, 600_000];

/** p-retry takes a TypeError for a fault in the program, and gives up. */
export function keepTrying(
  attempt: () => Promise<void>,
  { isImpatient, signal, onFailure }: Persistence,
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
      onFailure(error);
      if (!isOutOfMemory(error)) return;
      restMs =
        Date.now() - restedAt > mostShortageRestMs ? firstShortageRestMs : Math.min(4 * restMs, mostShortageRestMs);
      await sleep(restMs, undefined, { signal });
      restedAt = Date.now();
    },
  });
}
