import { setTimeout as sleep } from 'node:timers/promises';
import { SnapshotNeeded, type SourceTable } from '../source.ts';
import { digest, type Origin } from './origin.ts';
import { membershipOf, unpublish } from './publication.ts';
import type { Session } from './session.ts';
import { followedTables, type Survey, survey } from './survey.ts';
import type { SurveyedTable } from './table.ts';

/** Everything that, by changing, leaves the mirror different from the source with no row event to say so. */
function signatures(current: Survey): Map<string, string> {
  const { publication, types, tables } = current;
  const ofTable = ({ catalog, described, columns }: SurveyedTable): unknown =>
    described.problem?.message ?? [
      described,
      columns,
      catalog.root,
      catalog.leaves,
      membershipOf(catalog, publication),
    ];
  return new Map([
    ...tables.map((table) => [`The table ${table.catalog.root.sqlName}`, JSON.stringify(ofTable(table))] as const),
    ['An enum or composite type', JSON.stringify([...types.values()].flatMap((type) => type.version ?? []))],
    ['The publication', publication?.version ?? ''],
  ]);
}

export function shapeOf(current: Survey): string {
  return digest(JSON.stringify([...signatures(current)]));
}

/** Pairs the followed tables with the runtime's descriptions of them, which must still hold. */
export function matchTables(current: Survey, given: readonly SourceTable[]): Map<SurveyedTable, SourceTable> {
  const outline = ({ schema, name, key, columns }: SourceTable): string =>
    JSON.stringify([schema, name, key, columns.map((column) => [column.name, column.type])]);
  const changed = ({ schema, name }: SourceTable): Error =>
    new SnapshotNeeded(`The table ${schema}.${name} has changed`);
  const unmatched = new Map(given.filter((table) => !table.problem).map((table) => [outline(table), table]));
  const pairs = new Map<SurveyedTable, SourceTable>();
  for (const table of followedTables(current)) {
    const match = unmatched.get(outline(table.described));
    if (!match) throw changed(table.described);
    unmatched.delete(outline(match));
    pairs.set(table, match);
  }
  const [gone] = unmatched.values();
  if (gone) throw changed(gone);
  return pairs;
}

/** Takes tables that have lost their identity out of Freshet's own publication: until then their writes fail. */
export async function protectWrites(session: Session, origin: Origin, current: Survey): Promise<void> {
  if (!origin.ownsPublication) return;
  for (const { catalog, breaksWrites } of current.tables) {
    if (breaksWrites && membershipOf(catalog, current.publication))
      await unpublish(session, origin.publication, catalog);
  }
}

/** Looks at the catalog again and again, and throws once it differs from `first`. Also throws when `signal` aborts. */
export async function watchShape(session: Session, origin: Origin, first: Survey, signal: AbortSignal): Promise<never> {
  const before = signatures(first);
  // About once a second, and less often where so many tables would make that a load on the server.
  const relations = first.tables.reduce((sum, table) => sum + 1 + table.catalog.leaves.length, 0);
  const pauseMs = Math.min(Math.max(1000, 3 * relations), 30_000);
  for (;;) {
    await sleep(pauseMs, undefined, { signal });
    const current = await survey(session, origin);
    await protectWrites(session, origin, current);
    const now = signatures(current);
    const changed = [...now.keys(), ...before.keys()].find((subject) => now.get(subject) !== before.get(subject));
    if (changed) throw new SnapshotNeeded(`${changed} has changed`);
  }
}
