// A gateway keeps nothing of its own: the pair's record says who is primary, and a standby proves that it may take over.

import type { StandbySettings } from '../../project/standby.ts';
import type { Promotion } from '../../runtime/standby/peer.ts';
import { leaseMs, lookEveryMs, type PairRecord, Register } from '../../runtime/standby/register.ts';
import type { PromoteOptions } from '../../runtime/standby/results.ts';
import type { Location } from '../../storage/open.ts';
import { withDeadline } from '../../support/abort.ts';
import { describeProblem, FreshetError, type Problem, toProblem } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { holdMs } from './admission.ts';
import { type Answer, Judge } from './judge.ts';
import { Passage } from './passage.ts';
import { Probe } from './probe.ts';
import type { GatewayStatus } from './results.ts';

const roundMs = lookEveryMs / 2;
const retryMs = 1000;
/** Longer than a standby takes to give up. */
const promotionMs = 150_000;

/** Keeps the passage on the primary, and has the standby take over when that would help. */
export class Watch {
  readonly passage = new Passage();
  readonly #settings: StandbySettings;
  readonly #reporter: Reporter;
  readonly #register: Register;
  readonly #closed = new AbortController();
  #probes = new Map<string, Probe>();
  #judge: Judge;
  #timer: NodeJS.Timeout | undefined;
  #rounds = 0;
  #roundAt = performance.now();
  #openAt = performance.now();
  #seenAt = 0;
  #isReading = false;
  #isWithdrawing = false;
  /** What it is waiting for, during a switch. */
  #switching: Problem | undefined;
  #retryAt = 0;
  readonly #problems = new Map<'record' | 'switch', Problem>();

  constructor(settings: StandbySettings, location: Location, reporter: Reporter) {
    this.#settings = settings;
    this.#reporter = reporter;
    this.#register = new Register(location, (record) => this.#follow(record));
    this.#judge = new Judge(settings, performance.now(), false);
  }

  get record(): PairRecord | undefined {
    return this.#register.record;
  }

  get #standby(): Probe | undefined {
    return [...this.#probes].find(([id]) => id !== this.record?.primary)?.[1];
  }

