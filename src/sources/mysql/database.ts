import { FreshetError } from '../../support/errors.ts';
import type { Database, DatabaseColumn, Selection } from '../database.ts';
import type { Endpoint } from '../endpoint.ts';
import { distinctNames } from '../names.ts';
import { errorNumber, numberOf } from './errors.ts';
import { inputsOf } from './generated.ts';
import { listTables } from './listing.ts';
import { quoteName, quoteText } from './quote.ts';
import { type RowQuery, readRows } from './read-rows.ts';
import { resultType } from './result-type.ts';
import { Session } from './session.ts';
import { spoolRows } from './spool.ts';
import { mapType } from './types.ts';

/** A plain connection, which prints and maps values as the `mysql` source does. */
export async function openMysql(endpoint: Endpoint, signal?: AbortSignal): Promise<Database> {
  const { place } = endpoint;
  const session = await Session.open(endpoint, signal);
  /** An error from the server, about SQL that the user wrote or chose, is theirs to mend. */
  const refuse = (error: unknown, hint: string): never => {
    const isTheirs = !(error instanceof FreshetError) && (numberOf(error) ?? 0) >= errorNumber.databaseDenied;
    throw isTheirs ? new FreshetError((error as Error).message, { place, hint }) : error;
  };
  return {
    dialect: 'mysql',
    defaultSchema: session.database,
    quoteName,
    quoteText,
    list: () => listTables(session),
    describeTable: (schema, name) =>
      describeTable(session, schema, name).catch((error) => refuse(error, "Check the table's name.")),
    describeQuery: (select) => describeQuery(session, select).catch((error) => refuse(error, 'Correct the query.')),
    begin: async () => void (await session.rows('START TRANSACTION WITH CONSISTENT SNAPSHOT')),
    end: async () => void (await session.rows('ROLLBACK')),
    read: (selection, clauses, into, room) =>
      readRows(session, queryOf(selection, clauses), { into, areNew: false, room: () => room() }),
    spool(selection, path, count): Promise<string> {
      const onProgress = (rows: number): void => {
        count.rows = rows;
      };
      return spoolRows(session, queryOf(selection), { path, columns: selection.columns, onProgress });
    },
    query: (sql) => session.scan(sql),
    close: async () => session.close(),
  };
}

function queryOf({ columns, from }: Selection, clauses = ''): RowQuery {
  return { columns: columns.map(({ native }) => native), rest: `${from} ${clauses}` };
}

function columnsOf(
  names: readonly string[],
  types: readonly string[],
  inputs: readonly (string[] | undefined)[] = [],
): DatabaseColumn[] {
  return distinctNames(names).map((name, index) => {
    const native = { sql: quoteName(names[index] ?? ''), type: types[index] ?? '' };
    const { type, decode } = mapType(native.type);
    return { name, type, ...(decode && { decode }), ...(inputs[index] && { inputs: inputs[index] }), native };
  });
}

async function describeTable(session: Session, schema: string, table: string): Promise<Selection> {
  const from = quoteName(schema, table);
  const rows = await session.rows(`SHOW COLUMNS FROM ${from}`);
  const names = rows.map(([name]) => name ?? '');
  const generated = rows.some((row) => /VIRTUAL|STORED|PERSISTENT/.test(row[5] ?? ''))
    ? await session.rows(`SELECT column_name, generation_expression FROM information_schema.columns
        WHERE table_schema = ${quoteText(schema)} AND table_name = ${quoteText(table)}`)
    : [];
  const expressionOf = (name: string): string | undefined => generated.find(([own]) => own === name)?.[1] ?? undefined;
  const columns = columnsOf(
    names,
    rows.map(([, type]) => type ?? ''),
    inputsOf(names.map((name) => ({ name, expression: expressionOf(name) }))),
  );
  return { from, columns, key: columns.filter((_, index) => rows[index]?.[3] === 'PRI').map(({ name }) => name) };
}

async function describeQuery(session: Session, select: string): Promise<Selection> {
  const from = `(${select.replace(/[\s;]+$/, '')}\n) AS freshet_query`;
  const fields = await session.fields(`SELECT * FROM ${from} LIMIT 0`);
  const names = fields.map(({ name }) => name);
  return { from, columns: columnsOf(names, fields.map(resultType)), key: [] };
}
