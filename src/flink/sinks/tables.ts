// The tables of JDBC sinks, and the views that readers see them through. The connector creates neither.

import type { MysqlSinkSettings, PostgresSinkSettings } from '../../project/sinks/database.ts';
import { parseType } from '../../sql/types.ts';
import { FreshetError } from '../../support/errors.ts';
import type { JdbcTable } from '../deployments.ts';

interface Server {
  readonly quote: (...parts: string[]) => string;
  readonly storedType: (type: string, isKey: boolean) => string;
  readonly tableOptions: string;
  run(sql: string): Promise<unknown>;
  /** BASE TABLE, VIEW or the like, if the schema has something of that name. */
  kindOf(schema: string, name: string): Promise<string | null | undefined>;
  close(): unknown;
}

function kindSql(schema: string, name: string): string {
  return `select table_type from information_schema.tables where table_schema = ${schema} and table_name = ${name}`;
}

async function connect(
  { type, url }: PostgresSinkSettings | MysqlSinkSettings,
  place: string,
  dir: string,
): Promise<Server> {
  const { signal } = new AbortController();
  if (type === 'postgres') {
    const [{ connect }, { toPostgres }, { quoteName }] = await Promise.all([
      import('../../sinks/postgres/connection.ts'),
      import('../../sinks/postgres/types.ts'),
      import('../../sql/quote.ts'),
    ]);
    const { session, close } = await connect({ url, place, dir }, signal);
    return {
      quote: quoteName,
      storedType: (own, isKey) => toPostgres(parseType(own), isKey).stored,
      tableOptions: '',
      run: (sql) => session.client.query(sql),
      kindOf: async (...names) =>
        (await session.rows<{ table_type: string }>(kindSql('$1', '$2'), names))[0]?.table_type,
      close,
    };
  }
  const [{ connect, quoteText }, { toMysql }, { quoteName }] = await Promise.all([
    import('../../sinks/mysql/connection.ts'),
    import('../../sinks/mysql/types.ts'),
    import('../../sources/mysql/quote.ts'),
  ]);
  const {
    session: { session, collation },
    close,
  } = await connect({ url, place, dir }, signal);
  return {
    quote: quoteName,
    storedType: (own, isKey) => (isKey && own === 'VARCHAR' ? 'varchar(64)' : toMysql(parseType(own)).stored),
    tableOptions: ` character set utf8mb4 collate ${collation}`,
    run: (sql) => session.run(sql),
    kindOf: async (schema, name) => (await session.rows(kindSql(quoteText(schema), quoteText(name))))[0]?.[0],
    close,
  };
}

export class ViewedTable {
  readonly #table: JdbcTable;
  readonly #settings: PostgresSinkSettings | MysqlSinkSettings;
  readonly #dir: string;

  constructor(table: JdbcTable, settings: PostgresSinkSettings | MysqlSinkSettings, projectDir: string) {
    this.#table = table;
    this.#settings = settings;
    this.#dir = projectDir;
  }

  /** `isOurs` says that an earlier deployment made the view. */
  check(isOurs: boolean): Promise<void> {
    const { schema, table, view, sink } = this.#table;
    return this.#using(async (server) => {
      const kind = await server.kindOf(schema, view);
      const taken = kind && !(isOurs && kind === 'VIEW') ? view : (await server.kindOf(schema, table)) && table;
      if (!taken) return;
      throw new FreshetError(`${schema}.${taken} is there already, and no deployment of this project made it.`, {
        place: `sink ${sink}`,
        hint: "If the local warehouse delivers it, stop that and rename or drop the table. Or give the cluster's sink another schema or database.",
      });
    });
  }

  create(): Promise<void> {
    const { schema, table, columns, key } = this.#table;
    return this.#using(async ({ run, quote, storedType, tableOptions }) => {
      // Asking for a schema that is there needs a right that the user may lack.
      if (this.#settings.type === 'postgres') await run(`create schema ${quote(schema)}`).catch(() => {});
      const list = columns.map(({ stored, type }) => `${stored} ${storedType(type, key.includes(stored))}`);
      await run(
        `create table ${quote(schema, table)} (${list.join(', ')}, primary key (${key.join(', ')}))${tableOptions}`,
      );
    });
  }

  publish(): Promise<void> {
    const { schema, table, view, columns } = this.#table;
    return this.#using(async ({ run, quote }) => {
      const list = columns.map(({ stored, name }) => `${stored} as ${quote(name)}`);
      const create = `create or replace view ${quote(schema, view)} as select ${list.join(', ')} from ${quote(schema, table)}`;
      // PostgreSQL replaces a view only by one that keeps its columns. The two statements are one transaction.
      await run(create).catch((error: { code?: string }) =>
        error.code === '42P16' ? run(`drop view ${quote(schema, view)}; ${create}`) : Promise.reject(error),
      );
    });
  }

  remove(withView: boolean): Promise<void> {
    const { schema, table, view } = this.#table;
    return this.#using(async ({ run, quote }) => {
      if (withView) await run(`drop view if exists ${quote(schema, view)}`);
      await run(`drop table if exists ${quote(schema, table)}`);
    });
  }

  async #using(work: (server: Server) => Promise<void>): Promise<void> {
    const place = `sink ${this.#table.sink}`;
    const server = await connect(this.#settings, place, this.#dir);
    try {
      await work(server);
    } catch (cause) {
      if (cause instanceof FreshetError) throw cause;
      throw new FreshetError((cause as Error).message, {
        place,
        hint: "Put that right in the sink's database, and run the command again.",
        cause,
      });
    } finally {
      await server.close();
    }
  }
}
