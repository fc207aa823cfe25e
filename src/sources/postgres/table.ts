import type { PostgresTableOptions } from '../../project/sources/postgres.ts';
import { type Problem, present } from '../../support/errors.ts';
import { distinctNames } from '../names.ts';
import type { Placement } from '../placement.ts';
import { revealingColumns } from '../privacy/generated.ts';
import { hiddenColumns } from '../selection.ts';
import { loggingProblem, ownershipProblem, readProblem } from './access.ts';
import type { CatalogColumn, CatalogTable } from './catalog.ts';
import { baseTypeName, type Printing, printingOf } from './catalog-types.ts';
import { inputsOf } from './generated/expressions.ts';
import { whyLeftOut } from './generated/problems.ts';
import { deferrableKeyProblem, keyOf, noSharedKey, refusedWrites } from './identity.ts';
import type { Origin } from './origin.ts';
import { coverageProblem, type Membership, membershipOf, type Publication, streamedColumns } from './publication.ts';
import { type MappedType, mapType, type TypeContext } from './types.ts';

export interface SurveyedColumn extends CatalogColumn {
  /** Its name in the warehouse. */
  readonly label: string;
  /** If it is generated: the labels of the columns that it reads. */
  readonly inputs: readonly string[] | undefined;
  readonly baseType: string;
  readonly printing: Printing;
  /** It is generated, and the log omits it. */
  readonly isComputed: boolean;
  readonly isExcluded: boolean;
  /** Its values decide its scale: it is a `numeric` with no precision, and neither excluded nor masked. */
  readonly isGauged: boolean;
  /** The scale matters only to a `numeric` with no precision. */
  readonly mapped: (scale?: number) => MappedType;
}

export interface SurveyedTable extends Placement<PostgresTableOptions> {
  readonly catalog: CatalogTable;
  /** The columns that are mirrored. */
  readonly columns: readonly SurveyedColumn[];
  /** The key's places among them. */
  readonly key: readonly number[];
  readonly hasHiddenColumns: boolean;
  readonly hasRawText: boolean;
  readonly problem: Problem | undefined;
  readonly warnings: readonly Problem[];
  /** Its version changes with the publication's own. */
  readonly membership: Membership | undefined;
}

export interface TableContext extends TypeContext {
  readonly origin: Origin;
  readonly version: number;
  readonly role: string;
  readonly publication: Publication | undefined;
  /** Freshet is to publish the table itself. */
  readonly mustOwn: boolean;
}

/** Decides how a table is followed, or why it cannot be. */
export function surveyTable(
  table: CatalogTable,
  { schema, name, options }: Placement<PostgresTableOptions>,
  context: TableContext,
): SurveyedTable {
  const { origin, version, role, publication, types } = context;
  const given = origin.ownsPublication ? undefined : publication;
  const streamed = streamedColumns(table, given, version);
  const ownKey = keyOf(table, streamed);
  const key = (ownKey?.length === 0 ? options.key : ownKey) ?? [];
  const labels = distinctNames(table.columns.map((column) => column.name));
  const inputs = inputsOf(table.columns, labels);
  const labelled = labels.map((label, place) => ({ name: label, inputs: inputs[place] }));
  const excluded = [...(options.exclude_columns ?? []), ...revealingColumns(labelled, options).keys()];
  const hidden = [...hiddenColumns(options), ...excluded];
  const omissions = table.columns.map((column, place) =>
    streamed.includes(column) || excluded.includes(present(labels[place], 'a column name'))
      ? undefined
      : whyLeftOut(table, column, { hasKey: key.length > 0, role }),
  );
  const columns = table.columns.flatMap((column, place): SurveyedColumn | [] => {
    if (omissions[place]) return [];
    const label = present(labels[place], 'a column name');
    const override = Object.entries(options.types ?? {}).find(([overridden]) => overridden === label)?.[1];
    const usual = mapType(column, { override, ...context });
    const mapped = (scale?: number): MappedType =>
      usual.digits === 'any' && scale !== undefined ? mapType(column, { scale, override, ...context }) : usual;
    // Every look does this for every column, and V8 is 40 times slower to add keys after a spread than before it.
    return {
      label,
      inputs: inputs[place],
      baseType: baseTypeName(column.type, types),
      printing: printingOf(column.type, types),
      isComputed: !streamed.includes(column),
      isExcluded: excluded.includes(label),
      isGauged: usual.digits === 'any' && !hidden.includes(label),
      mapped,
      ...column,
    };
  });
  const places = key.map((keyName) => columns.findIndex((column) => column.name === keyName && !column.isComputed));
  const unknown = key.find((_, index) => places[index] === -1);
  const problem =
    loggingProblem(table) ??
    refusedWrites(table, streamed, version) ??
    (ownKey ? undefined : noSharedKey(table)) ??
    (unknown === undefined ? undefined : unknownKeyProblem(table, unknown)) ??
    (key === ownKey ? undefined : deferrableKeyProblem(table, key)) ??
    overrideProblem(table, columns, places, options) ??
    readProblem(table, role) ??
    (given && coverageProblem(table, given, origin.publication)) ??
    (context.mustOwn ? ownershipProblem(table, role) : undefined);
  const membership = membershipOf(table, publication);
  return {
    catalog: table,
    schema,
    name,
    options,
    columns,
    key: unknown === undefined ? places : [],
    hasHiddenColumns: hidden.length > 0,
    hasRawText: !!context.hasRawText,
    problem,
    warnings: omissions.filter((found) => !!found),
    membership: membership && { ...membership, version: `${publication?.version} ${membership.version}` },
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

function overrideProblem(
  { root }: CatalogTable,
  columns: readonly SurveyedColumn[],
  key: readonly number[],
  { types = {} }: PostgresTableOptions,
): Problem | undefined {
  const faultOf = (label: string, override: string): string | undefined => {
    const place = columns.findIndex((column) => column.label === label);
    const column = columns[place];
    if (!column) return 'which is not one of its mirrored columns';
    if (override !== 'double') return undefined;
    if (key.includes(place)) return 'which is in its key, where double could make two rows one';
    return column.mapped().type.startsWith('DOUBLE') ? undefined : 'which is not numeric, so it cannot be double';
  };
  for (const [label, override] of Object.entries(types)) {
    const fault = faultOf(label, override);
    const hint = "Correct `types` in the source's options in freshet.yaml.";
    if (fault) return { message: `The types given for ${root.sqlName} name ${label}, ${fault}`, hint };
  }
  return undefined;
}
