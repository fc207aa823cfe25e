import type { Endpoint } from '../sources/endpoint.ts';
import { openSession } from '../sources/postgres/session.ts';
import { requireHost } from '../sources/postgres/url.ts';
import { quoteName } from '../sql/quote.ts';
import { codeOf } from '../support/errors.ts';
import { dialect, PostgresChannel } from './postgres-channel.ts';
import { ownStatement } from './statement.ts';
import { type Channel, ledgerNames, type Target } from './target.ts';

/** The role's own settings apply, such as its timeouts, but for those that decide how values are printed. */
function settingsSql(timeZone: string): string {
  const pinned = {
    client_encoding: 'UTF8',
    DateStyle: 'ISO',
    TimeZone: timeZone,
    extra_float_digits: '3',
    bytea_output: 'hex',
    standard_conforming_strings: 'on',
  };
  const restored = [
    'search_path',
    'row_security',
    'statement_timeout',
    'lock_timeout',
    'synchronous_commit',
    'lc_monetary',
    'jit',
  ];
  return [
    ...restored.map((name) => `reset ${name}`),
    ...Object.entries(pinned).map(([name, value]) => `set ${name} = ${dialect.quoteText(value)}`),
    // So that the locks of a machine that has vanished are released.
    'set tcp_keepalives_idle = 60; set tcp_keepalives_interval = 10',
  ].join('; ');
}

function lockKey(id: string): bigint {
  return BigInt(`0x${id.slice(0, 15)}`);
}

export function postgresTarget(endpoint: Endpoint, schema: string | undefined): Target {
  requireHost(endpoint);
  const home = schema ?? 'public';
  const ledgerRows = `from pg_class c join pg_namespace n on n.oid = relnamespace
    where nspname = ${dialect.quoteText(home)} and relname in ('${ledgerNames.jobs}', '${ledgerNames.windows}')`;
  return {
    dialect,
    ledger: {
      jobs: quoteName(home, ledgerNames.jobs),
      windows: quoteName(home, ledgerNames.windows),
      existSql: `select 1 ${ledgerRows} having count(*) = 2`,
      sharing: 'for share',
      setUpSql: [
        `create schema if not exists ${quoteName(home)}`,
        `grant usage on schema ${quoteName(home)} to USER_NAME`,
      ],
    },
    hasTransactionalDdl: true,
    async open({ timeZone, signal }): Promise<Channel> {
      return new PostgresChannel(await openSession(endpoint, { signal, settings: settingsSql(timeZone) }));
    },
    lockSql(id): ReturnType<Target['lockSql']> {
      const key = lockKey(id);
      return { take: `select pg_try_advisory_lock(${key})`, release: `select pg_advisory_unlock(${key})` };
    },
    async evict(channel, ids): Promise<void> {
      await channel.run(
        ownStatement(`select pg_terminate_backend(pid) from pg_locks
          where locktype = 'advisory' and objsubid = 1 and granted and pid <> pg_backend_pid()
            and database = (select oid from pg_database where datname = current_database())
            and (classid::bigint << 32 | objid::bigint) in (${ids.map(lockKey).join(', ')})`),
      );
    },
    async whyNoCheckpoints(channel, hasTables): Promise<string | undefined> {
      const rights = ['select', 'insert', 'update', 'delete'].map((right) => `has_table_privilege(c.oid, '${right}')`);
      const isAllowed = hasTables
        ? `select bool_and(has_schema_privilege(n.oid, 'usage') and ${rights.join(' and ')}) ${ledgerRows}`
        : `select has_schema_privilege(oid, 'create') from pg_namespace where nspname = ${dialect.quoteText(home)}`;
      const { rows } = await channel.run(ownStatement(`select pg_is_in_recovery(), (${isAllowed})`));
      const [isStandby, hasRights] = rows[0] ?? [];
      if (isStandby) return 'the server is a standby.';
      if (hasRights === null) return `there is no schema ${home}.`;
      return hasRights ? undefined : 'the role lacks the rights.';
    },
    isPermanent: (error) => /^((0A|22|3F|42)\w{3}|25001)$/.test(codeOf(error) ?? ''),
  };
}
