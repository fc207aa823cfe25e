import { type Problem, present } from '../../support/errors.ts';
import { optionsFor, warehouseSchema } from '../selection.ts';
import type { SourceTable } from '../source.ts';
import { loggingProblem, ownershipProblem, readProblem } from './access.ts';
import type { CatalogColumn, CatalogTable } from './catalog.ts';
import { keyOf, noSharedKey, refusedWrites } from './identity.ts';
import { distinctNames } from './names.ts';
import type { Origin } from './origin.ts';
import { coverageProblem, type Publication, streamedColumns } from './publication.ts';
import { type MappedType, mapType, type TypeContext } from './types.ts';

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

export interface TableContext extends TypeContext {
  readonly origin: Origin;
  readonly version: number;
  readonly role: string;
  /** The administrator's publication, if there is one. */
  readonly given: Publication | undefined;
  /** Freshet is to publish the table itself. */
  readonly mustOwn: boolean;
}

/** Decides how a table is followed under `name`, or why it cannot be. */
export function surveyTable(table: CatalogTable, name: string, context: TableContext): SurveyedTable {
  const { origin, version, role, given } = context;
  const streamed = streamedColumns(table, given, version);
  const ownKey = keyOf(table, streamed);
  const key = (ownKey?.length === 0 ? optionsFor(origin.settings, table.schema, table.name).key : ownKey) ?? [];
  const places = key.map((keyName) => streamed.findIndex((column) => column.name === keyName));
  const unknown = key.find((_, index) => places[index] === -1);
  const refusal = refusedWrites(table, streamed, version);
  const problem =
    loggingProblem(table) ??
    refusal ??
    (ownKey ? undefined : noSharedKey(table)) ??
    (unknown === undefined ? undefined : unknownKeyProblem(table, unknown)) ??
    readProblem(table, role) ??
    (given && coverageProblem(table, given, origin.publication)) ??
    (context.mustOwn ? ownershipProblem(table, role) : undefined);

  const names = distinctNames(streamed.map((column) => column.name));
  const nameAt = (place: number): string => present(names[place], 'a column name');
  const types = streamed.map((column) => mapType(column, context));
  return {
    catalog: table,
    described: {
      schema: warehouseSchema(origin.context.name, table.schema),
      name,
      columns: types.map(({ type, decode }, place) => ({ name: nameAt(place), type, ...(decode && { decode }) })),
      key: unknown === undefined ? places.map(nameAt) : [],
      ...(problem && { problem }),
    },
    columns: streamed.map((column, place) => ({ ...column, hasEra: types[place]?.hasEra })),
    key: places,
    breaksWrites: refusal !== undefined,
  };
}

/** Whether a publication made as Freshet makes them can take the table, with no harm to the application. */
export function isPublishable(table: CatalogTable, version: number): boolean {
  return !loggingProblem(table) && !refusedWrites(table, streamedColumns(table, undefined, version), version);
}

function unknownKeyProblem(table: CatalogTable, unknown: string): Problem {
  return {
    message: `The key given for ${table.root.sqlName} names ${unknown}, which is not one of its streamed columns`,
    hint: "Correct `key` in the source's options in freshet.yaml.",
  };
}
