import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const bytesBetweenPauses = 64 * 1024;
const manyReads = 32;
const restMs = 25;

/**
 * Decides when the stream pauses. The server sends each row by itself, and a reader that keeps up with a backlog makes
 * a system call for each, which costs far more than decoding it. Resting lets rows gather in the socket. A stream
 * slower than 64 kB in the time of one rest never rests, so a light load keeps its latency.
 */
export class Pacer {
  readonly #socket: Socket;
  #bytes = 0;
  #reads = 0;
  #bytesRead = 0;
  #resumedAt = 0;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  /** Counts a message, and says whether it is time to pause. */
  isDueAfter(size: number): boolean {
    const { bytesRead } = this.#socket;
    if (bytesRead !== this.#bytesRead) this.#reads++;
    this.#bytesRead = bytesRead;
    this.#bytes += size;
    return this.#bytes >= bytesBetweenPauses;
  }

  async pause(room: () => Promise<void>): Promise<void> {
    const isTricklingFast = this.#reads > manyReads && performance.now() - this.#resumedAt < restMs;
    await Promise.all([room(), isTricklingFast && sleep(restMs)]);
    this.#bytes = 0;
    this.#reads = 0;
    this.#resumedAt = performance.now();
  }
}
