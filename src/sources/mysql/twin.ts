import type { Origin } from './origin.ts';
import { allowUnlocking, snapshotPlace, startSnapshot } from './point.ts';
import { comparePlaces, type LogPlace } from './position.ts';
import type { Server } from './server.ts';
import { Session, type TextRow } from './session.ts';

/**
 * A second connection that sees what a view's own does, so that a scan can use two of the server's cores. MySQL cannot
 * share a snapshot, but one that is taken before the log has grown is the same.
 */
export class Twin {
  #session: Session | undefined;
  #begun: Promise<LogPlace | undefined> | undefined;

  /** It only saves time, so a server that has no connection to spare goes without. */
  static async connect(origin: Origin, server: Server, signal: AbortSignal): Promise<Twin> {
    const twin = new Twin();
    twin.#session = await Session.open(origin, signal).catch(() => undefined);
    await twin.#attempt(async (session) => {
      session.requireSame(server);
      // DDL that waits for the view's lock on a table would keep this connection waiting, and the view with it.
      await session.rows('SET lock_wait_timeout = 1');
      await allowUnlocking(session);
    });
    return twin;
  }

  /** Call it whenever the view starts a snapshot. The view does not wait for it, since it may hold a lock. */
  begin(): void {
    this.#begun = this.#attempt(startSnapshot);
  }

  async keepIfAt(point: LogPlace): Promise<void> {
    const own = (await this.#begun) ?? (this.#session?.isMariaDb ? await this.#attempt(snapshotPlace) : undefined);
    if (own && comparePlaces(own, point) === 0) await this.#attempt((session) => session.rows('SAVEPOINT unlocked'));
    else this.close();
  }

  /** Its connection, for tables that the view does not lock. */
  async lend(): Promise<Session | undefined> {
    await this.#attempt((session) => session.rows('SET lock_wait_timeout = DEFAULT'));
    return this.#session;
  }

  get isOpen(): boolean {
    return this.#session !== undefined;
  }

  /** Reads a table that the view has locked. Undefined if it could not, and the view must. */
  scan(sql: string): Promise<TextRow[] | undefined> {
    return this.#attempt(async (session) => {
      const rows = await session.scan(sql);
      await session.rows('ROLLBACK TO SAVEPOINT unlocked');
      return rows;
    });
  }

  close(): void {
    this.#session?.close();
    this.#session = undefined;
  }

  async #attempt<T>(work: (session: Session) => Promise<T>): Promise<T | undefined> {
    return this.#session && work(this.#session).catch(() => void this.close());
  }
}
