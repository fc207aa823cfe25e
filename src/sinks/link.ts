// Keeps a sink's one connection.

import type { Socket } from 'node:net';
import { type Pulse, Silence, unlessSilent } from '../support/silence.ts';

export interface Connection<S> extends Pick<Pulse, 'isBusy'> {
  readonly session: S;
  readonly socket: Pick<Socket, 'bytesRead' | 'bytesWritten' | 'destroyed'>;
  /** Says goodbye. Never throws. */
  close(): Promise<void> | void;
}

/** A firewall may have forgotten a connection that has been idle for longer. */
const mostIdleMs = 60_000;

export class Link<S> {
  readonly #open: (signal: AbortSignal) => Promise<Connection<S>>;
  readonly #timeoutMs: number;
  #cut = new AbortController();
  #idle: { connection: Connection<S>; since: number } | undefined;

  /** An abort of the signal that `open` is given must cut the connection, then or later. */
  constructor(open: (signal: AbortSignal) => Promise<Connection<S>>, timeoutMs: number) {
    this.#open = open;
    this.#timeoutMs = timeoutMs;
  }

  async #take(): Promise<Connection<S>> {
    const idle = this.#idle;
    if (idle && !idle.connection.socket.destroyed && Date.now() - idle.since < mostIdleMs) {
      this.#idle = undefined;
      return idle.connection;
    }
    if (idle) await this.close();
    const cut = this.#cut;
    const patience = setTimeout(() => cut.abort(new Silence(this.#timeoutMs)), this.#timeoutMs);
    return this.#open(cut.signal)
      .catch((error: unknown) => Promise.reject(cut.signal.reason ?? error))
      .finally(() => clearTimeout(patience));
  }

  /** One at a time. A failure cuts the connection, which rolls back. Silence counts only once `input` has settled. */
  async use<T>(work: (session: S) => Promise<T>, signal?: AbortSignal, input?: Promise<unknown>): Promise<T> {
    signal?.throwIfAborted();
    let hasInput = false;
    void Promise.allSettled([input]).then(() => {
      hasInput = true;
    });
    try {
      const connection = await this.#take();
      const { session, socket } = connection;
      const isBusy = async (patience: AbortSignal): Promise<boolean> => !hasInput || connection.isBusy(patience);
      const traffic = (): number => socket.bytesRead + socket.bytesWritten;
      const result = await unlessSilent(work(session), { traffic, isBusy }, this.#timeoutMs);
      this.#idle = { connection, since: Date.now() };
      return result;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    const [idle, cut] = [this.#idle, this.#cut];
    [this.#idle, this.#cut] = [undefined, new AbortController()];
    await idle?.connection.close();
    cut.abort(new Error('The connection was closed'));
  }
}
