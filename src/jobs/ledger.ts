// Checkpoints lie in the database that a job writes, so that each commits with its work. One table has a row for each
// job, which names its unfinished run and that run's owner. The other has a row for each part of such a run that is done.

import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { digestOf } from '../support/digest.ts';
import { FreshetError, toProblem } from '../support/errors.ts';
import { runCheck } from '../support/hints.ts';
import { Checkpoint, type Plan } from './checkpoint.ts';
import type { Cell } from './define.ts';
import { AlreadyRunning, JobFault, refuse } from './faults.ts';
import { mostParallel } from './job.ts';
import { ownStatement } from './statement.ts';
import type { Channel, LedgerTables, Target } from './target.ts';

/** Which store runs the job. A copy that has taken over has a higher epoch, and shuts the others out. */
export interface Fence {
  readonly store: string;
  readonly epoch: number;
  /** The one before may only be frozen, with a transaction open. Its connections are then ended. */
  readonly isPaired?: boolean;
}

/** A run that finishes leaves its receipt, because its process may be killed before it can tell anyone. */
export interface Receipt {
  readonly own: string;
  /** That of a run whose end is not known. */
  readonly lost?: string;
}

interface Claim {
  readonly fence?: Fence;
  readonly receipt?: Receipt;
  readonly restart?: boolean;
  readonly signal: AbortSignal;
}

interface JobRow extends Fence {
  readonly run: string | null;
  readonly owner: string;
  readonly plan: string | null;
}

/** A server takes a moment to notice that a lock's holder was killed. */
const lockTries = 10;
const lockWaitMs = 100;

function badgeOf(owner: string, worker: number): string {
  return digestOf([owner, worker]);
}

export function createLedgerSql({ jobs, windows, options = '' }: LedgerTables): string[] {
  return [
    `create table if not exists ${jobs} (id varchar(32) primary key, job text not null, run varchar(32),
      owner varchar(32) not null, store varchar(32) not null, epoch bigint not null, plan text) ${options}`,
    `create table if not exists ${windows} (run varchar(32) not null, part bigint not null, primary key (run, part)) ${options}`,
  ];
}

async function select(channel: Channel, sql: string): Promise<readonly (readonly Cell[])[]> {
  return (await channel.run(ownStatement(sql))).rows;
}

export async function hasLedger(channel: Channel, { ledger }: Target): Promise<boolean> {
  return (await select(channel, ledger.existSql)).length > 0;
}

export class Ledger {
  readonly #target: Target;
  readonly #tables: LedgerTables;
  readonly #name: string;
  readonly #key: string;
  readonly #id: string;
  readonly #owner = randomBytes(8).toString('hex');
  #run = randomBytes(8).toString('hex');

  /** Jobs of one name are the same job only within one `scope`. */
  constructor(target: Target, scope: string | undefined, name: string) {
    this.#target = target;
    this.#tables = target.ledger;
    this.#name = name;
    this.#key = scope === undefined ? name : `${scope}/${name}`;
    this.#id = digestOf(this.#key);
  }

