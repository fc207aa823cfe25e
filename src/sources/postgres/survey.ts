import { FreshetError, type Problem, present } from '../../support/errors.ts';
import { isSelected } from '../selection.ts';
import { type CatalogTable, type CatalogType, readTables, readTypes } from './catalog.ts';
import { distinctNames } from './names.ts';
import type { Origin } from './origin.ts';
import { operationsProblem, type Publication, publicationNeeded, readPublication } from './publication.ts';
import { readServer, requireVersion, type ServerFacts, serverProblems } from './server.ts';
import type { Session } from './session.ts';
import { isPublishable, type SurveyedTable, surveyTable } from './table.ts';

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
  const { settings } = origin;
  const { version, moneyScale } = session;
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
  const mustOwn = origin.ownsPublication && mayPublish;
  const context = { origin, version, role: server.role, given, mustOwn, types, moneyScale };
  const names = distinctNames(
    listed.map((table) => table.name),
    listed.map((table) => table.schema),
  );
  const tables = listed.map((table, index) => surveyTable(table, present(names[index], 'a table name'), context));

  const obstacles = serverProblems(server);
  if (!mustOwn && !given) {
    const members = (listed.length > 0 ? listed : chosen).filter((table) => isPublishable(table, version));
    obstacles.push(publicationNeeded(origin, members, version));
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
