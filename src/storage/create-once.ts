import type { Writes } from './storage.ts';

/**
 * Creates a file, and says whether it is this writer's. No two writers may give the same bytes, for that is how a write is
 * known that failed or was refused only because its answer had been lost.
 */
export async function createOnce(storage: Writes, path: string, bytes: Buffer, signal?: AbortSignal): Promise<boolean> {
  const outcome = await storage.putIfAbsent(path, bytes, signal).catch((error: Error) => error);
  if (outcome === true || (await storage.get(path, signal))?.equals(bytes)) return true;
  return outcome && Promise.reject(outcome);
}
