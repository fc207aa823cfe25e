import { searchPathSql } from '../../models/names.ts';
import type { Session } from '../../store/session.ts';
import { type Catalog, mirrorRelations } from '../catalog.ts';
import type { Readers } from '../readers.ts';
import type { StoreState } from '../state.ts';
import type { KeptQueries } from './kept-queries.ts';
import { Budget, type Gate, Line } from './line.ts';

const mostIdle = 8;

/** Keeps readers' connections between uses, since making one costs more than a small query. */
export class Pool {
  readonly #readers: Readers;
  readonly #state: StoreState;
  readonly #queries: KeptQueries;
  readonly #settingsSql: string;
  readonly #idle: Session[] = [];
  readonly #paths = new WeakMap<Session, string>();
  readonly #zones = new WeakMap<Session, string>();
  readonly #releases = new Map<Line, () => void>();
  #path: { readonly entries: Catalog['entries']; readonly sql: string } | undefined;

  constructor(readers: Readers, state: StoreState, queries: KeptQueries, memoryBytes?: number) {
    this.#readers = readers;
    this.#state = state;
    this.#queries = queries;
    this.#settingsSql = memoryBytes ? `set operator_memory_limit = '${memoryBytes}B'` : '';
  }

  /** The warehouse stays open until it is released. */
  async take(gate: Gate): Promise<Line> {
    const zone = this.#readers.project.timeZone;
    let session = this.#idle.pop();
    if (!session || this.#zones.get(session) !== zone) {
      if (session) this.#close(session);
      session = await this.#readers.keepOpenFor(this.#connect());
      this.#zones.set(session, zone);
    }
    const line = new Line(session, gate);
    void this.#readers.keepOpenFor(new Promise<void>((resolve) => this.#releases.set(line, resolve)));
    return line;
  }

  async #connect(): Promise<Session> {
    const session = await this.#readers.connect('real');
    if (this.#settingsSql) await session.run(this.#settingsSql);
    return session;
  }

  #close(session: Session): void {
    this.#queries.forget(session);
    session.close();
  }

  /** Lets bare names find the tables of sources that have come since it connected. Call it outside a transaction. */
  async refresh(session: Session): Promise<void> {
    const { catalog } = this.#state;
    if (this.#path?.entries !== catalog.entries)
      this.#path = { entries: catalog.entries, sql: searchPathSql(mirrorRelations(catalog)) };
    const { sql } = this.#path;
    if (this.#paths.get(session) !== sql) await session.run(sql);
    this.#paths.set(session, sql);
  }

  /** `tidy` runs once its calls have ended, and says whether the connection is as it was. */
  release(line: Line, tidy: () => Promise<boolean>): void {
    void line.after(async () => {
      const isReusable = await tidy().catch(() => false);
      if (isReusable && this.#idle.length < mostIdle && !this.#readers.signal.aborted) this.#idle.push(line.session);
      else this.#close(line.session);
      this.#releases.get(line)?.();
      this.#releases.delete(line);
    });
  }

  /** Runs trusted statements that leave no result open. */
  async using<T>(gate: Gate, work: (session: Session) => Promise<T>): Promise<T> {
    const line = await this.take(gate);
    const { signal, project } = this.#readers;
    try {
      return await line.call(() => work(line.session), { budget: new Budget(project.serve.limits.query_time), signal });
    } finally {
      this.release(line, async () => true);
    }
  }
}
