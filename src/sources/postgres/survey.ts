import { FreshetError, type Problem, present } from '../../support/errors.ts';
import { isSelected, optionsFor, warehouseSchema } from '../selection.ts';
import type { SourceTable } from '../source.ts';
import { loggingProblem, ownershipProblem, readProblem } from './access.ts';
import { type CatalogColumn, type CatalogTable, type CatalogType, readTables, readTypes } from './catalog.ts';
import { keyOf, noSharedKey, refusedWrites } from './identity.ts';
import { distinctNames } from './names.ts';
import type { Origin } from './origin.ts';
import {
  coverageProblem,
  operationsProblem,
  type Publication,
  publicationNeeded,
  readPublication,
  streamedColumns,
} from './publication.ts';
import { readServer, requireVersion, type ServerFacts, serverProblems } from './server.ts';
import type { Session } from './session.ts';
import { type MappedType, mapType } from './types.ts';

export interface SurveyedTable {
  readonly catalog: CatalogTable;
  readonly described: SourceTable;
  /** The columns that are copied and streamed, in the order of the description's. */
  readonly columns: readonly (CatalogColumn & Pick<MappedType, 'hasEra'>)[];
  /** The key's places among them. */
  readonly key: readonly number[];
  /** Publishing it would make the application's own writes fail. */
  readonly breaksWrites: boolean;
}

/** What the source's database holds now, and how each chosen table would be followed. */
export interface Survey {
  readonly server: ServerFacts;
  readonly publication: Publication | undefined;
  readonly types: ReadonlyMap<number, CatalogType>;
  readonly tables: readonly SurveyedTable[];
  /** Chosen tables that are passed over because the role may not read them. */
  readonly unreadable: readonly CatalogTable[];
  /** What keeps every table from being followed. */
  readonly obstacles: readonly Problem[];
}

export async function survey(session: Session, origin: Origin): Promise<Survey> {
  requireVersion(session, origin);
  const { settings, context } = origin;
  const server = await readServer(session);
  const publication = await readPublication(session, origin.publication);
  const chosen = await readTables(session, (schema, name) => isSelected(settings, schema, name));
  const types = await readTypes(
    session,
    chosen.flatMap((table) => table.columns.map((column) => column.type)),
  );

  const isListed = (table: CatalogTable): boolean => table.isReadable || settings.tables !== undefined;
  const listed = chosen.filter((table) => isListed(table) && table.columns.length > 0);
  const given = origin.ownsPublication ? undefined : publication;
  const mayPublish = server.canPublish && (listed.length === 0 || listed.some((table) => table.isOwned));
  const schemas = listed.map((table) => warehouseSchema(context.name, table.schema));
  const names = distinctNames(
    listed.map((table) => table.name),
    schemas,
  );

  const tables = listed.map((table, index): SurveyedTable => {
    const streamed = streamedColumns(table, given, session.version);
    const ownKey = keyOf(table, streamed);
    const key = ownKey?.length === 0 ? (optionsFor(settings, table.schema, table.name).key ?? []) : (ownKey ?? []);
    const places = key.map((name) => streamed.findIndex((column) => column.name === name));
    const refusal = refusedWrites(table, streamed, session.version);
    const problem =
      loggingProblem(table) ??
      refusal ??
      (ownKey ? unknownKeyProblem(table, key[places.indexOf(-1)]) : noSharedKey(table)) ??
      readProblem(table, server.role) ??
      (given && coverageProblem(table, given, origin.publication)) ??
      (origin.ownsPublication && mayPublish ? ownershipProblem(table, server.role) : undefined);
    const columnNames = distinctNames(streamed.map((column) => column.name));
    const nameAt = (place: number): string => present(columnNames[place], 'a column name');
    const mapped = streamed.map((column) => mapType(column, { types, moneyScale: session.moneyScale }));
    return {
      catalog: table,
      described: {
        schema: present(schemas[index], 'a schema'),
        name: present(names[index], 'a table name'),
        columns: mapped.map(({ type, decode }, place) => ({ name: nameAt(place), type, ...(decode && { decode }) })),
        key: places.includes(-1) ? [] : places.map(nameAt),
        ...(problem && { problem }),
      },
      columns: streamed.map((column, place) => ({ ...column, hasEra: mapped[place]?.hasEra })),
      key: places,
      breaksWrites: refusal !== undefined,
    };
  });

  const obstacles = serverProblems(server);
  if (origin.ownsPublication ? !mayPublish : !publication) {
    const candidates = listed.length > 0 ? listed : chosen;
    const isSafe = (table: CatalogTable): boolean =>
      !loggingProblem(table) &&
      !refusedWrites(table, streamedColumns(table, undefined, session.version), session.version);
    obstacles.push(publicationNeeded(origin, candidates.filter(isSafe), session.version));
  }
  const operations = given && operationsProblem(given, origin.publication);
  if (operations) obstacles.push(operations);
  return { server, publication, types, tables, unreadable: chosen.filter((table) => !isListed(table)), obstacles };
}

export function requireNoObstacle({ obstacles: [obstacle] }: Survey, origin: Origin): void {
  if (obstacle) throw new FreshetError(obstacle.message, { place: origin.place, hint: obstacle.hint });
}

export function followedTables({ tables }: Survey): SurveyedTable[] {
  return tables.filter((table) => !table.described.problem);
}

function unknownKeyProblem(table: CatalogTable, unknown: string | undefined): Problem | undefined {
  if (unknown === undefined) return undefined;
  return {
    message: `The key given for ${table.root.sqlName} names ${unknown}, which is not one of its streamed columns`,
    hint: "Correct `key` in the source's options in freshet.yaml.",
  };
}
