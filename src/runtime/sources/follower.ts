import { Inbox, type InboxOptions } from '../../mirror/inbox.ts';
import type { Mirror } from '../../mirror/mirror.ts';
import { SnapshotNeeded, type Source, TablesChanged } from '../../sources/source.ts';
import type { SourceView } from '../../sources/view.ts';
import { unlessAborted } from '../../support/abort.ts';
import { describeProblem, FreshetError, type Problem, present, toProblem } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { stopped, type Turns } from '../loop/turns.ts';
import type { StoreState } from '../state.ts';
import { holdsValuesToHide } from '../tick/mirrors.ts';
import type { SourceStatus, SourceVerification } from '../warehouse.ts';
import { describeMirrors, needsCopy, replayEndsOf } from './described.ts';
import { keepTrying } from './keep-trying.ts';
import { lookUp } from './look-up.ts';
import { Stream } from './stream.ts';

export interface FollowerOptions {
  readonly name: string;
  readonly source: Source;
  readonly state: StoreState;
  readonly reporter: Reporter;
  readonly turns: Turns;
  /** Give up after a few tries, and at once if the user must act. */
  readonly isImpatient: boolean;
  readonly wake: () => void;
  /** Called before a copy takes the place of changes that a history or kept rows would have shown. */
  readonly onGap?: () => void;
  readonly sweep: (stream: Stream, view: SourceView, mirrors: readonly Mirror[]) => Promise<SourceVerification[]>;
}

/** How often something is begun again at once, when a change of tables has cut it short and nothing was gained. */
const mostRestarts = 8;

/** Keeps one source writing into an inbox: copies it when it must, follows it, and starts again after an error. */
export class Follower {
  readonly name: string;
  source: Source;
  inbox: Inbox | undefined;
  stream: Stream | undefined;
  phase: SourceStatus['state'] = 'stopped';
  problem: Problem | undefined;
  lagMs: number | null = null;
  /** The tables that a source with no view is to give from their beginning, until it has. */
  readonly anew = new Set<string>();
  /** By table, how many rows sweeps have found to differ. */
  readonly swept = new Map<string, number>();
  needsSnapshot = false;
  readonly #options: FollowerOptions;
  readonly #abort = new AbortController();
  readonly #waiting: { resolve: (stream: Stream) => void; reject: (error: unknown) => void }[] = [];
  /** The notices that have been reported. */
  readonly #told = new Set<string>();
  /** The last stream, whose copies the next may take over. */
  #earlier: Stream | undefined;
  #attempt: Promise<void> | undefined;
  /** Aborts when what is being written has been refused. */
  #refused = new AbortController();
  #onDrained: ((refusal?: unknown) => void) | undefined;
  #copyStartedAt = 0;

