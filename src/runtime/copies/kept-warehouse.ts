import pLimit from 'p-limit';
import type { Project } from '../../project/project.ts';
import { readIdentity, stateDir } from '../../store/identity.ts';
import { describeProblem, FreshetError, toProblem } from '../../support/errors.ts';
import { silentReporter } from '../../support/reporter.ts';
import { type LocalOptions, openLocalWarehouse } from '../local-warehouse.ts';
import { loadSettings, type StoreHome } from '../open-store.ts';
import { WarehouseClosed } from '../readers.ts';
import type { StreamingCalls } from '../serving/results.ts';
import type { OwnWarehouse, RunOptions } from '../warehouse.ts';
import { withArchive } from './backup.ts';
import type { Lease } from './lease.ts';
import { SavedState } from './saved-state.ts';
import { detachment } from './standing.ts';

type Settings = NonNullable<Project['state']>;
type Call = Exclude<keyof OwnWarehouse, 'run' | 'close' | keyof StreamingCalls>;

/** Whether a call needs the lease, because it runs ticks or reaches sources or sinks. */
const needsLease: Record<Call, boolean> = {
  apply: true,
  rollback: true,
  resync: true,
  detach: true,
  ingest: true,
  dropIngested: true,
  verifySources: true,
  verifySinks: true,
  verify: false,
  query: false,
  serving: false,
  lookUp: false,
  waitFor: false,
  createToken: false,
  listTokens: false,
  revokeToken: false,
  status: false,
  explain: false,
  test: false,
  lineage: false,
  select: false,
  plan: false,
  schemas: false,
  backup: false,
  freeze: true,
  dropFrozen: true,
  listFrozen: false,
  restatement: false,
  export: false,
  runJob: true,
  jobs: false,
  jobRuns: false,
  cancelJob: false,
  promote: false,
};

/** A warehouse whose store is kept at a URL. It is opened anew whenever the saved one may have taken its place. */
class KeptWarehouse {
  readonly #home: StoreHome;
  readonly #settings: Settings;
  readonly #options: LocalOptions;
  readonly #oneLease = pLimit(1);
  readonly #oneOpening = pLimit(1);
  readonly #reads = new Set<Promise<unknown>>();
  #local: OwnWarehouse;
  #hasLooked = false;
  #isClosed = false;

  constructor(home: StoreHome, settings: Settings, options: LocalOptions, local: OwnWarehouse) {
    this.#home = home;
    this.#settings = settings;
    this.#options = options;
    this.#local = local;
  }

  #withState<T>(work: (state: SavedState) => Promise<T>): Promise<T> {
    const { reporter = silentReporter } = this.#options;
    return withArchive(this.#home, this.#settings.url, (archive) =>
      work(new SavedState(archive, this.#home, reporter)),
    );
  }

  /** Call it inside `#oneOpening`. */
  async #reopen(meanwhile: () => Promise<Lease | undefined>): Promise<void> {
    if (this.#isClosed) throw new WarehouseClosed();
    await Promise.allSettled(this.#reads);
    await this.#local.close();
    let tenure: Lease | undefined;
    try {
      tenure = await meanwhile();
    } finally {
      this.#local = await openLocalWarehouse(this.#home.dir, { ...this.#options, tenure });
    }
    this.#hasLooked = true;
  }

  async #read<T>(work: (local: OwnWarehouse) => Promise<T>): Promise<T> {
    const { reading } = await this.#oneOpening(async () => {
      if (!this.#hasLooked && (await this.#local.status()).tick === 0)
        await this.#reopen(() => this.#withState((state) => state.fetch()).then(() => undefined));
      const reading = work(this.#local);
      this.#reads.add(reading);
      return { reading };
    });
    return reading.finally(() => this.#reads.delete(reading));
  }

  #leased<T>(work: (local: OwnWarehouse, lost: AbortSignal) => Promise<T>): Promise<T> {
    const withLease = async (state: SavedState): Promise<T> => {
      let lease: Lease | undefined;
      try {
        const taking = async (): Promise<Lease> => (lease = await state.lease(this.#settings));
        await this.#oneOpening(() => this.#reopen(taking));
        const { signal } = lease as Lease;
        return await work(this.#local, signal).finally(() => signal.throwIfAborted());
      } finally {
        await lease?.release().catch((error: unknown) => {
          if (!lease?.signal.aborted)
            this.#options.reporter?.warn(`The lease is left to run out: ${describeProblem(toProblem(error))}`);
        });
      }
    };
    return this.#oneLease(() => this.#withState(withLease));
  }

  call(name: Call, args: unknown[]): Promise<unknown> {
    const perform = (local: OwnWarehouse): Promise<unknown> => Reflect.apply(local[name], local, args);
    const repairs = (args[1] as { repair?: boolean } | undefined)?.repair === true;
    if (!needsLease[name] && !repairs) return this.#read(perform);
    return this.#leased(async (local, signal) => {
      // What is sent must have been saved.
      if (name === 'verifySinks' && repairs) await local.run({ once: true, signal });
      signal.throwIfAborted();
      return perform(local);
    });
  }

  /** It ends with an error if the store is opened anew meanwhile. */
  async *iterate(name: keyof StreamingCalls, args: unknown[]): AsyncIterable<unknown> {
    yield* await this.#read(async (local) => Reflect.apply(local[name], local, args));
  }

  async run(options: RunOptions = {}): Promise<void> {
    if (!options.once)
      throw new FreshetError('With `state`, the warehouse runs only until it has caught up.', {
        place: 'freshet.yaml',
        hint: 'Use `run --once`. For a machine that stays, remove `state` and take backups.',
      });
    await this.#leased((local, lost) =>
      local.run({ ...options, signal: AbortSignal.any([lost, ...(options.signal ? [options.signal] : [])]) }),
    );
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#oneOpening(() => this.#local.close());
    await this.#oneLease(() => {});
  }
}

/** Opens the store of this machine or, with `state` in the settings, the one that is kept at its URL. */
export async function openOwnWarehouse(projectDir: string, options: LocalOptions = {}): Promise<OwnWarehouse> {
  const project = await loadSettings(projectDir);
  const { dir, state } = project;
  const local = await openLocalWarehouse(dir, options);
  const identity = state && readIdentity(dir);
  if (!state || !identity || detachment(identity, stateDir(dir), project)) return local;
  const kept = new KeptWarehouse(project, state, options, local);
  const calls = Object.keys(needsLease).map((name) => [name, (...args: unknown[]) => kept.call(name as Call, args)]);
  const streams = (['stream', 'subscribe'] as const).map((name) => [
    name,
    (...args: unknown[]) => kept.iterate(name, args),
  ]);
  return { ...Object.fromEntries([...calls, ...streams]), run: kept.run.bind(kept), close: kept.close.bind(kept) };
}
