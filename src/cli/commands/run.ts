import type { Status, TickReport } from '../../index.ts';
import { describeProblem, FreshetError } from '../../support/errors.ts';
import { EXIT, type ExitStatus, type ProjectOptions } from '../command.ts';
import { announce } from '../output/addresses.ts';
import { clearProgress, log } from '../output/log.ts';
import { logsAreJson } from '../output/log-lines.ts';
import { counted, duration } from '../output/words.ts';
import { exitSoon, StopDeadline } from '../stop-deadline.ts';
import { withWarehouse } from '../with-warehouse.ts';

const SUMMARY_INTERVAL_MS = 10_000;

interface RunCommandOptions extends ProjectOptions {
  readonly once?: boolean;
  readonly watch?: boolean;
  readonly serve: boolean;
  readonly stopWait: number;
}

export async function run(options: RunCommandOptions, signal: AbortSignal): Promise<ExitStatus> {
  const { once, watch, serve, stopWait } = options;
  const deadline = new StopDeadline(signal, stopWait * 1000, once ? EXIT.failed : EXIT.done);
  const startedAt = performance.now();
  const tally = new Tally();
  const status = await withWarehouse(options, async (warehouse) => {
    deadline.lastResort = (): Promise<void> => warehouse.close();
    const onTicking = (isTicking: boolean): void => {
      deadline.noteTicking(isTicking);
      if (isTicking && logsAreJson()) log.info('Started', { event: 'started', pid: process.pid });
    };
    const listeners = { onListening: announce, onTick: tally.add, onTicking };
    await warehouse
      .run({ once, watch, serve, signal, stopWaitMs: stopWait * 1000, ...listeners })
      .finally(clearProgress);
    return once && !signal.aborted ? warehouse.status() : undefined;
  }).finally(exitSoon);
  const work = `${counted(tally.total, 'change')} in ${duration(performance.now() - startedAt)}`;
  if (!once) {
    log.info(`Stopped: ${work}`, { event: 'stopped', changes: tally.total });
    return EXIT.done;
  }
  // A script that goes on after `run --once` counts on current models.
  if (!status) throw new FreshetError('Stopped before catching up', { hint: 'Run again to go on from here.' });
  refusePaused(status);
  const failing = status.tests.filter(({ result }) => result === 'fail').length;
  if (failing > 0)
    log.warn(`Of the tests, ${failing} fail${failing === 1 ? 's' : ''}. \`freshet test\` shows the rows.`, {
      event: 'tests_failing',
      tests: failing,
    });
  log.info(status.detached ? 'The models are current with the rows of this copy.' : `Caught up: ${work}`, {
    event: 'caught_up',
    tick: status.tick,
    changes: tally.total,
  });
  return EXIT.done;
}

function refusePaused({ tables, models }: Status): void {
  const stuck = [...tables, ...models].filter(({ state }) => state === 'paused' || state === 'pending');
  if (stuck.length === 0) return;
  const reasons = stuck.map(({ name, state, problem }) =>
    problem ? `${name} is ${state}: ${describeProblem(problem)}` : `${name} is ${state}`,
  );
  throw new FreshetError(`Not everything caught up.\n${reasons.join('\n')}`);
}

/** Logs the ticks in sums, since there can be dozens a second. */
class Tally {
  total = 0;
  #changes = 0;
  #worstLagMs = 0;
  #since = performance.now();

  readonly add = ({ tick, changes, lagMs }: TickReport): void => {
    this.total += changes;
    this.#changes += changes;
    this.#worstLagMs = Math.max(this.#worstLagMs, lagMs);
    const elapsed = performance.now() - this.#since;
    if (elapsed < SUMMARY_INTERVAL_MS) return;
    const work = `${counted(this.#changes, 'change')} in ${duration(elapsed)}`;
    const time = logsAreJson() ? '' : `${new Date().toISOString()} `;
    const figures = {
      tick,
      changes: this.#changes,
      elapsedMs: Math.round(elapsed),
      lagMs: Math.round(this.#worstLagMs),
    };
    log.info(`${time}tick ${tick}: ${work}, lag up to ${duration(this.#worstLagMs)}`, { event: 'ticks', ...figures });
    this.#changes = 0;
    this.#worstLagMs = 0;
    this.#since = performance.now();
  };
}
