import { randomUUID } from 'node:crypto';
import type { MysqlSinkSettings } from '../../project/sinks/database.ts';
import { Link } from '../link.ts';
import type { Sink, SinkContext } from '../sink.ts';
import { checkMysql } from './check.ts';
import { connect, endPredecessor } from './connection.ts';
import { MysqlOutlet } from './outlet.ts';

export function createMysqlSink(
  { url, timeout }: MysqlSinkSettings,
  { name, projectDir, reporter }: SinkContext,
): Sink {
  const place = `sink ${name}`;
  const lock = `freshet ${randomUUID()}`;
  const link = new Link(async (signal) => {
    const connection = await connect({ url, place, dir: projectDir }, signal);
    await endPredecessor(connection.session.session, lock);
    return connection;
  }, timeout);
  return {
    needsKey: true,
    outlet: (table) => new MysqlOutlet(table, link, reporter),
    check: () => link.use((server) => checkMysql(server, place)),
    close: () => link.close(),
  };
}
