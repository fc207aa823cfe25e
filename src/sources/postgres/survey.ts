import { FreshetError, type Problem } from '../../support/errors.ts';
import { placeTables } from '../placement.ts';
import { selectorOf } from '../selection.ts';
import { type CatalogTable, readTables, readTablesByOid } from './catalog.ts';
import { type CatalogType, readTypes } from './catalog-types.ts';
import type { Origin } from './origin.ts';
import { operationsProblem, type Publication, publicationNeeded, readPublication } from './publication.ts';
import { readServer, requireVersion, type ServerFacts, serverProblems } from './server.ts';
import type { Session } from './session.ts';
import { isPublishable, type SurveyedTable, surveyTable, type TableContext } from './table.ts';

/** What the source's database holds now, and how each chosen table would be followed. */
export interface Survey {
  readonly server: ServerFacts;
  readonly publication: Publication | undefined;
  readonly context: TableContext;
  readonly tables: readonly SurveyedTable[];
  /** Chosen tables that are passed over because the role may not read them. */
  readonly unreadable: readonly CatalogTable[];
  /** What keeps every table from being followed. */
  readonly obstacles: readonly Problem[];
}

export async function survey(session: Session, origin: Origin): Promise<Survey> {
  requireVersion(session, origin);
  const { settings } = origin;
  const { version, moneyScale, hasRawText } = session;
  const server = await readServer(session);
  const publication = await readPublication(session, origin.publication);
  const chosen = await readTables(session, selectorOf(settings));
  const types = await typesOf(session, chosen);

  const isListed = (table: CatalogTable): boolean => table.isReadable || settings.tables !== undefined;
  const listed = chosen.filter((table) => isListed(table) && table.columns.length > 0);
  const given = origin.ownsPublication ? undefined : publication;
  const mayPublish = server.canPublish && (listed.length === 0 || listed.some((table) => table.isOwned));
  const mustOwn = origin.ownsPublication && mayPublish;
  const context = { origin, version, role: server.role, publication, mustOwn, types, moneyScale, hasRawText };
  const tables = placeTables(origin.context.name, settings, listed).map(([table, placement]) =>
    surveyTable(table, placement, context),
  );

  const obstacles = serverProblems(server, version);
  if (!mustOwn && !given) {
    const members = (listed.length > 0 ? listed : chosen).filter((table) => isPublishable(table, version));
    obstacles.push(publicationNeeded(origin, members, version));
  }
  const operations = given && operationsProblem(given, origin.publication);
  if (operations) obstacles.push(operations);
  return { server, publication, context, tables, unreadable: chosen.filter((table) => !isListed(table)), obstacles };
}

/** One table of an earlier survey as it is now, under the same name. Costs little however many tables there are. */
export async function surveyAgain(session: Session, earlier: Survey, table: SurveyedTable): Promise<SurveyedTable[]> {
  const found = await readTablesByOid(session, [table.catalog.root.oid]);
  const publication = await readPublication(session, earlier.context.origin.publication);
  const context = { ...earlier.context, publication, types: await typesOf(session, found) };
  return found
    .filter(({ root }) => root.sqlName === table.catalog.root.sqlName)
    .map((catalog) => surveyTable(catalog, table, context));
}

function typesOf(session: Session, tables: readonly CatalogTable[]): Promise<Map<number, CatalogType>> {
  return readTypes(
    session,
    tables.flatMap((table) => table.columns.map((column) => column.type)),
  );
}

export function requireNoObstacle({ obstacles: [obstacle] }: Survey, origin: Origin): void {
  if (obstacle) throw new FreshetError(obstacle.message, { place: origin.place, hint: obstacle.hint });
}

export function followedTables({ tables }: Survey): SurveyedTable[] {
  return tables.filter((table) => !table.problem);
}
