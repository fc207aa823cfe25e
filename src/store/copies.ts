import { randomBytes } from 'node:crypto';
import { chmodSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { quoteText } from '../sql/quote.ts';
import type { Identity } from './identity.ts';
import type { Session } from './session.ts';
import { databaseIn, type Store, storeDatabase } from './store.ts';

/**
 * Writes the store, as of one commit, to a new file with no free blocks, while ticks go on. `inspect` sees the same
 * commit. The file is then closed, so reading it drops no lock.
 */
export async function copyDatabase<T>(session: Session, file: string, inspect: () => Promise<T>): Promise<T> {
  const copy = `_freshet_copy_${randomBytes(4).toString('hex')}`;
  await session.run(`attach ${quoteText(file)} as ${copy} ${databaseIn('.').options}`);
  try {
    chmodSync(file, 0o600);
    const seen = await session.transaction(async () => {
      const found = await inspect();
      await session.run(`copy from database ${storeDatabase} to ${copy}`);
      return found;
    });
    await session.run(`checkpoint ${copy}`);
    return seen;
  } finally {
    await session.run(`detach ${copy}`);
  }
}

/** Puts a file of the same disk in the place of the store's, and closes the store. A crash leaves a detached copy. */
export async function replaceDatabase(store: Store, file: string, identity: Identity): Promise<void> {
  // The old file's log must never be replayed onto the new one.
  await store.withSession((session) => session.run(`checkpoint ${storeDatabase}`));
  store.identify({ ...store.identity, detached: 'unfinished' });
  // These may hold values of the old rows.
  for (const name of ['plans.cache', 'jobs.duckdb', 'jobs.duckdb.wal']) rmSync(join(store.dir, name), { force: true });
  chmodSync(file, 0o600);
  renameSync(file, databaseIn(store.dir).path);
  store.identify(identity);
  store.close();
}
