import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ChangeLog } from '../../store/change-log.ts';
import { replaceDatabase } from '../../store/copies.ts';
import { type Identity, stateDir } from '../../store/identity.ts';
import { databaseIn, type Store } from '../../store/store.ts';
import { FreshetError } from '../../support/errors.ts';
import { createCatalog, loadCatalog } from '../catalog.ts';
import { openStore, type StoreHome, withStore } from '../open-store.ts';
import { placeHolds } from '../state.ts';
import type { ArchiveRecord } from './archive.ts';
import { writeSecrets } from './secrets.ts';
import { isEmpty } from './standing.ts';

export function holdsNothing(store: Store): Promise<boolean> {
  return store.withSession(async (session) => {
    await createCatalog(session);
    return isEmpty(await loadCatalog(session));
  });
}

/** Has `fill` write a database, and only then puts that in the place of the project's. It is left with no secrets. */
export async function installStore(
  home: StoreHome,
  replace: boolean,
  fill: (file: string, store: Store) => Promise<Identity>,
): Promise<void> {
  const storeDir = stateDir(home.dir);
  const { path } = databaseIn(storeDir);
  const files = [path, `${path}.wal`, join(storeDir, 'store.json')];
  const store = await openStore(home).catch((error: unknown) => {
    if (error instanceof FreshetError) throw error;
    if (!replace)
      throw new FreshetError(`The store that is here cannot be opened: ${(error as Error).message}`, {
        place: storeDir,
        hint: 'To overwrite it, pass --replace.',
      });
    for (const file of files) if (existsSync(file)) renameSync(file, `${file}.damaged`);
    return openStore(home);
  });
  try {
    if (!replace && !(await holdsNothing(store)))
      throw new FreshetError('There is a store here already.', {
        place: store.dir,
        hint: 'Use another folder or, to overwrite it, pass --replace.',
      });
    await store.withDraftFolder(async (dir) => {
      const file = join(dir, 'copy.duckdb');
      const identity = await fill(file, store);
      // Its own tokens are newer than any that the settings have.
      if (identity.id !== store.id || identity.detached) writeSecrets(store.dir, {});
      await replaceDatabase(store, file, identity);
    });
    for (const file of files) rmSync(`${file}.damaged`, { force: true });
  } finally {
    store.close();
  }
}

/** Places the holds that sinks asked for after the copy was saved. No tick came between. */
export function replayHolds(home: StoreHome, { holds = {} }: ArchiveRecord): Promise<void> {
  return withStore(home, (store) =>
    store.withSession(async (session) => {
      const [catalog, changeLog] = [await loadCatalog(session), await ChangeLog.open(session)];
      const placed = Object.fromEntries(Object.entries(holds).map(([name, hold]) => [name, hold ?? undefined]));
      await placeHolds(session, { catalog, changeLog, rowCounts: new Map(), version: undefined }, placed);
    }),
  );
}