  constructor(options: FollowerOptions) {
    this.name = options.name;
    this.source = options.source;
    this.#options = options;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** Resolves once `stop` is called. */
  async run(): Promise<void> {
    const { reporter, isImpatient } = this.#options;
    const onFailure = (error: Error): void => {
      const problem = toProblem(error);
      if (problem.message !== this.problem?.message)
        reporter.warn(describeProblem({ ...problem, place: problem.place ?? `source ${this.name}` }), {
          event: 'source_failing',
        });
      [this.phase, this.problem, this.lagMs] = ['retrying', problem, null];
      if (!isImpatient) for (const { reject } of this.#waiting.splice(0)) reject(error);
    };
    const attempt = (): Promise<void> => (this.#attempt = this.#followOn().finally(() => this.#earlier?.cutCopies()));
    const copyingSince = (): number | undefined => (this.phase === 'copying' ? this.#copyStartedAt : undefined);
    try {
      await keepTrying(attempt, { isImpatient, signal: this.signal, onFailure, copyingSince });
    } catch (error) {
      if (!this.signal.aborted) throw error;
    } finally {
      await this.#attempt?.catch(() => {});
      this.phase = 'stopped';
    }
  }

  /** Starts again at once when the source asks for it, unless that has just been tried and has led nowhere. */
  async #followOn(): Promise<void> {
    const { state, reporter } = this.#options;
    let [lastStart, repeats, hasJustCopied] = ['', 0, false];
    while (!this.signal.aborted) {
      const mirrors = await unlessAborted(
        describeMirrors(this.name, this.source, () => state.catalog),
        this.signal,
      );
      this.#tellNotices(mirrors);
      const start = JSON.stringify([state.catalog.positions[this.name], mirrors.map(({ source }) => source)]);
      try {
        await this.#store(mirrors);
        await this.#follow(mirrors);
      } catch (error) {
        if (this.signal.aborted || !(error instanceof SnapshotNeeded || error instanceof TablesChanged)) throw error;
        const hasCaughtUp = this.stream?.isCaughtUp === true;
        repeats = start === lastStart && !hasCaughtUp ? repeats + 1 : 0;
        if (repeats > mostRestarts) throw error;
        if (error instanceof SnapshotNeeded) {
          reporter.warn(`Source ${this.name} will be copied again: ${error.message}`, { event: 'source_copying' });
          this.needsSnapshot = true;
          if (hasJustCopied && !hasCaughtUp) throw error;
          hasJustCopied = true;
        }
      } finally {
        if (this.stream) this.stream.isSpent = true;
        this.stream = undefined;
      }
      lastStart = start;
    }
  }

  #tellNotices(mirrors: readonly Mirror[]): void {
    for (const notice of mirrors.flatMap(({ source }) => source.notices ?? [])) {
      if (!this.#told.has(notice.message)) this.#options.reporter.warn(describeProblem(notice));
      this.#told.add(notice.message);
    }
  }

  /** Stores the tables' description and, if the source cannot go on from the mirror, a snapshot of them. */
  async #store(mirrors: readonly Mirror[]): Promise<void> {
    const { state, reporter, onGap } = this.#options;
    const { catalog } = state;
    const position = catalog.positions[this.name];
    if (holdsValuesToHide(catalog.entries, mirrors))
      reporter.info(`Source ${this.name} has new masks. The old values' bytes are erased when Freshet next stops.`);
    const mustReplay = this.source.replays && needsCopy(mirrors, catalog);
    const keeping = mirrors.filter(
      ({ source: { keeping: it } }) => it?.hasHistory || it?.keepsDeleted || it?.isAppendOnly,
    );
    if (position !== undefined && !this.needsSnapshot && !mustReplay) {
      if (needsCopy(keeping, catalog)) onGap?.();
      return this.#fill(this.#inboxFor(mirrors, 'description'), async (inbox) => inbox.commit(position));
    }
    this.#earlier?.cutCopies();
    [this.phase, this.#copyStartedAt] = ['copying', Date.now()];
    const tables = mirrors.map(({ source }) => source);
    await this.#fill(this.#inboxFor(mirrors, 'snapshot'), async (inbox) => {
      const copied = await this.source.snapshot(tables, inbox, AbortSignal.any([this.signal, this.#refused.signal]));
      if (keeping.length > 0) onGap?.();
      inbox.commit(copied);
    });
    this.needsSnapshot = false;
    this.anew.clear();
  }

  async #follow(mirrors: readonly Mirror[]): Promise<void> {
    const { name, state, turns, wake } = this.#options;
    const { source } = this;
    this.signal.throwIfAborted();
    const from = present(state.catalog.positions[name], 'the position');
    if (this.phase !== 'retrying') this.phase = 'following';
    const stream = new Stream({ name, source, inbox: this.#inboxFor(mirrors, 'changes'), turns, wake });
    if (this.#earlier) stream.inherit(this.#earlier);
    [this.stream, this.#earlier] = [stream, stream];
    const tables = mirrors.map((mirror) => mirror.source);
    await this.#fill(stream.inbox, (inbox) =>
      source.follow(tables, from, inbox, stream.signal).finally(() => stream.end()),
    );
  }

  #inboxFor(mirrors: readonly Mirror[], kind: InboxOptions['kind']): Inbox {
    const { state, wake } = this.#options;
    const { source } = this;
    const { entries, positions } = state.catalog;
    const isFollowing = kind === 'changes';
    const isAnew = ({ copied: { label } }: Mirror): boolean =>
      this.anew.has(label) || entries.get(label)?.halt?.cause === 'copy';
    return new Inbox(mirrors, {
      kind,
      from: positions[this.name],
      replays: source.replays === true,
      canCopy: source.view !== undefined,
      replayEnds: replayEndsOf(mirrors, state.catalog),
      anew: isFollowing && !source.view ? mirrors.filter(isAnew) : [],
      paused: mirrors.filter(({ copied }) => isFollowing && entries.get(copied.label)?.pause),
      wake,
      lookUp: (mirror, columns, select) =>
        lookUp(state, present(this.stream, 'the stream'), mirror, { columns, select }),
      sweep: async (view, swept) => {
        const found = await this.#options.sweep(present(this.stream, 'the stream'), view, swept);
        for (const { table, missing, extra, changed } of found)
          this.swept.set(table, (this.swept.get(table) ?? 0) + missing + extra + changed);
      },
    });
  }

  /** However the writing ends, the whole transactions in the inbox are applied before anything else is tried. */
  async #fill(inbox: Inbox, write: (inbox: Inbox) => Promise<void>): Promise<void> {
    [this.inbox, this.#refused] = [inbox, new AbortController()];
    try {
      await write(inbox);
    } finally {
      const refusal = await new Promise<unknown>((resolve) => {
        this.#onDrained = resolve;
        if (this.signal.aborted) resolve(undefined);
        if (this.#refused.signal.aborted) resolve(this.#refused.signal.reason);
        this.#options.wake();
      });
      [this.inbox, this.#onDrained] = [undefined, undefined];
      if (refusal) await Promise.reject(refusal);
    }
  }

  /** Whether the source has stopped writing, and waits for its inbox to be emptied. */
  get isDraining(): boolean {
    return this.#onDrained !== undefined;
  }

  /** The stream, if it is flowing and has caught up. */
  get current(): Stream | undefined {
    return this.stream?.isCaughtUp && !this.stream.signal.aborted ? this.stream : undefined;
  }

  /** Called between ticks. */
  notice(refusal?: unknown): void {
    if (refusal && !this.#onDrained) this.#refuse(refusal);
    const { current, inbox } = this;
    if (current) {
      if (this.problem)
        this.#options.reporter.info(`Source ${this.name} is followed again.`, { event: 'source_resumed' });
      [this.phase, this.problem] = ['following', undefined];
      for (const { resolve } of this.#waiting.splice(0)) resolve(current);
    }
    if (refusal || !(inbox?.commits.hasTransactions || inbox?.commits.hasNewPosition)) this.#onDrained?.(refusal);
  }

  /** Drops what the source has written, and has it start again from the stored position. */
  #refuse(refusal: unknown): void {
    this.inbox?.abandon();
    this.inbox = undefined;
    this.#refused.abort(refusal);
    this.stream?.end();
    this.stream?.cutCopies();
  }

  /** Runs `work` once the source has caught up, and again if the tables have to be described anew meanwhile. */
  async withStream<T>(work: (stream: Stream) => Promise<T>): Promise<T> {
    for (let restarts = 0; ; restarts++) {
      if (this.signal.aborted) throw stopped();
      const stream =
        this.current ?? (await new Promise<Stream>((resolve, reject) => this.#waiting.push({ resolve, reject })));
      try {
        return await work(stream);
      } catch (error) {
        if (error instanceof TablesChanged) stream.end();
        if (!stream.signal.aborted) throw error;
        if (restarts >= mostRestarts)
          throw new FreshetError('Its tables kept changing, or its connection kept breaking.', {
            place: `source ${this.name}`,
            hint: 'Try again once that has settled.',
            cause: error,
          });
      }
    }
  }

  /** Goes on with the same source under other settings. Resolves once that has caught up. */
  async replace(source: Source): Promise<void> {
    await this.withStream(async (stream) => {
      this.source = source;
      stream.end();
    });
    await this.withStream(async () => {});
  }

  acknowledge(position: string): void {
    if (this.stream?.signal.aborted === false) this.source.acknowledge(position);
  }

  stop(): void {
    this.#abort.abort();
    this.stream?.end();
    this.#earlier?.cutCopies();
    this.inbox?.abandon();
    this.#onDrained?.();
    for (const { reject } of this.#waiting.splice(0)) reject(stopped());
  }
}
