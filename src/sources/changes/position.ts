import { FreshetError } from '../../support/errors.ts';
import type { Position } from '../source.ts';

/** Sums up the files that sort before the one being read, to notice a change among them in a few bytes. */
export interface EarlierFiles {
  readonly count: number;
  /** Of their names and sizes. */
  readonly checksum: number;
  /** When any of them last changed, in milliseconds since 1970. */
  readonly changedAt: number;
}

/** A point between two lines. */
export interface Cursor {
  /** Empty before the first file. */
  readonly file: string;
  readonly offset: number;
  /** Of the bytes just before `offset`. */
  readonly checksum: number;
  readonly earlier: EarlierFiles;
}

export const START: Position = 'start';
const RADIX = 36;

/** `FILE:OFFSET`, then what tells whether the files are still the same. */
export function formatPosition({ file, offset, checksum, earlier }: Cursor): Position {
  const checks = earlier.count === 0 ? [checksum] : [checksum, earlier.count, earlier.checksum, earlier.changedAt];
  return `${file}:${offset}#${checks.map((check) => check.toString(RADIX)).join('.')}`;
}

export function parsePosition(position: Position): Cursor {
  const [, file = '', offset = '0', checks = '0'] = /^(.+):(\d+)#([\w.]+)$/s.exec(position) ?? [];
  if (file === '' && position !== START) {
    throw new FreshetError(`The stored position ${position} belongs to another type of source`, {
      hint: 'Give this source a new name in freshet.yaml.',
    });
  }
  const [checksum = 0, count = 0, sum = 0, changedAt = 0] = checks.split('.').map((check) => parseInt(check, RADIX));
  return { file, offset: Number(offset), checksum, earlier: { count, checksum: sum, changedAt } };
}
