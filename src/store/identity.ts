import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newerFormat } from '../support/errors.ts';

export const formatVersion = 1;

export interface Identity {
  readonly format: number;
  readonly id: string;
  /** Raised when a copy takes over from the store that it was made of. */
  readonly epoch?: number;
  /** The highest under which it has seen the other chain of its pair write. A take-over must outrank that. */
  readonly rivalEpoch?: number;
  /** What destinations know it by, where that is another store's id: the one that founded its pair. */
  readonly owner?: string;
  /** A `seed` has been restored to be a standby, and has yet to join. */
  readonly pair?: 'seed' | 'member';
  /** In a pair: the options that keep rows which the sources forget, and an id that a chain with the same rows shares. */
  readonly lineage?: { readonly id: string; readonly kept: readonly string[] };
  /** Why it contacts no source and no sink. */
  readonly detached?: 'restored' | 'clone' | 'unfinished';
  /** Where it last ran, and under which overrides. A copy of the folder is found out by these. */
  readonly home?: { readonly path: string; readonly inode: string };
  readonly environment?: string;
  /** The file of a saved state that it goes on from. */
  readonly state?: string;
}

export function stateDir(projectDir: string): string {
  return join(realpathSync(projectDir), '.freshet');
}

/** Kept beside the database, so that it can be read while another process has that open, and by any version. */
export function readIdentity(projectDir: string): Identity | undefined {
  const path = join(stateDir(projectDir), 'store.json');
  if (!existsSync(path)) return undefined;
  const identity: Identity = JSON.parse(readFileSync(path, 'utf8'));
  if (identity.format <= formatVersion) return identity;
  throw newerFormat('This store', identity.format, formatVersion, path);
}

export function createIdentity(dir: string): Identity {
  return writeIdentity(dir, { format: formatVersion, id: randomBytes(6).toString('hex') });
}

export function writeIdentity(dir: string, identity: Identity): Identity {
  writeFileSync(join(dir, 'store.json.new'), `${JSON.stringify(identity)}\n`, { flush: true });
  renameSync(join(dir, 'store.json.new'), join(dir, 'store.json'));
  return identity;
}
