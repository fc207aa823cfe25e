import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { requireSetVariables } from '../../project/environment.ts';
import type { Project } from '../../project/project.ts';
import { copyDatabase } from '../../store/copies.ts';
import { formatVersion } from '../../store/identity.ts';
import type { Store } from '../../store/store.ts';
import { FreshetError } from '../../support/errors.ts';
import { loadCatalog } from '../catalog.ts';
import { loadSettings } from '../open-store.ts';
import type { Readers } from '../readers.ts';
import { Archive, type ArchiveRecord, type SavedCopy } from './archive.ts';
import type { Backup } from './results.ts';

/** Copies the store as of its last tick, and uploads that. */
export function uploadCopy(store: Store, readers: Readers, archive: Archive): Promise<SavedCopy> {
  return store.withDraftFolder(async (dir) => {
    const file = join(dir, 'copy.duckdb');
    // Read first, so that older rows never go with a newer lineage.
    const { owner, lineage } = store.identity;
    const takenAt = new Date().toISOString();
    const { tick } = await readers.beside(readers.signal, (session) =>
      copyDatabase(session, file, () => loadCatalog(session, '')),
    );
    const { size: bytes } = await stat(file);
    const standing = { storeFormat: formatVersion, epoch: store.epoch, owner, lineage };
    return { ...(await archive.upload(file)), ...standing, tick, takenAt, bytes };
  });
}

/** Only the variables that reach the storage are needed. */
async function openArchive({ dir }: Pick<Project, 'dir'>, url: string): Promise<Archive> {
  const { backup, state } = await loadSettings(dir);
  const storage = url === state?.url ? state.storage : (backup?.storage ?? state?.storage);
  const settings = url.includes('://') ? storage : undefined;
  requireSetVariables([url, settings]);
  return Archive.open(url, settings, dir);
}

export async function withArchive<T>(
  project: Pick<Project, 'dir'>,
  url: string,
  work: (archive: Archive) => Promise<T>,
): Promise<T> {
  const archive = await openArchive(project, url);
  return work(archive).finally(() => archive.close());
}

export function summaryOf({ tick, takenAt, bytes, sha256 }: SavedCopy): Backup {
  return { tick, takenAt, bytes, sha256 };
}

function requireOwn(record: ArchiveRecord | undefined, store: Store, place: string): void {
  const refuse = (message: string, hint = 'Give another URL.'): never => {
    throw new FreshetError(message, { place, hint });
  };
  if (!record) return;
  if (record.kind === 'state') refuse('It holds a saved state, which only runs may write.');
  if (record.store !== store.id) refuse("It holds another warehouse's backups.");
  if (record.epoch > store.epoch) refuse('A copy of this warehouse has taken over from it.', 'Stop this one.');
}

export function takeBackup(store: Store, readers: Readers, url: string, heir?: string): Promise<Backup> {
  return withArchive(readers.project, url, async (archive) => {
    requireOwn((await archive.head())?.record, store, archive.place);
    const copy = { ...(await uploadCopy(store, readers, archive)), heir };
    let displaced: SavedCopy | undefined;
    const head = await archive.update((head) => {
      const { copy: latest, previous } = head?.record ?? {};
      requireOwn(head?.record, store, archive.place);
      if (head && [latest?.file, previous?.file].includes(copy.file)) return head.record;
      if (latest?.epoch === copy.epoch && latest.tick > copy.tick)
        throw new FreshetError(`It holds a later backup, of tick ${latest.tick}, and this is of ${copy.tick}.`, {
          place: archive.place,
          hint: 'If this store was put back from files, run `freshet take-over` first.',
        });
      displaced = previous;
      return { kind: 'backup', store: store.id, epoch: store.epoch, copy, previous: latest };
    });
    await archive.tidy(head, displaced);
    return summaryOf(copy);
  });
}

export async function findCopy(archive: Archive, isPrevious = false): Promise<[SavedCopy, ArchiveRecord]> {
  const { record } = (await archive.head()) ?? {};
  const copy = isPrevious ? record?.previous : record?.copy;
  if (copy && record) return [copy, record];
  throw new FreshetError(`There is no ${isPrevious ? 'earlier ' : ''}backup here.`, {
    place: archive.place,
    hint: 'Give the URL that `freshet backup` was given.',
  });
}

/** Writes the latest copy at a URL to a file. */
export function downloadLatest(project: Pick<Project, 'dir'>, url: string, file: string): Promise<SavedCopy> {
  return withArchive(project, url, async (archive) => {
    const [copy] = await findCopy(archive);
    await archive.download(copy, file);
    return copy;
  });
}
