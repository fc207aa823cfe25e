import type { AlertSettings } from '../../project/alerts.ts';
import type { Project } from '../../project/project.ts';
import { rest } from '../../support/abort.ts';
import { toProblem } from '../../support/errors.ts';
import { isDiskFull } from '../../support/full-disk.ts';
import { secretsIn, withoutSecrets } from '../../support/secrets.ts';
import type { Runner } from '../loop/runner.ts';
import type { Status } from '../warehouse.ts';
import type { AlertsParts } from './alerts.ts';
import { RetentionGauge, readDisk } from './capacity.ts';
import { JobGauge } from './jobs.ts';
import { LagGauge } from './lag.ts';
import { type AlertChange, Ledger, type Reading } from './ledger.ts';
import { readLedger, writeLedger } from './ledger-file.ts';
import { Notifier } from './notifier.ts';
import { checkTrouble, lastChecks, readPair, readPauses, readSink, readSource, readTest } from './parts.ts';
import { type Sender, sayingOf } from './payload.ts';
import type { Alert, AlertKind, AlertsStatus, Trouble } from './results.ts';

const longestRestMs = 2000;
const longestCause = 500;

function secretsOf(project: Project, alerts: AlertSettings): string[] {
  const { sources, sinks, connections, state, backup, standby, pseudonymKey } = project;
  const keys = [{ key: pseudonymKey }, { key: alerts.url }];
  return secretsIn([sources, sinks, connections, state, backup, standby, project.export, alerts, keys]);
}

/** Watches one run. A look waits for no thread and no statement, so it goes on when the ticks do not. */
export class Monitor {
  readonly #parts: AlertsParts;
  readonly #settings: AlertSettings;
  readonly #runner: Runner;
  readonly #ledger: Ledger;
  readonly #notifier: Notifier | undefined;
  readonly #lag: LagGauge;
  readonly #retention: RetentionGauge;
  readonly #jobs: JobGauge;
  readonly #secrets: readonly string[];
  #sender: Sender;
  /** Undefined while the file is behind. */
  #savedMarks: string | undefined;
  #complaint: string | undefined;

  constructor(parts: AlertsParts, settings: AlertSettings, runner: Runner) {
    const { store, readers, reporter } = parts;
    const { url, headers, after: gapMs } = settings;
    const ledger = new Ledger(store.id, { ...readLedger(store.dir), ...(!url && { unsent: {} }) });
    const onSent = (): void => this.#save();
    this.#parts = parts;
    this.#settings = settings;
    this.#runner = runner;
    this.#ledger = ledger;
    this.#notifier = url ? new Notifier({ webhook: { url, headers }, ledger, reporter, gapMs, onSent }) : undefined;
    this.#lag = new LagGauge(runner, settings.lag);
    this.#retention = new RetentionGauge(settings);
    this.#jobs = new JobGauge(parts.jobs);
    this.#secrets = secretsOf(readers.project, settings);
    this.#sender = { project: readers.project.name, chain: store.id };
  }

