import { FreshetError, type Problem } from '../../support/errors.ts';
import { forAdministrator } from '../../support/hints.ts';
import { isDenied } from './errors.ts';
import type { LogPlace } from './position.ts';
import { quoteText } from './quote.ts';
import type { Session } from './session.ts';

export interface Server {
  readonly isMariaDb: boolean;
  /** Its UUID or, in MariaDB, its server_id. */
  readonly id: string;
  /** As `Session.identity`. */
  readonly identity: string;
  /** The user, as GRANT spells it. */
  readonly account: string;
  readonly hasGtids: boolean;
  readonly ignoresNameCase: boolean;
  readonly variables: Readonly<Record<string, string | undefined>>;
  /** Whether its log takes a database's changes. */
  readonly logs: (schema: string) => boolean;
  /** What keeps every table from being followed. */
  readonly obstacles: readonly Problem[];
}

const variableNames = `log_bin binlog_format binlog_row_image binlog_row_metadata binlog_row_value_options gtid_mode
  log_slave_updates log_replica_updates server_id server_uuid lower_case_table_names binlog_expire_logs_seconds
  show_gipk_in_create_table_and_information_schema`.split(/\s+/);

/** The remedy that gives a server variable a value for good. */
export function settingHint({ isMariaDb }: Pick<Server, 'isMariaDb'>, name: string, value: string): string {
  const kept = isMariaDb ? ` Put ${name} = ${value} in the server's option file too.` : '';
  const set = `SET ${isMariaDb ? 'GLOBAL' : 'PERSIST'} ${name} = ${value}`;
  return forAdministrator([set], `Connections that are already open keep the old value.${kept}`);
}

interface LogStatus extends LogPlace {
  readonly onlySchemas: readonly string[];
  readonly ignoredSchemas: readonly string[];
  /** Only MySQL gives them. */
  readonly gtids: string;
}

/** Where the log ends. */
export async function readLogStatus(session: Session): Promise<LogStatus> {
  const isRenamed = !session.isMariaDb && session.isAtLeast(8, 2);
  const [file, offset, only, ignored, gtids] = await session.row(`SHOW ${isRenamed ? 'BINARY LOG' : 'MASTER'} STATUS`);
  return {
    file: file ?? '',
    offset: Number(offset),
    onlySchemas: only ? only.split(',') : [],
    ignoredSchemas: ignored ? ignored.split(',') : [],
    gtids: gtids?.replace(/\s/g, '') ?? '',
  };
}

async function isReplica(session: Session): Promise<boolean> {
  if (session.isMariaDb) return Number((await session.row("SHOW GLOBAL STATUS LIKE 'Slaves_running'"))[1]) > 0;
  return (await session.rows(`SHOW ${session.isAtLeast(8, 0, 22) ? 'REPLICA' : 'SLAVE'} STATUS`)).length > 0;
}

export function rightProblem(account: string, right: string): Problem {
  return {
    message: `The user ${account} lacks the ${right} privilege`,
    hint: forAdministrator([`GRANT ${right} ON *.* TO ${account}`]),
  };
}

export async function readServer(session: Session): Promise<Server> {
  const { isMariaDb } = session;
  const variables: Server['variables'] = Object.fromEntries(
    await session.rows(`SHOW GLOBAL VARIABLES WHERE variable_name IN (${variableNames.map(quoteText)})`),
  );
  const [, user = '', host = ''] = /^(.*)@(.*)$/s.exec((await session.row('SELECT current_user()'))[0] ?? '') ?? [];
  const account = `${quoteText(user)}@${quoteText(host)}`;

  const obstacles: Problem[] = [];
  const need = (name: string, wanted: string, reason: string): void => {
    const value = variables[name];
    if (value === undefined || value === wanted) return;
    obstacles.push({ message: `${name} is ${value}, ${reason}`, hint: settingHint(session, name, quoteText(wanted)) });
  };
  const needRestart = (message: string, option: string): void =>
    void obstacles.push({ message, hint: `Put ${option} in the server's option file, and restart the server.` });

  if (!(isMariaDb ? session.isAtLeast(10, 5) : session.isAtLeast(8))) {
    obstacles.push({
      message: `The server's version, ${session.release}, is too old`,
      hint: 'Use MySQL 8 or MariaDB 10.5 or later, or a source of type poll.',
    });
  }
  need('binlog_format', 'ROW', 'so the log holds statements in place of rows');
  need('binlog_row_image', 'FULL', 'so the log leaves columns out');
  need('binlog_row_value_options', '', 'so the log holds only parts of JSON values');
  need('show_gipk_in_create_table_and_information_schema', 'ON', 'so the catalog hides columns that the log has');
  let status: LogStatus | undefined;
  try {
    if (variables.log_bin === 'ON') status = await readLogStatus(session);
    else needRestart('The binary log is off', 'log_bin');
    const relays = 'log_replica_updates' in variables ? 'log_replica_updates' : 'log_slave_updates';
    if (variables[relays] === 'OFF' && (await isReplica(session)))
      needRestart('The server is a replica that does not log the changes it receives', relays);
  } catch (error) {
    if (!isDenied(error)) throw error;
    obstacles.push(rightProblem(account, 'REPLICATION CLIENT'));
  }
  return {
    isMariaDb,
    id: variables.server_uuid ?? variables.server_id ?? '',
    identity: session.identity,
    account,
    hasGtids: isMariaDb || variables.gtid_mode === 'ON',
    ignoresNameCase: variables.lower_case_table_names !== '0',
    variables,
    logs: (schema) =>
      status?.onlySchemas.length ? status.onlySchemas.includes(schema) : !status?.ignoredSchemas.includes(schema),
    obstacles,
  };
}

export function requireNoObstacle({ obstacles: [first] }: Server, place: string): void {
  if (first) throw new FreshetError(first.message, { place, hint: first.hint });
}
