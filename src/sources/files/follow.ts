import { setTimeout as sleep } from 'node:timers/promises';
import type { Problem } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { type ChangeWriter, type Position, type SourceTable, TablesChanged } from '../source.ts';
import { FileDocuments, isDocumentTable } from './documents.ts';
import type { FileTable } from './table.ts';
import { type FileTables, SOON_MS } from './tables.ts';

/** The number of the change, and for each table the mark of the files that it holds. */
export function toPosition(change: number, marks: ReadonlyMap<string, string>): Position {
  return `${change}#${JSON.stringify([...marks])}`;
}

function fromPosition(position: Position): { change: number; marks: Map<string, string> } {
  // A position left by a source of another type says nothing, and so every table is loaded.
  const [, change = '0', marks = '[]'] = /^(\d+)#(\[.*\])$/s.exec(position) ?? [];
  return { change: Number(change), marks: new Map(JSON.parse(marks)) };
}

/** Whether the table is no longer as it was described. */
export function hasChanged(table: FileTable, described: SourceTable | undefined): boolean {
  const gist = (one?: SourceTable): string => JSON.stringify([one?.name, one?.memo, one?.version, one?.problem]);
  return gist(table.describe()) !== gist(described);
}

interface FollowParts {
  readonly tables: FileTables;
  readonly into: ChangeWriter;
  readonly reporter: Reporter;
  readonly intervalMs: number;
  /** Resolves once the position is acknowledged, or the signal aborts. */
  readonly durable: (position: Position) => Promise<void>;
  readonly signal: AbortSignal;
}

/** Loads each table whenever its files have changed, until the signal aborts. */
export async function followTables(all: readonly SourceTable[], from: Position, parts: FollowParts): Promise<void> {
  const { tables, into, reporter, intervalMs, durable, signal } = parts;
  const wanted = all.filter((table) => !isDocumentTable(table));
  const described = new Map(wanted.map((table) => [table.name, table]));
  let { change, marks } = fromPosition(from);
  marks = new Map(
    wanted.flatMap((table) => {
      const mark = marks.get(table.name);
      return mark === undefined || table.problem || into.anew.has(table) ? [] : [[table.name, mark]];
    }),
  );
  const pauses = new Map<SourceTable, Problem | undefined>();
  let behind: Set<string> | undefined = new Set(described.keys());
  const commit = (): void => into.commit(toPosition(++change, marks));
  const documents = await FileDocuments.open(all, { into, storage: tables.folder.storage, reporter, signal, commit });

  while (!signal.aborted) {
    const startedAt = performance.now();
    const listing = await tables.list(signal);
    // Listing a large folder must not take all of a core.
    const restMs = Math.max(intervalMs, tables.folder.storage.isRemote ? 0 : 10 * (performance.now() - startedAt));
    await documents?.look(tables.documents);
    let [hasNews, isWaiting] = [false, documents?.isWaiting];
    const listed = new Set(Array.from(listing.keys(), ({ name }) => name));
    let mustDescribe = wanted.some(({ name }) => !listed.has(name));
    mustDescribe ||= !documents && tables.documents.length > 0;
    for (const [table, files] of listing) {
      const target = described.get(table.name);
      const reading = await table.look(files, marks.get(table.name), signal);
      if (reading.kind === 'unfinished') {
        isWaiting = true;
        continue;
      }
      if (!target || hasChanged(table, target)) {
        mustDescribe = true;
        continue;
      }
      behind?.delete(table.name);
      const problem = reading.kind === 'fault' && !target.problem ? reading.problem : undefined;
      if (JSON.stringify(problem) !== JSON.stringify(pauses.get(target))) {
        pauses.set(target, problem);
        into.pause(target, problem);
        hasNews = true;
      }
      if (reading.kind !== 'rows') continue;
      into.load(target, reading.select, reading.place);
      marks.set(table.name, reading.mark);
      hasNews = true;
    }
    const position = hasNews ? toPosition(++change, marks) : undefined;
    if (position) into.commit(position);
    if (mustDescribe) throw new TablesChanged('Files have come, gone or changed their columns');
    if (behind?.size === 0 && documents?.isCaughtUp !== false) {
      behind = undefined;
      into.caughtUp();
    }
    // The copies that were just loaded must stay until then.
    if (position) await durable(position);
    else await sleep(isWaiting ? Math.min(SOON_MS, restMs) : restMs, undefined, { signal });
  }
}