  /** Rejects if the pair's URL cannot be read. */
  async start(): Promise<void> {
    if (!(await this.#register.read())) this.#reporter.info('No chain has run yet. Waiting for one.');
    this.#roundAt = performance.now();
    this.#timer = setInterval(() => this.#round(), roundMs);
  }

  /** The latest record, or the last that was seen if the URL cannot be read. */
  async freshRecord(): Promise<PairRecord | undefined> {
    return this.#problems.has('record') ? this.record : this.#register.read().catch(() => this.record);
  }

  #follow({ chains, primary, epoch, secret }: PairRecord): void {
    const [before, { way }] = [this.#probes, this.passage];
    const probeFor = (chain: PairRecord['chains'][number]): Probe => {
      const known = before.get(chain.id);
      return known && JSON.stringify(known.peer.chain) === JSON.stringify(chain) ? known : new Probe(chain, secret);
    };
    this.#probes = new Map(chains.map((chain) => [chain.id, probeFor(chain)]));
    for (const [id, probe] of before) if (probe !== this.#probes.get(id)) probe.peer.close();
    this.#seenAt = performance.now();
    const chain = chains.find(({ id }) => id === primary);
    this.passage.lead(chain, epoch);
    if (way === this.passage.way) return;
    this.#judge = new Judge(this.#settings, this.#seenAt, way !== undefined && way.epoch !== epoch);
    this.#problems.delete('switch');
    if (way?.epoch !== epoch)
      this.#reporter.info(`${chain?.name} is the primary.`, { event: way ? 'switched' : 'primary', epoch });
    this.#ask();
  }

  #round(): void {
    const now = performance.now();
    if (now - this.#roundAt > 2 * roundMs) {
      this.#judge.excuse(now - this.#roundAt - roundMs);
      this.#openAt += now - this.#roundAt - roundMs;
    }
    this.#roundAt = now;
    if (this.#rounds++ % 2 === 0) void this.#read();
    this.#ask();
    this.#cutIfShut(now);
    if (this.record?.claim) void this.#withdrawIfAbandoned(this.record.claim, now);
    else void this.#switchIfDue(now);
  }

  /** Those who were under way wait no longer for a primary than those who have just come. */
  #cutIfShut(now: number): void {
    if (this.passage.isOpen) this.#openAt = now;
    else if (now - this.#openAt > holdMs) {
      this.passage.cut();
      this.#openAt = now;
    }
  }

  async #read(): Promise<void> {
    if (this.#isReading) return;
    this.#isReading = true;
    const askedAt = performance.now();
    try {
      const record = await this.#register.read();
      if (record && record === this.record && !record.claim) this.passage.lease(askedAt + leaseMs);
      this.#problems.delete('record');
    } catch (error) {
      this.#complain('record', { message: `The pair's record cannot be read: ${toProblem(error).message}` });
    } finally {
      this.#isReading = false;
    }
  }

  #ask(): void {
    const [judge, { patience }] = [this.#judge, this.#settings];
    const [primary, standby] = [this.#probes.get(this.record?.primary ?? ''), this.#standby];
    const onPrimary = (answer: Answer): void => {
      if (judge !== this.#judge) return;
      judge.hear(answer, performance.now());
      this.passage.noteAnswering(typeof answer !== 'string' && answer.role === 'primary');
      this.#leaseByWord();
    };
    primary?.ask(() => ({ wanted: judge.wanted(standby?.latest?.vitals) }), patience, onPrimary);
    standby?.ask(
      () => ({}),
      patience,
      () => this.#leaseByWord(),
    );
  }

  /** Only a chain can claim. So while the record is out of reach, the word of both will do in its place. */
  #leaseByWord(): void {
    const { record } = this;
    const words = [...this.#probes.values()].map(({ latest }) => latest);
    const isCalm = words.every((word) => word && word.vitals.epoch === record?.epoch && !word.vitals.isClaiming);
    if (isCalm && !record?.claim) this.passage.lease(Math.min(...words.map((word) => word?.askedAt ?? 0)) + leaseMs);
  }

  async #withdrawIfAbandoned(claim: NonNullable<PairRecord['claim']>, now: number): Promise<void> {
    const { patience } = this.#settings;
    const { latest } = this.#probes.get(claim.by) ?? {};
    const heardAt = Math.max(latest?.askedAt ?? 0, this.#seenAt);
    const hasGivenUp = latest && latest.askedAt > this.#seenAt && !latest.vitals.isPromoting;
    // One that serves no HTTP cannot be asked.
    const patienceMs = this.#probes.get(claim.by)?.peer.chain.http ? 2 * patience : promotionMs;
    if (this.#isWithdrawing || !(hasGivenUp || now - heardAt > patienceMs)) return;
    this.#isWithdrawing = true;
    await this.#register.withdraw(claim.id).catch(() => {});
    this.#isWithdrawing = false;
  }

  async #switchIfDue(now: number): Promise<void> {
    const verdict = this.record && this.#judge.verdict(now);
    if (!verdict) return void this.#problems.delete('switch');
    if (this.#switching || now < this.#retryAt) return;
    const [{ reason, isSilent }, standby] = [verdict, this.#standby?.vitalsSince(now - this.#settings.patience)];
    const obstacle = standby ? standby.problem : { message: 'No standby answers.' };
    const fail = ({ message, hint }: Problem): void =>
      this.#complain('switch', { message: `The primary ${reason}. ${message}`, hint });
    if (obstacle)
      return fail(standby ? { ...obstacle, message: `The standby cannot take over. ${obstacle.message}` } : obstacle);
    const { epoch } = this.record as PairRecord;
    if (!this.#problems.has('switch'))
      this.#reporter.warn(`The primary ${reason}. Switching to ${standby?.name}.`, { event: 'switching' });
    this.#switching = {
      message: `The primary ${reason}. ${standby?.name} takes over once it has all that the primary has served.`,
      hint: 'If it stays behind, `freshet promote --force` there takes over at once, and may serve older data.',
    };
    await this.#promote({ isSilent }).catch((error: unknown) => {
      this.#retryAt = performance.now() + retryMs;
      if (this.record?.epoch === epoch && !this.#closed.signal.aborted) fail(toProblem(error));
    });
    this.#switching = undefined;
  }

  async #promote(promotion: Promotion): Promise<void> {
    const standby = this.#standby;
    if (!standby) throw new FreshetError('The pair has no standby.', { hint: 'Start one with `freshet run`.' });
    const asked = { ...promotion, epoch: this.record?.epoch, served: this.#judge.served };
    const call = (signal: AbortSignal): Promise<unknown> => standby.peer.call('promote', asked, signal);
    await withDeadline(promotionMs, this.#closed.signal, call).catch((cause: unknown) => {
      if (cause instanceof FreshetError) throw cause;
      throw new FreshetError(`The standby does not answer: ${toProblem(cause).message}`, { cause });
    });
    await this.#register.read();
    await this.#read();
  }

  async switchOver({ force }: PromoteOptions = {}): Promise<GatewayStatus> {
    await this.#register.read();
    await this.#promote({ force, isSilent: this.#judge.verdict(performance.now())?.isSilent });
    await this.passage.enter(AbortSignal.timeout(this.#settings.patience));
    return this.status();
  }

  #complain(about: 'record' | 'switch', problem: Problem): void {
    if (this.#problems.get(about)?.message !== problem.message) this.#reporter.warn(describeProblem(problem));
    this.#problems.set(about, problem);
  }

  status(): GatewayStatus {
    const { record } = this;
    const since = performance.now() - this.#settings.patience;
    const chains = Array.from(this.#probes.values(), (probe) => {
      const { id, name } = probe.peer.chain;
      const { positions = {}, problem, isReady = false } = probe.vitalsSince(since) ?? {};
      const role = id === record?.primary ? ('primary' as const) : ('standby' as const);
      return { name, role, isAnswering: probe.vitalsSince(since) !== undefined, isReady, positions, problem };
    });
    return {
      epoch: record?.epoch ?? 0,
      isServing: this.passage.isOpen,
      chains,
      problems: [...this.#problems.values(), ...(this.#switching ? [this.#switching] : [])],
    };
  }

  close(): void {
    clearInterval(this.#timer);
    this.#closed.abort();
    this.passage.lead(undefined, 0);
    for (const { peer } of this.#probes.values()) peer.close();
    this.#register.close();
  }
}
