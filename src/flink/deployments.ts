// What is deployed is recorded in the folder that the cluster shares, where any project that reads the results finds it.

import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { defaultFlinkFolder } from '../project/flink.ts';
import type { Field } from '../store/session.ts';
import { FreshetError, newerFormat } from '../support/errors.ts';

export interface JdbcTable {
  readonly kind: 'table';
  readonly sink: string;
  readonly schema: string;
  readonly table: string;
  /** What readers call it once it serves. */
  readonly view: string;
  readonly columns: readonly (Field & { readonly stored: string })[];
  readonly key: readonly string[];
}

export interface Results {
  readonly kind: 'results';
  readonly model: string;
  /** Within the deployment's own. */
  readonly folder: string;
  readonly columns: readonly Field[];
}

/** What a job has outside the cluster. */
export type Resource =
  | JdbcTable
  | Results
  | { readonly kind: 'topic'; readonly sink: string; readonly topic: string }
  | { readonly kind: 'slot'; readonly source: string; readonly slot: string };

/** Files that a job reads, by which its progress is measured. */
export interface FileLog {
  readonly table: string;
  readonly path: string;
}

export interface Deployment {
  readonly id: string;
  /** Of what its job computes, and of the options that it runs under. */
  readonly digest: string;
  readonly optionsDigest: string;
  readonly jobName: string;
  /** Absent until the cluster has answered. */
  readonly job?: string;
  /** What its job started from or, once `isStopped`, ended with. */
  readonly savepoint?: string;
  readonly isStopped?: boolean;
  /** Readers have been pointed at it. */
  readonly hasServed?: boolean;
  /** The host and port that it was submitted to. */
  readonly cluster: string;
  readonly fileLogs: readonly FileLog[];
  readonly resources: readonly Resource[];
}

export interface Deployments {
  /** How many there have been. */
  readonly count: number;
  readonly serving?: Deployment;
  /** It takes the place of the serving one once it has caught up. */
  readonly next?: Deployment;
  /** Replaced, and still to be removed. */
  readonly retired: readonly Deployment[];
}

const format = 1;
const fileName = 'deployments.json';

export function flinkFolder(projectDir: string, folder: string | undefined): string {
  return resolve(projectDir, folder ?? defaultFlinkFolder);
}

export function readDeployments(folder: string): Deployments {
  const place = join(folder, fileName);
  let stored: Deployments & { format: number };
  try {
    stored = JSON.parse(readFileSync(place, 'utf8'));
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ENOENT') return { count: 0, retired: [] };
    throw new FreshetError('The record of deployments cannot be read.', {
      place,
      hint: 'Restore it, or cancel the jobs and remove the folder.',
      cause,
    });
  }
  if (stored.format === format) return stored;
  throw newerFormat('The record of deployments', stored.format, format, place);
}

export function writeDeployments(folder: string, deployments: Deployments): void {
  const path = join(folder, fileName);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${path}.new`, JSON.stringify({ format, ...deployments }, null, 2), { flush: true });
  renameSync(`${path}.new`, path);
}