  async #row(channel: Channel): Promise<JobRow | undefined> {
    const [row] = await select(
      channel,
      `select run, owner, store, epoch, plan from ${this.#tables.jobs} where id = '${this.#id}'`,
    );
    const [run, owner, store, epoch, plan] = row ?? [];
    return row && ({ run, owner, store, epoch: Number(epoch), plan } as JobRow);
  }

  async #checkpoint(channel: Channel, row: JobRow | undefined): Promise<Checkpoint> {
    if (!row?.run) return new Checkpoint();
    const spans = await select(
      channel,
      `select min(part), max(part) from (select part, part - cast(row_number() over (order by part) as decimal(20, 0)) as span
        from ${this.#tables.windows} where run = ${this.#target.dialect.quoteText(row.run)}) parts group by span order by 1`,
    );
    const plan = row.plan === null ? undefined : JSON.parse(row.plan);
    return new Checkpoint(
      plan,
      spans.map(([first, last]) => [Number(first), Number(last)]),
    );
  }

  /** Changes nothing. */
  async peek(channel: Channel): Promise<Checkpoint> {
    return this.#checkpoint(channel, (await hasLedger(channel, this.#target)) ? await this.#row(channel) : undefined);
  }

  async #create(channel: Channel): Promise<void> {
    if (await hasLedger(channel, this.#target)) return;
    try {
      for (const sql of createLedgerSql(this.#tables)) await select(channel, sql);
    } catch (error) {
      const details = { hint: runCheck, cause: error };
      const message = `The tables for checkpoints cannot be made: ${toProblem(error).message}`;
      // Another job may be making them too, which PostgreSQL reports as a clash.
      const isLasting = this.#target.isPermanent(error) && !/already exists/.test(message);
      throw isLasting ? new JobFault(message, details) : new FreshetError(message, details);
    }
  }

  async #lock(channel: Channel): Promise<boolean> {
    return Boolean((await select(channel, this.#target.lockSql(this.#id).take))[0]?.[0]);
  }

  /** Has a worker's connection hold a lock by which a chain that takes over can find it. */
  async enlist(channel: Channel, worker: number): Promise<void> {
    await select(channel, this.#target.lockSql(badgeOf(this.#owner, worker)).take);
  }

  async #evictEarlier(channel: Channel, { store, epoch }: Fence): Promise<void> {
    const row = (await hasLedger(channel, this.#target)) ? await this.#row(channel) : undefined;
    if (row?.store !== store || row.epoch >= epoch) return;
    const badges = Array.from({ length: mostParallel }, (_, worker) => badgeOf(row.owner, worker));
    await this.#target.evict?.(channel, [this.#id, ...badges]);
  }

  /** Closing the channel would too, but not always before the next run asks for the lock. */
  async unlock(channel: Channel): Promise<void> {
    await select(channel, this.#target.lockSql(this.#id).release);
  }

  /**
   * Locks the job for as long as `channel` lasts, and makes this the owner of its unfinished run or of a new one.
   * Gives nothing if the lost run turns out to have finished.
   */
  async claim(channel: Channel, { fence, receipt, restart, signal }: Claim): Promise<Checkpoint | undefined> {
    const { store, epoch } = fence ?? { store: '', epoch: 0 };
    if (fence?.isPaired) await this.#evictEarlier(channel, fence);
    let tries = 1;
    let isLocked = await this.#lock(channel);
    for (; !isLocked && tries < lockTries; tries++) {
      await sleep(lockWaitMs, undefined, { signal });
      isLocked = await this.#lock(channel);
    }
    await this.#create(channel);
    const row = await this.#row(channel);
    const lead = row?.store === store ? epoch - row.epoch : 0;
    if (lead < 0) refuse('A copy of this warehouse has taken over from it.', 'Stop this one.');
    // A run that ended while this one waited was still a run at the same time.
    if (lead === 0 && (!isLocked || (tries > 1 && !row?.run))) throw new AlreadyRunning(this.#name);
    if (row && !row.run && row.plan === receipt?.lost && !restart) return undefined;
    const kept = row?.run && !restart ? row : undefined;
    this.#run = kept?.run ?? this.#run;
    const { quoteText } = this.#target.dialect;
    const { jobs, windows } = this.#tables;
    const [run, owner] = [quoteText(this.#run), quoteText(this.#owner)];
    const own = `owner = ${owner}, store = ${quoteText(store)}, epoch = ${epoch}`;
    // Without the lock, another may have claimed or finished the run since its row was read.
    const isUnchanged = (read: JobRow): string =>
      `id = '${this.#id}' and owner = ${quoteText(read.owner)} and coalesce(run, '') = ${quoteText(read.run ?? '')}`;
    const isOwn = `exists (select 1 from ${jobs} where id = '${this.#id}' and owner = ${owner})`;
    const more = [
      row
        ? `update ${jobs} set ${own}${kept ? '' : `, run = ${run}, plan = null`} where ${isUnchanged(row)}`
        : `insert into ${jobs} values ('${this.#id}', ${quoteText(this.#key)}, ${run}, ${owner}, ${quoteText(store)}, ${epoch}, null)`,
      ...(row?.run && !kept ? [`delete from ${windows} where run = ${quoteText(row.run)} and ${isOwn}`] : []),
    ];
    await channel.begin();
    await channel.commit({ more });
    const claimed = await this.#row(channel);
    if (claimed?.owner !== this.#owner) throw new Error(`The job ${this.#name} changed while it was being claimed`);
    return this.#checkpoint(channel, kept && claimed);
  }

  /** It fails, and with it the transaction, if the part is done already or the run has another owner. */
  readonly markSql = (part: string): string => {
    const { jobs, windows, sharing = '' } = this.#tables;
    return `insert into ${windows} values ((select run from ${jobs} where id = '${this.#id}' and owner = '${this.#owner}' ${sharing}), ${part})`;
  };

  planSql(plan: Plan): string {
    return `update ${this.#tables.jobs} set plan = ${this.#target.dialect.quoteText(JSON.stringify(plan))} where id = '${this.#id}'`;
  }

  finishSql(receipt = ''): string[] {
    const { jobs, windows } = this.#tables;
    return [
      `delete from ${windows} where run = ${this.#target.dialect.quoteText(this.#run)}`,
      `update ${jobs} set run = null, plan = ${this.#target.dialect.quoteText(receipt)} where id = '${this.#id}'`,
    ];
  }

  /** Whether a commit that was reported to have failed took place after all. */
  async isDone(channel: Channel, part: number): Promise<boolean> {
    const row = await this.#row(channel);
    if (row?.owner !== this.#owner)
      refuse(`Another run has taken the job ${this.#name} over.`, 'Leave it to that run.');
    const run = this.#target.dialect.quoteText(this.#run);
    return (
      !row.run ||
      (await select(channel, `select 1 from ${this.#tables.windows} where run = ${run} and part = ${part}`)).length > 0
    );
  }
}
