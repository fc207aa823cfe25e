import { existsSync } from 'node:fs';
import { FreshetError } from '../../support/errors.ts';
import { grouped } from '../../support/words.ts';
import type { StressOptions } from './results.ts';

type Defaulted = 'goalMs' | 'seconds' | 'maxRate' | 'seed' | 'spread' | 'signal';

export type Rehearsal = StressOptions & Required<Pick<StressOptions, Defaulted>>;

/** A step's changes are all made before it begins. */
const mostChangesInStep = 100_000_000;
const mostRate = 5_000_000;

function demand(holds: boolean, message: string, hint: string): void {
  if (!holds) throw new FreshetError(message, { hint });
}

function checkLoad({ replay, since, from, mix, spread, events, source, table }: StressOptions): void {
  demand(!(since && (replay ?? from)), '`since` brings its own start and changes.', 'Leave out `replay` and `from`.');
  demand(
    !((replay ?? since) && (mix ?? spread)),
    '`mix` and `spread` shape changes that are made up, and these are recorded.',
    'Leave them out.',
  );
  demand(
    replay !== undefined || (events ?? source ?? table) === undefined,
    '`events`, `source` and `table` describe a recording, and none is named.',
    'Add `replay`.',
  );
  demand(replay === undefined || existsSync(replay), `There is no recording at ${replay}.`, 'Name a file or a folder.');
  for (const [name, weights] of Object.entries(mix ?? {}))
    demand(
      Object.values(weights).every((weight = 0) => Number.isFinite(weight) && weight >= 0),
      `The mix of ${name} has a weight that is not a number from 0 up.`,
      'Give weights such as 6, 3 and 1.',
    );
}

export function withDefaults(options: StressOptions): Rehearsal {
  const { goalMs = 1000, seconds = 10, seed = 1, spread = 'recent', signal = new AbortController().signal } = options;
  demand(goalMs > 0, 'The goal must be above 0.', 'Give a lag such as 500ms.');
  demand(seconds > 0 && seconds <= 3600, 'A step lasts more than 0 seconds, and 3,600 at most.', 'Try 10.');
  demand(Number.isSafeInteger(seed), 'The seed must be a whole number.', 'Try 1.');
  const most = Math.min(mostRate, Math.floor(mostChangesInStep / seconds));
  const { maxRate = most, rates } = options;
  demand(rates?.length !== 0, 'The list of rates is empty.', 'Leave it out, to search.');
  for (const rate of [maxRate, ...(rates ?? [])])
    demand(
      rate >= 1 && rate <= most,
      `A rate of ${rate} is not from 1 to ${most}.`,
      `A step holds ${grouped(mostChangesInStep)} changes at most, so shorter ones allow more.`,
    );
  checkLoad(options);
  return { ...options, goalMs, seconds, seed, spread, signal, maxRate };
}
