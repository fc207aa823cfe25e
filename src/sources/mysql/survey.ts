import { placeTables } from '../placement.ts';
import { selectorOf } from '../selection.ts';
import { type SourceTable, TablesChanged } from '../source.ts';
import { CascadeGraph } from './cascades/graph.ts';
import { type CatalogTable, readEntries, readTables } from './catalog.ts';
import type { Origin } from './origin.ts';
import { readServer, type Server } from './server.ts';
import type { Session } from './session.ts';
import { type SurveyedTable, surveyTable } from './table.ts';
import type { TableName } from './tokens.ts';

/** The server and the chosen tables, as they are now. */
export interface Survey {
  readonly server: Server;
  readonly tables: readonly SurveyedTable[];
  /** The chosen tables, and every table whose changes may cascade to them. */
  readonly watched: readonly CatalogTable[];
  readonly graph: CascadeGraph;
  /** Finds a watched table as the server would. */
  readonly find: (name: TableName) => CatalogTable | undefined;
}

export async function survey(session: Session, origin: Origin): Promise<Survey> {
  const { settings, context } = origin;
  const { database } = session;
  const selects = selectorOf(settings, database);
  const isChosen = ({ schema, name }: TableName): boolean => selects(schema, name);
  const server = await readServer(session);
  const idOf = ({ schema, name }: TableName): string =>
    server.ignoresNameCase ? `${schema}\0${name}`.toLowerCase() : `${schema}\0${name}`;
  const entries = new Map((await readEntries(session)).map((entry) => [idOf(entry), entry]));

  const watched = new Map<string, CatalogTable>();
  const wanted = new Set([...entries.values()].filter(isChosen));
  for (let unread = [...wanted]; unread.length > 0; ) {
    const count = wanted.size;
    for (const table of await readTables(session, unread)) {
      watched.set(idOf(table), table);
      for (const { parent } of table.foreignKeys) {
        const entry = entries.get(idOf(parent));
        if (entry) wanted.add(entry);
      }
    }
    unread = [...wanted].slice(count);
  }
  const find = (name: TableName): CatalogTable | undefined => watched.get(idOf(name));
  const graph = new CascadeGraph([...watched.values()], find);
  const influences = graph.influences();

  const placed = placeTables(context.name, settings, [...watched.values()].filter(isChosen), database);
  const tables = placed.map(([table, placement]) =>
    surveyTable(table, { server, placement, influences: influences.get(table) ?? [] }),
  );
  return { server, tables, watched: [...watched.values()], graph, find };
}

const identityOf = ({ schema, name, version, problem }: SourceTable): string =>
  JSON.stringify([schema, name, version, problem?.message]);

/** Those of the given tables that are still as described, each under its given description. */
export function matchTables(current: Survey, given: readonly SourceTable[]): SurveyedTable[] {
  const byIdentity = new Map(current.tables.map((table) => [identityOf(table.described), table]));
  return given.flatMap((described) => {
    const table = byIdentity.get(identityOf(described));
    return table ? [{ ...table, described }] : [];
  });
}

export function requireTables(current: Survey, given: readonly SourceTable[]): SurveyedTable[] {
  const matched = matchTables(current, given);
  if (matched.length === given.length && matched.length === current.tables.length) return matched;
  throw new TablesChanged('The tables have changed');
}
