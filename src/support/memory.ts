// The one budget. Memory belongs to the process, so every holder asks here, whichever warehouse it serves.

import { totalmem } from 'node:os';

const MB = 2 ** 20;

export const leastMemoryLimit = 384e6;
export const defaultMemoryShare = 0.8;

/** Node, DuckDB's code and Freshet's, before they hold any rows. */
const baseBytes = 160e6;

/** The container's memory, if it has less than the machine. */
export function availableMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

/** What one open warehouse asks of the budget. */
export interface MemoryClaim {
  /** In bytes. */
  readonly limit: number | undefined;
  readonly sources: number;
}

const defaultLimit = Math.max(leastMemoryLimit, Math.floor(availableMemory() * defaultMemoryShare));
const claims = new Set<MemoryClaim>();
let [limit, sources, isPressed] = [defaultLimit, 1, false];

/** Holds until the function that it returns is called. Of several limits, the lowest counts. */
export function claimMemory(claim: MemoryClaim): () => void {
  claims.add(claim);
  reckon();
  return () => {
    claims.delete(claim);
    reckon();
  };
}

function reckon(): void {
  const limits = [...claims].flatMap((claim) => claim.limit ?? []);
  limit = limits.length > 0 ? Math.min(...limits) : defaultLimit;
  sources = Math.max(
    1,
    [...claims].reduce((sum, claim) => sum + claim.sources, 0),
  );
}

/** The most resident memory that the process is to have, in bytes. */
export function memoryLimit(): number {
  return limit;
}

/** While the process is close to its limit, producers wait sooner, and so ticks are smaller. */
export function setMemoryPressure(isHigh: boolean): void {
  isPressed = isHigh;
}

function room(): number {
  return limit - baseBytes;
}

/** For the store's DuckDB. A fifth is left for what it does not count, and up to a quarter for the holders below. */
export function engineBytes(): number {
  return Math.floor(0.8 * room() - Math.min(room() / 4, 1024 * MB));
}

/** For one reader's query. Two compute at a time, beside a tick. */
export function queryBytes(): number {
  return Math.floor(engineBytes() / 3);
}

/** For all results that wait for their readers. */
export function resultsBytes(): number {
  return Math.floor(room() / 6);
}

/** For one source's events. They are there twice over while a tick takes them. */
export function inboxBytes(most = 48 * MB): number {
  return Math.max(MB, Math.min(most, room() / 24 / sources) / (isPressed ? 4 : 1));
}

/** The same for a backlog. It is less than three inboxes, past which events take slower statements that can spill. */
export function backlogBytes(): number {
  return inboxBytes(120 * MB);
}

/** For a batch, a page or a cache that would take `most` if memory were plentiful. All shrink in proportion. */
export function bufferBytes(most: number): number {
  return Math.floor(most * Math.min(1, room() / (2048 * MB)));
}

/** For a message that says where the remedy is. */
export function describeMemoryLimit(): string {
  return `memory_limit (${limit < 1e10 ? `${Math.round(limit / 1e6)} MB` : `${Math.round(limit / 1e9)} GB`})`;
}
