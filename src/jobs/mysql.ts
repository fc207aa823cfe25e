import type { Endpoint } from '../sources/endpoint.ts';
import { numberOf } from '../sources/mysql/errors.ts';
import { quoteName } from '../sources/mysql/quote.ts';
import { Session } from '../sources/mysql/session.ts';
import { readUrl, requireHost } from '../sources/mysql/url.ts';
import { digestOf } from '../support/digest.ts';
import { dialect, MysqlChannel } from './mysql-channel.ts';
import { ownStatement } from './statement.ts';
import { type Channel, ledgerNames, type Target } from './target.ts';

const driverOptions = {
  multipleStatements: true,
  typeCast: true,
  dateStrings: true,
  jsonStrings: true,
  supportBigNumbers: true,
  bigNumberStrings: true,
  maxPreparedStatements: 256,
};

/** The server's own rules apply, except that no value is cut to fit. */
function settingsSql({ isMariaDb }: Session): string {
  const isolation = isMariaDb ? 'tx_isolation' : 'transaction_isolation';
  const restored = [isolation, isMariaDb ? 'max_statement_time' : 'max_execution_time'].map(
    (name) => `${name} = default`,
  );
  return `set sql_mode = concat_ws(',', nullif(@@global.sql_mode, ''), 'STRICT_ALL_TABLES'), ${restored.join(', ')};
    set session transaction read write`;
}

/** Syntax, names, rights and values, by the class of their SQLSTATE. A limit on connections has 42000 too. */
function isPermanent(error: unknown): boolean {
  return (
    /^(0A|21|22|42)/.test((error as { sqlState?: string }).sqlState ?? '') &&
    ![1203, 1226].includes(numberOf(error) ?? 0)
  );
}

export function mysqlTarget(endpoint: Endpoint, schema: string | undefined): Target {
  requireHost(endpoint);
  const home = schema ?? readUrl(endpoint).config.database;
  // A lock's name holds for the whole server.
  const lockName = (id: string): string => `'freshet ${digestOf([home, id])}'`;
  return {
    dialect,
    ledger: {
      jobs: quoteName(home, ledgerNames.jobs),
      windows: quoteName(home, ledgerNames.windows),
      existSql: `select 1 from information_schema.tables where table_schema = ${dialect.quoteText(home)}
        and table_name in ('${ledgerNames.jobs}', '${ledgerNames.windows}') having count(*) = 2`,
      sharing: 'lock in share mode',
      options: 'engine = InnoDB character set utf8mb4',
    },
    hasTransactionalDdl: false,
    async open({ signal }): Promise<Channel> {
      const session = await Session.open(endpoint, signal, { driver: driverOptions });
      await session.run(settingsSql(session)).catch((error: unknown) => {
        session.close();
        throw error;
      });
      return new MysqlChannel(session);
    },
    lockSql(id): ReturnType<Target['lockSql']> {
      const name = lockName(id);
      return { take: `select get_lock(${name}, 0)`, release: `select release_lock(${name})` };
    },
    async evict(channel, ids): Promise<void> {
      const holders = ids.map((id) => `nullif(is_used_lock(${lockName(id)}), connection_id())`);
      const { rows } = await channel.run(ownStatement(`select ${holders.join(', ')}`));
      for (const holder of new Set(rows.flat()))
        if (holder !== null) await channel.run(ownStatement(`kill ${Number(holder)}`));
    },
    // Preparing a statement checks the rights to run it.
    async whyNoCheckpoints(channel, hasTables): Promise<string | undefined> {
      const tables = Object.values(ledgerNames).map((name) => quoteName(home, name));
      const trials = tables.flatMap((table) =>
        hasTables
          ? [`replace into ${table} select * from ${table}`, `update ${table} set run = run`]
          : `create table ${table} (id int)`,
      );
      try {
        for (const trial of trials)
          await channel.run(ownStatement(`set @trial = ${dialect.quoteText(trial)}; prepare trial from @trial`));
        return undefined;
      } catch (error) {
        return (error as Error).message;
      }
    },
    isPermanent,
  };
}
