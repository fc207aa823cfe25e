import pg from 'pg';
import { codeOf } from '../../support/errors.ts';
import { TablesChanged } from '../source.ts';
import { member } from './publication.ts';
import type { Session } from './session.ts';
import type { SurveyedTable } from './table.ts';

// Queries find tables, columns, partitions and labels in the catalog as it is now, and not as their snapshot has it.
// After TRUNCATE or a rewrite a table even looks empty to them. These functions too look at the present catalog.
const findChanged = `
  with recursive tree(oid) as (
    select $1::oid union all select inhrelid from tree join pg_class p on p.oid = tree.oid and p.relkind = 'p'
      join pg_inherits on inhparent = tree.oid
  )
  select from pg_class c where c.oid = $1 and c.oid is distinct from to_regclass($2)
  union all
  select from tree join pg_class c using (oid)
  where nullif(c.relfilenode, 0) is distinct from pg_relation_filenode(c.oid)
    or c.relispartition and pg_partition_root(c.oid) is distinct from $1
  union all
  select from pg_partition_tree($1) t where t.isleaf and t.relid not in (select oid from tree)
    and exists (select from pg_class where oid = t.relid)
  union all
  select from pg_attribute a where attrelid = $1 and attnum > 0 and not attisdropped
    and (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3] is distinct from attname`;

/** Thrown before anything is read, so the session can go on with other tables. */
export class NotAsInSnapshot extends TablesChanged {}

export const unknownTableOrSchema: readonly string[] = ['42P01', '3F000'];

/** Runs `read` under a reader's lock on the table, having made sure that it is still that of the snapshot. */
export async function whileLocked<Result>(
  session: Session,
  { catalog }: SurveyedTable,
  read: () => Promise<Result>,
): Promise<Result> {
  const requireUnchanged = async (): Promise<void> => {
    const { oid, sqlName } = catalog.root;
    const changed = new NotAsInSnapshot(`${sqlName} was truncated or altered while it was being read`);
    await session.client.query(`lock ${member(catalog)} in access share mode`).catch((error: unknown) => {
      throw unknownTableOrSchema.includes(codeOf(error) ?? '') ? changed : error;
    });
    // Named, since planning it takes longer than reading a small table.
    const { rowCount } = await session.client.query({ name: 'changed', text: findChanged, values: [oid, sqlName] });
    if (rowCount !== 0) throw changed;
  };
  await session.client.query('savepoint reading');
  let isBroken = false;
  try {
    await requireUnchanged();
    return await read().catch((error: unknown) => {
      // A copy that the reader gave up still occupies the connection.
      isBroken = !(error instanceof pg.DatabaseError);
      throw error;
    });
  } finally {
    // This gives up the locks, so a migration waits for one table's copy at most.
    if (!isBroken) await session.client.query('rollback to savepoint reading; release savepoint reading');
  }
}
