import { randomBytes } from 'node:crypto';
import { formatVersion, stateDir } from '../../store/identity.ts';
import { FreshetError } from '../../support/errors.ts';
import { loadSettings, withStore } from '../open-store.ts';
import type { Archive, ArchiveRecord } from './archive.ts';
import { findCopy, summaryOf, withArchive } from './backup.ts';
import { nextEpoch } from './epoch.ts';
import { holdsNothing, installStore, replayHolds } from './install.ts';
import { requireUnleased } from './lease.ts';
import type { Backup, RestoreOptions } from './results.ts';
import { writeSecrets } from './secrets.ts';
import { homeOf } from './standing.ts';

/** Two take-overs from one URL get different epochs, since only one can write each record. */
async function claimEpoch(archive: Archive, record: ArchiveRecord, highest: number): Promise<ArchiveRecord> {
  const claimed = await archive.update(async (head) => {
    await requireUnleased(archive, head);
    const latest = head?.record ?? record;
    return { ...latest, lease: undefined, epoch: nextEpoch(Math.max(latest.epoch, highest)) };
  });
  return claimed.record;
}

export async function restore(projectDir: string, url: string, options: RestoreOptions): Promise<Backup> {
  if (options.standby && options.takeOver)
    throw new FreshetError('A copy cannot both stand by and take over.', { hint: 'Choose one.' });
  const settings = await loadSettings(projectDir);
  return withArchive(settings, url, async (archive) => {
    const [copy, record] = await findCopy(archive, options.previous);
    let secrets: ArchiveRecord['secrets'];
    await installStore(settings, options.replace === true, async (file, store) => {
      await archive.download(copy, file);
      const identity = {
        format: copy.storeFormat,
        id: record.store,
        owner: copy.owner,
        ...homeOf(projectDir, store.dir),
      };
      // An id of its own gives it slots of its own.
      const id = copy.heir ?? randomBytes(6).toString('hex');
      const seed = { id, owner: copy.owner ?? record.store, epoch: copy.epoch, lineage: copy.lineage };
      if (options.standby) return { ...identity, ...seed, pair: 'seed' };
      if (!options.takeOver) return { ...identity, epoch: record.epoch, detached: 'restored' };
      const claimed = await claimEpoch(archive, record, store.id === record.store ? store.epoch : 0);
      secrets = claimed.secrets;
      return { ...identity, epoch: claimed.epoch };
    });
    if (secrets) writeSecrets(stateDir(projectDir), secrets);
    if (copy === record.copy && record.holds) await replayHolds(settings, record);
    return summaryOf(copy);
  });
}

/** Makes the store that is here the warehouse, in place of any other copy. */
export async function takeOver(projectDir: string): Promise<void> {
  await withStore(await loadSettings(projectDir), async (store) => {
    const { detached } = store.identity;
    if (detached === 'clone' || detached === 'unfinished' || (await holdsNothing(store)))
      throw new FreshetError(detached === 'clone' ? 'A clone cannot take over.' : 'There is no whole store here.', {
        place: store.dir,
        hint: 'Restore a backup with `freshet restore URL --take-over`.',
      });
    const { owner, rivalEpoch = 0 } = store.identity;
    const epoch = nextEpoch(Math.max(store.epoch, rivalEpoch));
    store.identify({ format: formatVersion, id: store.id, owner, epoch, ...homeOf(projectDir, store.dir) });
  });
}
