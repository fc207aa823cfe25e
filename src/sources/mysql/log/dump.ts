import { crc32 } from 'node:zlib';
import { FreshetError } from '../../../support/errors.ts';
import { SnapshotNeeded } from '../../source.ts';
import { Cursor } from '../cursor.ts';
import { errorNumber, isDenied, numberOf } from '../errors.ts';
import type { Origin } from '../origin.ts';
import { errorIn, isEndOfRows } from '../packets.ts';
import type { LogPlace } from '../position.ts';
import { quoteText } from '../quote.ts';
import { rightProblem, type Server } from '../server.ts';
import { Session } from '../session.ts';
import { Unreadable } from '../unreadable.ts';
import { eventsInside } from './compression.ts';
import { eventType, LogEvent } from './event.ts';
import { MysqlGtids } from './gtids.ts';
import { Trail } from './trail.ts';

/** At a place in a file, or at the first transaction that is not among some GTIDs. */
export type Start = LogPlace | { readonly gtids: string };

/** The command that asks for a file has four bytes for the offset. A single transaction can outgrow that. */
export const mostOffset = 2 ** 32 - 1;
export const firstOffset = 4;
const mostRetraced = 8 * 2 ** 20;
const checksumBytes = 4;
const heartbeatNanoseconds = 250e6;
const mostBurstBytes = 4 * 2 ** 20;

/** What a failure to read the log says when the log does not continue from the start that was asked for. */
const gapSigns =
  /purged|could not find|not in the master's binlog|more GTIDs|impossible position|position > file size|diverged|too old|anonymous|truncated in the middle|bogus data|exceeded max_allowed_packet|too (big|small)|crc check/i;

function dumpCommand(start: Start, replicaId: number, isMariaDb: boolean): Buffer {
  if ('gtids' in start && !isMariaDb) {
    const gtids = new MysqlGtids(start.gtids).encode();
    const head = Buffer.alloc(23);
    head.writeUInt8(0x1e, 0);
    head.writeUInt32LE(replicaId, 3);
    head.writeUInt32LE(firstOffset, 11);
    head.writeUInt32LE(gtids.length, 19);
    return Buffer.concat([head, gtids]);
  }
  const { file, offset } = 'gtids' in start ? { file: '', offset: firstOffset } : start;
  const head = Buffer.alloc(11);
  head.writeUInt8(0x12, 0);
  head.writeUInt32LE(offset, 1);
  head.writeUInt32LE(replicaId, 7);
  return Buffer.concat([head, Buffer.from(file)]);
}

/** Says that checksums are understood, and in MariaDB its GTIDs. MySQL 8.0.26 renamed these variables. */
function replicaSettings(start: Start, isMariaDb: boolean): string {
  const settings = ['master', 'source'].flatMap((name) => [
    `@${name}_binlog_checksum = 'NONE'`,
    `@${name}_heartbeat_period = ${heartbeatNanoseconds}`,
  ]);
  if (isMariaDb) settings.push('@mariadb_slave_capability = 4');
  if (isMariaDb && 'gtids' in start) settings.push(`@slave_connect_state = ${quoteText(start.gtids)}`);
  return `SET ${settings.join(', ')}`;
}

/** Streams the log on a connection of its own. Each burst is what has arrived, with compressed transactions opened. */
export async function* readLog(
  origin: Origin,
  server: Server,
  start: Start,
  signal: AbortSignal | undefined,
): AsyncGenerator<LogEvent[]> {
  const session = await Session.open(origin, signal);
  try {
    session.requireSame(server);
    await session.rows(replicaSettings(start, server.isMariaDb));
    const exchange = session.exchange(dumpCommand(start, origin.replicaId, server.isMariaDb));
    const packet = new Cursor();
    let hasChecksums = false;
    for (;;) {
      const packets = await exchange.take(origin.timeoutMs);
      let [burst, bytes]: [LogEvent[], number] = [[], 0];
      while (packets.next(packet) && packet.bytes[packet.at] === 0) {
        // The last event of this type says how those after it end.
        const isFormat = packet.bytes[packet.at + 5] === eventType.formatDescription;
        if (isFormat) hasChecksums = packet.bytes[packet.end - checksumBytes - 1] === 1;
        const event = new LogEvent(packet.bytes, packet.at + 1, packet.end - (hasChecksums ? checksumBytes : 0));
        if (!isFormat) event.checksum = checksumOf(packet, hasChecksums);
        if (event.type !== eventType.compressedTransaction) {
          burst.push(event);
          continue;
        }
        for (const inner of eventsInside(event)) {
          burst.push(inner);
          bytes += inner.size;
          if (bytes < mostBurstBytes) continue;
          yield burst;
          [burst, bytes] = [[], 0];
        }
      }
      yield burst;
      if (packet.bytes[packet.at] !== 0)
        throw isEndOfRows(packet) ? new Error('The server ended the log stream') : errorIn(packet);
    }
  } catch (error) {
    throw explain(error, origin, server) ?? session.explain(error);
  } finally {
    session.cut();
  }
}

function checksumOf({ bytes, at, end }: Cursor, isLogged: boolean): number {
  const size = end - at - 1 - (isLogged ? checksumBytes : 0);
  const checksum = crc32(new Uint8Array(bytes.buffer, bytes.byteOffset + at + 1, size));
  if (isLogged && checksum !== bytes.readUInt32LE(end - checksumBytes))
    throw new SnapshotNeeded('An event in the log is damaged: it fails its checksum');
  return checksum;
}

function explain(error: unknown, { place }: Origin, { account }: Server): Error | undefined {
  if (error instanceof Unreadable) return new SnapshotNeeded(error.message);
  if (isDenied(error)) {
    const { message, hint } = rightProblem(account, 'REPLICATION SLAVE');
    return new FreshetError(message, { place, hint });
  }
  if (numberOf(error) !== errorNumber.logUnreadable) return undefined;
  const { message } = error as Error;
  return gapSigns.test(message)
    ? new SnapshotNeeded(`The server's log does not continue the mirror: ${message}`)
    : undefined;
}

/** Reads a file from `since` up to a place. Wherever it is asked to start, the server first says when the file was begun. */
export async function retrace(
  origin: Origin,
  server: Server,
  { file, offset, since }: LogPlace & { readonly since: number },
  signal?: AbortSignal,
): Promise<Trail> {
  const trail = new Trail(file, since);
  const start = { file, offset: since <= mostOffset ? since : firstOffset };
  // A reader with no id ends no other.
  for await (const events of readLog({ ...origin, replicaId: 0 }, server, start, signal)) {
    for (const event of events) {
      trail.pass(event);
      if (trail.begunAt !== undefined && (trail.offset >= offset || trail.file !== file)) return trail;
    }
  }
  throw new Error('Internal fault: the log stream ended without an error');
}

/** The log cannot be read backwards, so far into a file the trace starts empty, and the stream fills it. */
export function trailTo(origin: Origin, server: Server, place: LogPlace, signal?: AbortSignal): Promise<Trail> {
  return retrace(
    origin,
    server,
    { ...place, since: place.offset <= mostRetraced ? firstOffset : place.offset },
    signal,
  );
}
