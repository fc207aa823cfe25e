import { type Position, SnapshotNeeded } from '../source.ts';

/** A place in the write-ahead log. */
export type Lsn = bigint;

/** What a copy was taken from. The log continues that copy only while both stay the same. */
export interface Lineage {
  readonly system: string;
  /** A digest of the tables' definitions, so that a change made while Freshet was stopped is noticed. */
  readonly shape: string;
}

export function parseLsn(text: string): Lsn {
  const [high, low] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) | BigInt(`0x${low}`);
}

export function formatLsn(lsn: Lsn): string {
  return `${(lsn >> 32n).toString(16)}/${(lsn & 0xffffffffn).toString(16)}`.toUpperCase();
}

/** Such as `0/16B3748@7312345678901234567:9f86d081884c`. */
export function formatPosition(lsn: Lsn, { system, shape }: Lineage): Position {
  return `${formatLsn(lsn)}@${system}:${shape}`;
}

export function parsePosition(position: Position): Lineage & { readonly lsn: Lsn } {
  const [, lsn, system, shape] = /^([0-9A-F]+\/[0-9A-F]+)@(-?\d+):(\w+)$/.exec(position) ?? [];
  if (!lsn || !system || !shape) throw new SnapshotNeeded('The stored position is not from a PostgreSQL source');
  return { lsn: parseLsn(lsn), system, shape };
}
