import type { MysqlTableOptions } from '../../project/sources/mysql.ts';
import { digestOf } from '../../support/digest.ts';
import { type Problem, present } from '../../support/errors.ts';
import { forAdministrator } from '../../support/hints.ts';
import { distinctNames } from '../names.ts';
import type { Placement } from '../placement.ts';
import { hiddenColumns } from '../selection.ts';
import type { SourceTable } from '../source.ts';
import type { Link } from './cascades/graph.ts';
import { type CatalogTable, placeOf, sqlName } from './catalog.ts';
import { inputsOf } from './generated.ts';
import { hasDoubtfulLabels } from './labels.ts';
import { quoteName } from './quote.ts';
import { type Server, settingHint } from './server.ts';
import type { TableName } from './tokens.ts';
import { asText, mapType } from './types.ts';

export interface SurveyedTable {
  readonly catalog: CatalogTable;
  readonly described: SourceTable;
  /** The key's places among the columns. */
  readonly key: readonly number[];
  /** The links that can change its rows. */
  readonly influences: readonly Link[];
  readonly hasHiddenColumns: boolean;
}

interface TableContext {
  readonly server: Server;
  readonly placement: Placement<MysqlTableOptions>;
  readonly influences: readonly Link[];
}

/** Decides how a table is followed, or why it cannot be. */
export function surveyTable(catalog: CatalogTable, context: TableContext): SurveyedTable {
  const { server, placement, influences } = context;
  const { options, ...label } = placement;
  const keyNames = catalog.key.length > 0 ? catalog.key : (options.key ?? []);
  const unknown = keyNames.find((name) => placeOf(catalog, name) < 0);
  const key = unknown === undefined ? keyNames.map((name) => placeOf(catalog, name)) : [];
  const textNames = Object.keys(options.types ?? {});
  const texts = textNames.map((name) => placeOf(catalog, name)).sort();
  const problem =
    readProblem(catalog, server) ??
    storageProblem(catalog) ??
    logProblem(catalog, server) ??
    parentProblem(catalog, influences, server) ??
    (unknown === undefined ? undefined : unknownKeyProblem(catalog, unknown)) ??
    overrideProblem(catalog, textNames);

  const names = distinctNames(catalog.columns.map(({ name }) => name));
  const nameAt = (place: number): string => present(names[place], 'a column name');
  const inputs = inputsOf(catalog.columns);
  const columns = catalog.columns.map((column, place) => {
    const mapped = mapType(column.type);
    const { type, decode } = (texts.includes(place) && asText(mapped)) || mapped;
    return { name: nameAt(place), type, ...(decode && { decode }), ...(inputs[place] && { inputs: inputs[place] }) };
  });
  const version = digestOf([catalog.schema, catalog.columns, key, texts, influences.map(meaningOf).sort()], 12);
  const described = { ...label, columns, key: key.map(nameAt), version, ...(problem && { problem }) };
  return { catalog, described, key, influences, hasHiddenColumns: hiddenColumns(options).length > 0 };
}

/** Everything that reading a link's cascades from the log rests on. A parent may gain columns at its end. */
function meaningOf({ child, columns, parent, parentName, parentColumns, onDelete, onUpdate }: Link): string {
  const referred = parentColumns.map((place) => [place, parent?.columns[place]?.type]);
  return JSON.stringify([sqlName(child), columns, parentName, referred, onDelete, onUpdate]);
}

const grantSelect = (table: TableName, { account }: Server): string =>
  forAdministrator([`GRANT SELECT ON ${sqlName(table)} TO ${account}`]);

function readProblem(table: CatalogTable, server: Server): Problem | undefined {
  if (table.isReadable) return undefined;
  return {
    message: `The user ${server.account} may not read all of ${sqlName(table)}`,
    hint: grantSelect(table, server),
  };
}

function storageProblem(table: CatalogTable): Problem | undefined {
  const name = sqlName(table);
  if (table.engine !== 'InnoDB') {
    return {
      message: `${name} is a ${table.engine} table, which cannot be read as of one moment`,
      hint: forAdministrator([`ALTER TABLE ${name} ENGINE = InnoDB`]),
    };
  }
  if (table.isSystemVersioned) {
    return {
      message: `${name} is system-versioned, so its log mixes past rows with present ones`,
      hint: 'List it under `exclude`, and read it with a source of type poll.',
    };
  }
  if (table.columns.some(({ type }) => type.endsWith('/* mariadb-5.3 */'))) {
    return {
      message: `${name} stores times in the format of MariaDB 5.3, which the log does not describe`,
      hint: forAdministrator(['SET GLOBAL mysql56_temporal_format = ON', `ALTER TABLE ${name} FORCE`]),
    };
  }
  return undefined;
}

function logProblem(table: CatalogTable, server: Server): Problem | undefined {
  if (!server.logs(table.schema)) return unloggedProblem(table.schema);
  const doubtful = server.variables.binlog_row_metadata === 'FULL' ? undefined : table.columns.find(hasDoubtfulLabels);
  return (
    doubtful && {
      message: `A label of ${sqlName(table)}.${quoteName(doubtful.name)} has a ?, which is also how the catalog shows an emoji`,
      hint: settingHint(server, 'binlog_row_metadata', "'FULL'"),
    }
  );
}

function unloggedProblem(schema: string): Problem {
  return {
    message: `The server leaves the database ${schema} out of its log`,
    hint: "Change binlog_do_db or binlog_ignore_db in the server's option file, and restart the server.",
  };
}

function parentProblem(table: CatalogTable, influences: readonly Link[], server: Server): Problem | undefined {
  const unlogged = influences.find(({ parentName }) => !server.logs(parentName.schema));
  if (unlogged) return unloggedProblem(unlogged.parentName.schema);
  const unseen = influences.find(({ parent }) => !parent)?.parentName;
  return (
    unseen && {
      message: `Changes cascade to ${sqlName(table)} from ${sqlName(unseen)}, which is missing or which the user ${server.account} may not read`,
      hint: grantSelect(unseen, server),
    }
  );
}

function unknownKeyProblem(table: CatalogTable, unknown: string): Problem {
  return {
    message: `The key given for ${sqlName(table)} names ${unknown}, which is not one of its columns`,
    hint: "Correct `key` in the source's options in freshet.yaml.",
  };
}

function overrideProblem(table: CatalogTable, names: readonly string[]): Problem | undefined {
  const wrong = names.find((name) => !asText(mapType(table.columns[placeOf(table, name)]?.type ?? '')));
  if (wrong === undefined) return undefined;
  return {
    message: `The option \`types\` names ${wrong}, which is not a date, time, decimal or JSON column of ${sqlName(table)}`,
    hint: "Correct it in the source's options in freshet.yaml.",
  };
}
