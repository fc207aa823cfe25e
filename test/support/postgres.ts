import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, closeSync, existsSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { findServer, freePort, isMissing, isRoot, type ServerPackage } from './servers.ts';

export interface PostgresServer {
  /** Connects as the superuser `postgres`, to the database `postgres`. */
  readonly url: string;
  /** Holds psql, pg_recvlogical and the rest. */
  readonly binDir: string;
  /** Comes back on the same port. `crash` leaves out the shutdown checkpoint. */
  restart(options?: { crash?: boolean }): Promise<void>;
  /** Stops the server and deletes its files. */
  stop(): Promise<void>;
}

const debianFolder = '/usr/lib/postgresql';

const postgres: ServerPackage = {
  program: 'postgres',
  variable: 'FRESHET_TEST_POSTGRES_BIN',
  folders: () =>
    (existsSync(debianFolder) ? readdirSync(debianFolder) : [])
      .sort((a, b) => Number(b) - Number(a))
      .map((version) => join(debianFolder, version, 'bin')),
  conda: 'postgresql',
  debian: 'postgresql',
};

/** Use as `describe.skipIf(postgresIsMissing())`. */
export function postgresIsMissing(): boolean {
  return isMissing(postgres);
}

/** Starts a throwaway server on loopback, ready for logical replication and otherwise with default settings. */
export async function startPostgres(
  options: { settings?: Readonly<Record<string, string | number>> } = {},
): Promise<PostgresServer> {
  const binDir = findServer(postgres);
  const dir = mkdtempSync(join(tmpdir(), 'freshet-postgres-'));
  const data = join(dir, 'data');
  const log = join(dir, 'server.log');
  const owner = isRoot ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : undefined;
  if (owner) chownSync(dir, owner.uid, owner.gid);
  const initialise = ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(join(binDir, 'initdb'), initialise, { ...owner, cwd: dir });

  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    wal_level: 'logical',
    max_replication_slots: 64,
    max_wal_senders: 32,
    ...options.settings,
  };
  const flags = Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${value}`]);

  let server: ChildProcess;
  const isRunning = () => server.exitCode === null && server.signalCode === null;
  const abandon = () => server.kill('SIGQUIT');

  async function start() {
    const output = openSync(log, 'a');
    server = spawn(join(binDir, 'postgres'), ['-D', data, ...flags], {
      ...owner,
      cwd: dir,
      stdio: ['ignore', output, output],
    });
    closeSync(output);
    while (!(await accepts(url))) {
      if (!isRunning()) throw new Error(`PostgreSQL did not start:\n${readFileSync(log, 'utf8')}`);
      await sleep(25);
    }
  }

  async function end(signal: NodeJS.Signals) {
    if (!isRunning()) return;
    server.kill(signal);
    await once(server, 'exit');
  }

  process.once('exit', abandon);
  await start();
  return {
    url,
    binDir,
    async restart({ crash = false } = {}) {
      await end(crash ? 'SIGQUIT' : 'SIGINT');
      await start();
    },
    async stop() {
      process.off('exit', abandon);
      await end('SIGQUIT');
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

function idOfNobody(flag: string): number {
  return Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
}

async function accepts(url: string): Promise<boolean> {
  const client = new pg.Client(url);
  try {
    await client.connect();
    return true;
  } catch {
    return false;
  } finally {
    await client.end();
  }
}
