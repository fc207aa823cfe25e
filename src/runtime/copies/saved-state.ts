import { join } from 'node:path';
import type { Project } from '../../project/project.ts';
import { replaceDatabase } from '../../store/copies.ts';
import { formatVersion, type Identity } from '../../store/identity.ts';
import type { Store } from '../../store/store.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { type StoreHome, withStore } from '../open-store.ts';
import type { Archive, ArchiveRecord } from './archive.ts';
import { holdsNothing, replayHolds } from './install.ts';
import { Lease } from './lease.ts';
import { writeSecrets } from './secrets.ts';
import { homeOf } from './standing.ts';

interface Local {
  readonly identity: Identity;
  readonly isEmpty: boolean;
}

/** Whether the store on this machine is to become the state: it is the first, or it has taken over. */
function leads({ identity: { id, epoch = 0, state }, isEmpty }: Local, record: ArchiveRecord | undefined): boolean {
  if (isEmpty || state !== undefined) return false;
  if (!record) return true;
  return id === record.store && epoch >= record.epoch && epoch > (record.copy?.epoch ?? -1);
}

/** The record under which this machine may run. */
function claim(local: Local, record: ArchiveRecord | undefined, place: string): ArchiveRecord {
  const { id, epoch = 0, state } = local.identity;
  const refuse = (message: string, hint: string): never => {
    throw new FreshetError(message, { place, hint });
  };
  if (record?.kind === 'backup') refuse('It holds backups, and not a saved state.', 'Give `state` a URL of its own.');
  if (leads(local, record) || (!record && local.isEmpty)) return { ...record, kind: 'state', store: id, epoch };
  if (!record)
    return refuse(
      'There is no state here, though the store on this machine was saved as one.',
      'Check `state.url`. If the state is lost or is to move here, run `freshet take-over`.',
    );
  if (!local.isEmpty && (id !== record.store || state === undefined))
    refuse(
      'It holds a state that the store on this machine does not come from.',
      'Check `state.url`. To go on from the saved state, remove .freshet.',
    );
  if (record.copy && record.epoch > record.copy.epoch)
    refuse(
      'A copy has taken over from this state, and has not saved here.',
      'Run that copy with these settings. If it is gone, run `freshet restore URL --take-over` here.',
    );
  return record;
}

/** A store that is kept at a URL, of which this machine's is only a working copy. Use it while that is closed. */
export class SavedState {
  readonly #archive: Archive;
  readonly #home: StoreHome;
  readonly #reporter: Reporter;

  constructor(archive: Archive, home: StoreHome, reporter: Reporter) {
    this.#archive = archive;
    this.#home = home;
    this.#reporter = reporter;
  }

  /** One that has gone on from the saved copy stays, with what it did not get to save. */
  async #adopt(store: Store, record: ArchiveRecord): Promise<void> {
    const { copy, store: id, epoch } = record;
    const identity = { format: formatVersion, id, epoch, ...homeOf(this.#home.dir, store.dir) };
    if (!copy) return store.identify(identity);
    const { state } = store.identity;
    if (state === copy.file) return;
    this.#reporter.info(`Restoring the state of ${copy.takenAt}, at tick ${copy.tick}.`);
    await store.withDraftFolder(async (dir) => {
      const file = join(dir, 'copy.duckdb');
      await this.#archive.download(copy, file);
      await replaceDatabase(store, file, { ...identity, format: copy.storeFormat, state: '' });
    });
    await replayHolds(this.#home, record);
    await withStore(this.#home, async (restored) => restored.identify({ ...restored.identity, state: copy.file }));
  }

  /** Takes the lease, and makes the store on this machine the saved one. */
  lease({ lease: ms }: NonNullable<Project['state']>): Promise<Lease> {
    return withStore(this.#home, async (store) => {
      const local = { identity: store.identity, isEmpty: await holdsNothing(store) };
      const lease = await Lease.take(this.#archive, ms, (record) => claim(local, record, this.#archive.place));
      try {
        const { record } = lease;
        if (!leads(local, record)) await this.#adopt(store, record);
        if (record.secrets) writeSecrets(store.dir, record.secrets);
        lease.keepSecretsOf(store.dir);
        return lease;
      } catch (error) {
        await lease.release().catch(() => {});
        throw error;
      }
    });
  }

  /** For reading on an empty machine. It takes no lease and no secrets. */
  fetch(): Promise<void> {
    return withStore(this.#home, async (store) => {
      const { record } = (await this.#archive.head()) ?? {};
      if (record?.kind === 'state' && record.copy && (await holdsNothing(store)))
        await this.#adopt(store, { ...record, epoch: record.copy.epoch });
    });
  }
}
