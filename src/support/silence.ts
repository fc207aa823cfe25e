// Tells a dead connection from one whose server is working. TCP's keep-alive cannot: it is not sent while a request is
// unacknowledged, and a pooler or a load balancer answers it for a server that is gone.

import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** For sources and jobs. */
export const defaultTimeoutMs = 60_000;

export interface Pulse {
  /** Changes whenever bytes pass. */
  traffic(): number;
  /** Asks the server, over another connection, whether it is working on the statement. */
  isBusy(signal: AbortSignal): Promise<boolean>;
}

export class Silence extends Error {
  constructor(timeoutMs: number) {
    super(`The server has not answered for ${timeoutMs / 1000} s`);
  }
}

/** Rejects if nothing passes for about `timeoutMs`, unless the server is busy. The caller then cuts the connection. */
export async function unlessSilent<T>(work: Promise<T>, pulse: Pulse, timeoutMs: number): Promise<T> {
  const done = new AbortController();
  const stepMs = Math.ceil(timeoutMs / 2);
  const isFull = (error: Error): boolean => /too many|max_user_connections/i.test(error.message);
  const watch = async (): Promise<never> => {
    for (let silences = 0; silences < 2; ) {
      const before = pulse.traffic();
      await sleep(stepMs, undefined, { signal: done.signal });
      const isBusy = pulse.traffic() === before && (await pulse.isBusy(AbortSignal.timeout(stepMs)).catch(isFull));
      silences = isBusy || pulse.traffic() !== before ? 0 : silences + 1;
    }
    throw new Silence(timeoutMs);
  };
  return Promise.race([work, watch()]).finally(() => done.abort());
}

interface Watched extends Pick<Pulse, 'isBusy'> {
  /** TLS may put another in the place of the first. */
  socket(): Socket;
  /** Whether an answer is due. */
  isWaiting(): boolean;
}

/**
 * Watches a connection for all its life, and cuts it once its server says that it is not working on the answer that is
 * due. While the server cannot be asked, a new connection would be of no use, and a long statement may be at stake.
 */
export function cutWhenSilent({ socket, isWaiting, isBusy }: Watched, timeoutMs: number): void {
  const pulse: Pulse = {
    traffic: () => socket().bytesRead + socket().bytesWritten,
    isBusy: async (signal) => !isWaiting() || socket().isPaused() || isBusy(signal).catch(() => true),
  };
  if (socket().destroyed) return;
  const closed = new Promise((resolve) => socket().once('close', resolve));
  unlessSilent(closed, pulse, timeoutMs).catch((error: Error) => socket().destroy(error));
}
