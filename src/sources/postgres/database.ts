import { quoteName, quoteText } from '../../sql/quote.ts';
import { codeOf, FreshetError, present } from '../../support/errors.ts';
import type { Database, DatabaseColumn, Selection } from '../database.ts';
import type { Endpoint } from '../endpoint.ts';
import { distinctNames } from '../names.ts';
import { readProblem } from './access.ts';
import { type CatalogColumn, readTables, readTablesByOid } from './catalog.ts';
import { baseTypeName, readTypes } from './catalog-types.ts';
import { decodeRows, startCopy } from './copy.ts';
import { CopyTextDecoder } from './copy-text.ts';
import { inputsOf } from './generated/expressions.ts';
import { withSizes } from './list.ts';
import { member } from './publication.ts';
import { openSession, type Session } from './session.ts';
import { spool } from './spool.ts';
import { type MappedType, mapType } from './types.ts';

type Field = Pick<CatalogColumn, 'name' | 'type' | 'modifier' | 'dimensions' | 'expressions'>;

// Unlike a replica identity, a deferrable key serves here: it holds at every commit.
const readPrimaryKey = `
  select a.attname as name from pg_index x, unnest(x.indkey::int2[]) with ordinality as k(attnum, place), pg_attribute a
  where x.indrelid = $1 and x.indisprimary and k.place <= x.indnkeyatts and a.attrelid = $1 and a.attnum = k.attnum
  order by k.place`;

// Views and foreign tables, which the source does not follow, can be selected from all the same.
const findRelation = `
  select c.oid, c.relkind in ('r', 'p') as "isTable" from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where n.nspname = $1 and c.relname = $2 and c.relkind in ('r', 'p', 'v', 'm', 'f')`;

/** A plain connection, which prints and maps values as the `postgres` source does. */
export async function openPostgres(endpoint: Endpoint, signal?: AbortSignal): Promise<Database> {
  const { place } = endpoint;
  // Users' queries name their tables as they would in psql.
  const settings = `reset search_path; set default_transaction_read_only = on; set client_encoding = 'UTF8'`;
  const session = await openSession(endpoint, { signal, settings });
  const { explaining } = session;
  const run = (sql: string): Promise<void> => explaining(async () => void (await session.client.query(sql)));
  return {
    dialect: 'postgres',
    defaultSchema: 'public',
    quoteName,
    quoteText,
    list: () =>
      explaining(async () => {
        const { role } = await session.row<{ role: string }>('select current_user as role');
        const tables = await readTables(session, () => true);
        return withSizes(
          session,
          tables.map((catalog) => ({ catalog, problem: readProblem(catalog, role) })),
        );
      }),
    describeTable: (schema, name) => explaining(() => describeTable(session, { schema, name, place })),
    describeQuery: (select) =>
      explaining(() => describeFrom(session, `(${select.replace(/[\s;]+$/, '')}\n) AS query`, place)),
    begin: () => run('begin isolation level repeatable read, read only; select'),
    end: () => run('rollback'),
    async read(selection, clauses, into, room): Promise<number> {
      const rows = startCopy(session, `${selectSql(selection)} ${clauses}`);
      await explaining(() => decodeRows(rows, new CopyTextDecoder(into, typesOf(selection)), room));
      return rows.rows;
    },
    spool(selection, path, count): Promise<string> {
      const rows = startCopy(session, selectSql(selection));
      return explaining(() =>
        spool(rows, path, typesOf(selection), () => {
          count.rows = rows.rows;
        }),
      );
    },
    query: (sql) => explaining(() => session.texts(sql)),
    close: session.close,
  };
}

function selectSql({ from, columns }: Selection): string {
  return `select ${columns.map((column) => column.native.sql).join(', ')} from ${from}`;
}

function typesOf({ columns }: Selection): MappedType[] {
  return columns.map(({ type, decode }) => ({ type, decode, hasEra: /^(DATE|TIMESTAMP)/.test(type) }));
}

async function describeTable(
  session: Session,
  { schema, name, place }: { schema: string; name: string; place: string },
): Promise<Selection> {
  const [relation] = await session.rows<{ oid: number; isTable: boolean }>(findRelation, [schema, name]);
  if (!relation) {
    throw new FreshetError(`The database has no table or view ${schema}.${name}`, {
      place,
      hint: "Check its schema, its spelling and case, and the url's database.",
    });
  }
  const [table] = relation.isTable ? await readTablesByOid(session, [relation.oid]) : [];
  const { from, columns } = table
    ? { from: member(table), columns: await mapFields(session, table.columns) }
    : await describeFrom(session, `${quoteName(schema)}.${quoteName(name)}`, place);
  const key = await session.rows<{ name: string }>(readPrimaryKey, [relation.oid]);
  const renamed = ({ name }: { name: string }): string =>
    present(
      columns.find((column) => column.native.sql === quoteName(name)),
      'a key column',
    ).name;
  return { from, columns, key: key.map(renamed) };
}

async function describeFrom(session: Session, from: string, place: string): Promise<Selection> {
  const { fields } = await session.client.query(`select * from ${from} limit 0`).catch((error: Error) => {
    // Class 42 is syntax errors, unknown names and missing rights.
    if (!codeOf(error)?.startsWith('42')) throw error;
    throw new FreshetError(error.message, { place, hint: 'Try the query in psql, as the same role.' });
  });
  const repeated = fields.find(({ name }, index) => fields.findIndex((field) => field.name === name) !== index);
  if (repeated) {
    throw new FreshetError(`The query has two columns named ${repeated.name}`, { place, hint: 'Rename one with AS.' });
  }
  const columns = await mapFields(
    session,
    fields.map((field) => ({
      name: field.name,
      type: field.dataTypeID,
      modifier: field.dataTypeModifier,
      dimensions: 0,
    })),
  );
  return { from, columns, key: [] };
}

async function mapFields(session: Session, fields: readonly Field[]): Promise<DatabaseColumn[]> {
  const types = await readTypes(
    session,
    fields.map((field) => field.type),
  );
  const names = distinctNames(fields.map((field) => field.name));
  const inputs = inputsOf(fields, names);
  return fields.map((field, place) => {
    const { type, decode } = mapType(field, { types, moneyScale: session.moneyScale });
    const native = { sql: quoteName(field.name), type: baseTypeName(field.type, types) };
    return {
      name: present(names[place], 'a column name'),
      type,
      ...(decode && { decode }),
      ...(inputs[place] && { inputs: inputs[place] }),
      native,
    };
  });
}
