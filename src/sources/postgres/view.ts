import { quoteName } from '../../sql/quote.ts';
import { present } from '../../support/errors.ts';
import type { SourceTable } from '../source.ts';
import type { NativeTable, SourceView } from '../view.ts';
import { copyTable } from './copy.ts';
import { whileLocked } from './locking.ts';
import { parsePosition } from './position.ts';
import { member } from './publication.ts';
import { openSession } from './session.ts';
import { adoptNewSlot } from './slot.ts';
import { survey } from './survey.ts';
import type { TrackedTable } from './tracked-table.ts';
import type { Tracker } from './tracker.ts';

/** Opens the database as it is where a temporary slot begins, which is the only way to tie a snapshot to the log. */
export async function openView(
  tracker: Tracker,
  tables: readonly SourceTable[],
  signal: AbortSignal,
): Promise<SourceView> {
  const { origin } = tracker;
  // The watch will soon have seen later than the view does.
  const tracked = new Map(tables.map((given) => [given, tracker.detached(given)]));
  const session = await openSession(origin, { signal });
  const { explaining } = session;
  try {
    const { lsn } = await explaining(() => adoptNewSlot(session, origin, { isTemporary: true, signal }));
    const then = await explaining(() => survey(session, origin));
    const confirm = async (given: SourceTable): Promise<TrackedTable> => {
      const table = present(tracked.get(given), `the description of ${given.name}`);
      const sameName = then.tables.filter(({ schema, name }) => schema === given.schema && name === given.name);
      await tracker.review(session, [table], sameName);
      return table;
    };

    return {
      dialect: 'postgres',
      locate: (position) => Math.sign(Number(parsePosition(position).lsn - lsn)),
      copy: (given, into, where) =>
        explaining(async () => {
          const table = await confirm(given);
          if (!where) await whileLocked(session, table.surveyed, () => table.measure(session));
          table.requireSameDigits();
          await copyTable(session, origin, { table, into, where });
          table.noteCopied();
        }),
      native: (given) =>
        explaining(async (): Promise<NativeTable> => {
          const table = await confirm(given);
          const { catalog, columns } = table.surveyed;
          return {
            from: member(catalog),
            columns: columns.map(({ name, baseType }) => ({ sql: quoteName(name), type: baseType })),
            query: (sql) => explaining(() => whileLocked(session, table.surveyed, () => session.texts(sql))),
          };
        }),
      close: session.close,
    };
  } catch (error) {
    await session.close();
    throw error;
  }
}
