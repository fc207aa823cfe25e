import type { Batch } from '../../mirror/batch.ts';
import type { Mirror } from '../../mirror/mirror.ts';
import type { Change } from '../../store/deltas.ts';
import { describeProblem, type Problem, toProblem } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { rowsIn, type StoreState } from '../state.ts';
import type { TickOutcome } from '../tick/ticker.ts';
import type { Resync } from '../warehouse.ts';
import { copyTables } from './copy.ts';
import type { Follower } from './follower.ts';
import { keepTrying } from './keep-trying.ts';
import type { Stream } from './stream.ts';

export interface CopierOptions {
  readonly follower: Follower;
  readonly state: StoreState;
  readonly reporter: Reporter;
  readonly isImpatient: boolean;
  readonly explainPause: (label: string, problem: Problem) => void;
  /** Takes the error that it gave up on. */
  readonly onEnd: (failure?: unknown) => void;
}

/** Gets single tables of one source copied: those that await it, and those that a user asks for. */
export class Copier {
  readonly #options: CopierOptions;
  /** What the last copy of each table changed, if it came whole. */
  readonly #changes = new Map<string, Change | undefined>();
  #copying: Promise<void> | undefined;
  #onTried: (() => void)[] = [];

  constructor(options: CopierOptions) {
    this.#options = options;
  }

  get isBusy(): boolean {
    return this.#copying !== undefined;
  }

  #awaiting({ inbox }: Stream): Mirror[] {
    return inbox.mirrors.filter(
      ({ copied }) => this.#options.state.catalog.entries.get(copied.label)?.halt?.cause === 'copy',
    );
  }

  afterTick({ news }: Batch, { changeOf }: TickOutcome): void {
    const { source, anew } = this.#options.follower;
    for (const [{ copied }, { isCopy, file }] of news) {
      if (!isCopy) continue;
      anew.delete(copied.label);
      this.#changes.set(copied.label, source.view || (file && !source.replays) ? changeOf(copied) : undefined);
    }
  }

  /** Called between ticks. */
  notice(): void {
    const { follower, reporter, isImpatient, explainPause, onEnd } = this.#options;
    const { current, source, signal } = follower;
    if (this.#copying || !current || !source.view || this.#awaiting(current).length === 0) return;
    let labels: string[] = [];
    let lastMessage: string | undefined;
    let startedAt: number | undefined;
    const copy = async (stream: Stream): Promise<void> => {
      const mirrors = this.#awaiting(stream);
      labels = mirrors.map(({ copied }) => copied.label);
      startedAt = Date.now();
      if (mirrors.length > 0) await copyTables(stream, mirrors);
    };
    const onFailure = (error: Error): void => {
      const problem = { ...toProblem(error), message: `It cannot be copied: ${error.message}` };
      if (error.message !== lastMessage) {
        reporter.warn(`${labels.join(', ')}: ${describeProblem(problem)}`, { event: 'copy_failing' });
        for (const label of labels) explainPause(label, problem);
      }
      [lastMessage, startedAt] = [error.message, undefined];
      this.#tried();
    };
    const end = (failure?: unknown): void => {
      this.#copying = undefined;
      this.#tried();
      onEnd(signal.aborted ? undefined : failure);
    };
    const persistence = { isImpatient, signal, onFailure, copyingSince: () => startedAt };
    this.#copying = keepTrying(() => follower.withStream(copy), persistence).then(end, end);
  }

  #tried(): void {
    for (const resolve of this.#onTried.splice(0)) resolve();
  }

  /** Resolves once the source has caught up, and the tables that awaited a copy have had a try at it. */
  async settled(): Promise<void> {
    await this.#options.follower.withStream(async () => this.notice());
    if (this.#copying) await new Promise<void>((resolve) => this.#onTried.push(resolve));
  }

  /** `choose` picks among the source's tables, once they are known. `recover` finds out why any stays paused. */
  async resync(
    choose: (mirrors: readonly Mirror[]) => readonly Mirror[],
    recover: () => Promise<void>,
  ): Promise<Resync[]> {
    const { follower, state } = this.#options;
    await this.settled();
    const labels = await follower.withStream(async (stream) => {
      const mirrors = choose(stream.inbox.mirrors);
      const followed = mirrors.filter(({ source }) => !source.problem);
      if (followed.length > 0)
        await (follower.source.view ? copyTables(stream, followed) : this.#restart(stream, followed));
      return mirrors.map(({ copied }) => copied.label);
    });
    await this.settled();
    await recover();
    return labels.map((table) => {
      const { relation, halt } = state.catalog.entries.get(table) ?? {};
      const { added = null, removed = null } = (!halt && this.#changes.get(table)) || {};
      return {
        table,
        rows: rowsIn(state, relation),
        added,
        removed,
        problem: halt?.problem,
      };
    });
  }

  async #restart(stream: Stream, mirrors: readonly Mirror[]): Promise<void> {
    const { follower } = this.#options;
    if (follower.source.replays) follower.needsSnapshot = true;
    for (const { copied } of mirrors) follower.anew.add(copied.label);
    stream.end();
  }
}