  status(): AlertsStatus {
    const { remembered, unsent } = this.#ledger;
    return { firing: Object.values(remembered.firing), unsent: unsent.length, problem: this.#notifier?.problem };
  }

  /** Resolves when the runner stops. */
  async follow(): Promise<void> {
    const { signal } = this.#runner;
    const { after } = this.#settings;
    while (!signal.aborted) {
      await rest(Math.min(after / 2, longestRestMs), signal);
      if (signal.aborted) return;
      void this.#retention.askIfDue(this.#runner.followers, performance.now(), signal);
      void this.#jobs.refresh();
      await this.#look(after, (status) => [
        ...this.#lag.read(status, this.#parts.readers.project, Date.now()),
        ...this.#runner.followers.map(readSource),
        ...status.sinks.map(readSink),
      ]);
      this.#notifier?.sendIfDue(this.#sender);
    }
  }

  /** A run that has caught up, and ends by itself, looks once. */
  async lookOnce(failure: unknown, signal: AbortSignal): Promise<void> {
    await this.#retention.askIfDue(failure ? [] : this.#runner.followers, performance.now(), signal);
    await this.#jobs.refresh();
    const unsure = this.#firing(['lag', 'failing']);
    await this.#look(0, () => (failure ? [{ troubles: [this.#stoppedBy(failure)], unsure }] : []));
  }

  /** Its parts have stopped with it, so nothing else fires or recovers. */
  noteFailure(failure: unknown): void {
    const stopped = this.#stoppedBy(failure);
    // The process stays, and waits for room.
    const trouble: Trouble = isDiskFull(failure)
      ? { ...stopped, kind: 'disk', summary: 'has filled its disk' }
      : stopped;
    const unsure = Object.values(this.#ledger.remembered.firing);
    this.#announce(this.#ledger.note({ troubles: this.#admit([trouble]), unsure }, Date.now(), 0));
  }

  async finish(isHurried: boolean): Promise<void> {
    await this.#notifier?.finish(this.#sender, isHurried);
  }

  #stoppedBy(failure: unknown): Trouble {
    const cause = toProblem(failure).message;
    return { kind: 'stopped', part: 'warehouse', name: this.#sender.project, summary: 'stopped with an error', cause };
  }

  /** A fault in here must not end the run that it watches. */
  async #look(afterMs: number, readMore: (status: Status) => Reading[]): Promise<void> {
    try {
      const status = await this.#parts.status();
      if (status.pair) this.#sender = { ...this.#sender, chain: status.pair.name, role: status.pair.role };
      const readings = [...readMore(status), ...this.#readStanding(status)];
      const troubles = this.#admit(readings.flatMap((reading) => reading.troubles ?? []));
      const unsure = readings.flatMap((reading) => reading.unsure ?? []);
      const now = Date.now();
      this.#announce([...this.#ledger.note({ troubles, unsure }, now, afterMs), ...this.#notices(status, now)]);
    } catch (error) {
      this.#complain(`Alerts cannot be judged: ${toProblem(error).message}`);
    }
  }

  #readStanding(status: Status): Reading[] {
    const { store, state, log } = this.#parts;
    const { project: name } = this.#sender;
    const wrong = lastChecks(status).filter(({ result }) => result === 'mismatch' || result === 'failed');
    const unchecked = Array.from(log.unmade.values(), (cause): Trouble => {
      return { kind: 'check', part: 'warehouse', name, summary: 'could not make a scheduled check', cause };
    });
    return [
      readPauses(state.catalog, this.#runner.ticker.models),
      { troubles: [...wrong.map(checkTrouble), ...unchecked] },
      ...status.tests.map(readTest),
      readDisk(store.dir, name, this.#settings),
      // A quota does not show in the free space.
      {
        unsure: this.#runner.followers.some(({ problem }) => problem && isDiskFull(new Error(problem.message)))
          ? this.#firing(['disk'])
          : [],
      },
      ...this.#retention.read(this.#runner.followers),
      ...(status.pair?.role === 'standby' ? [] : (this.#jobs.readings ?? [{ unsure: this.#firing(['job']) }])),
      readPair(status, name),
    ];
  }

  #firing(kinds: readonly AlertKind[]): Alert[] {
    return Object.values(this.#ledger.remembered.firing).filter(({ kind }) => kinds.includes(kind));
  }

  /** What a scheduled check repaired is over, but should not have happened. The same goes for a switch. */
  #notices(status: Status, now: number): AlertChange[] {
    const notice = (trouble: Trouble, mark: string, isBaseline = false): AlertChange[] =>
      this.#admit([trouble]).flatMap((it) => this.#ledger.notice(it, mark, now, isBaseline));
    const repairs = lastChecks(status).filter(({ result, isScheduled }) => result === 'repaired' && isScheduled);
    const notices = repairs.flatMap((check) => notice(checkTrouble(check), check.at));
    if (!status.pair?.primary) return notices;
    const { role, epoch } = status.pair;
    const summary = role === 'primary' ? 'is now the primary' : 'now stands by';
    const switched = { kind: 'role', part: 'warehouse', name: this.#sender.project, summary } as const;
    return [...notices, ...notice(switched, `${role} ${epoch}`, true)];
  }

  /** Whatever is remembered or sent passes through here. */
  #admit(troubles: readonly Trouble[]): Trouble[] {
    const { ignore, causes } = this.#settings;
    return troubles
      .filter(({ kind }) => !ignore.some((it) => it === kind))
      .map(({ cause, ...trouble }) =>
        causes && cause ? { ...trouble, cause: withoutSecrets(cause, this.#secrets).slice(0, longestCause) } : trouble,
      );
  }

  #announce(changes: readonly AlertChange[]): void {
    for (const change of changes) {
      const { id, kind, part, name, status, value } = change;
      const fields = { event: `alert_${status}`, kind, [part]: name, id, value };
      const text = `${status === 'resolved' ? 'Resolved' : 'Alert'}: ${part} ${name} ${sayingOf(change, this.#sender)}.`;
      this.#parts.reporter[status === 'resolved' ? 'info' : 'warn'](text, fields);
    }
    if (this.#notifier) this.#ledger.queue(changes);
    if (changes.length > 0 || this.#savedMarks !== JSON.stringify(this.#ledger.remembered.seen)) this.#save();
  }

  #save(): void {
    try {
      this.#savedMarks = undefined;
      writeLedger(this.#parts.store.dir, this.#ledger.remembered);
      this.#savedMarks = JSON.stringify(this.#ledger.remembered.seen);
    } catch (error) {
      this.#complain(`Alerts are sent, but a restart would forget them: ${toProblem(error).message}`);
    }
  }

  #complain(message: string): void {
    if (message !== this.#complaint) this.#parts.reporter.warn(message, { event: 'alerts_failing' });
    this.#complaint = message;
  }
}
