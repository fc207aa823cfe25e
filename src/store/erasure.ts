// Dropping a table only marks its blocks as free. To be rid of their bytes, the file has to be written anew.

import { renameSync, rmSync } from 'node:fs';
import { quoteText } from '../sql/quote.ts';
import { internalSchema } from '../sql/table.ts';
import type { Session } from './session.ts';

export interface AttachedDatabase {
  readonly database: string;
  readonly path: string;
  /** Of its ATTACH statement. */
  readonly options: string;
}

const marker = 'erasure_wanted';

/** If the session's transaction commits, nothing that it dropped outlasts the next `eraseIfRequested`. */
export async function requestErasure(session: Session): Promise<void> {
  await session.run(`create table if not exists ${internalSchema}.${marker} (unused boolean)`);
}

/** Swaps the attached `database` for a copy, if that was requested. A crash leaves the request standing. */
export async function eraseIfRequested(session: Session, { database, path, options }: AttachedDatabase): Promise<void> {
  if (
    !(await session.value(
      `select 1 from duckdb_tables() where schema_name = '${internalSchema}' and table_name = '${marker}'`,
    ))
  )
    return;
  const copy = `${path}.new`;
  for (const leftover of [copy, `${copy}.wal`]) rmSync(leftover, { force: true });
  await session.run(`checkpoint ${database}; attach ${quoteText(copy)} as _freshet_copy ${options};
    copy from database ${database} to _freshet_copy; drop table _freshet_copy.${internalSchema}.${marker};
    checkpoint _freshet_copy; detach _freshet_copy`);
  // The old file stays locked until the new one is in its place.
  renameSync(copy, path);
  await session.run(`detach ${database}; attach ${quoteText(path)} as ${database} ${options}`);
}
