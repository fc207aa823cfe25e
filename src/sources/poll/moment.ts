import { present, toProblem } from '../../support/errors.ts';
import type { Database } from '../database.ts';
import { type SnapshotWriter, type SourceTable, TablesChanged } from '../source.ts';
import type { SourceView } from '../view.ts';
import type { Advance, Cursor } from './cursor.ts';
import { roundOf } from './position.ts';
import { counting } from './rows.ts';
import type { Origin } from './survey.ts';
import { checkKey, type PolledTable, selectionOf, versionOf } from './table.ts';
import { labelOf } from './targets.ts';

// To a snapshot from before TRUNCATE or a rewrite, a table looks empty. The snapshot's pg_class is then not the present
// one, which pg_relation_filenode reads. The locks name whatever lies behind a view or a query.
const findRewritten = `
  select 1 from pg_locks l left join pg_class c on c.oid = l.relation
  where l.pid = pg_backend_pid() and l.locktype = 'relation' and l.relation >= 16384
    and (c.oid is null or c.relkind in ('r', 'm') and c.relfilenode <> pg_relation_filenode(c.oid))`;

const PROGRESS_MS = 100;

interface Copying {
  readonly where?: string;
  /** Its progress is reported. */
  readonly isShown: boolean;
  /** Lets the rows go by a file. */
  readonly spool?: { readonly path: string; readonly load: (select: string) => void };
}

/** The database as one snapshot sees it. It holds a reader's lock on one table at a time. */
export class Moment {
  readonly #database: Database;
  readonly #origin: Origin;
  readonly #keysChecked = new Set<PolledTable>();
  #locked: PolledTable | undefined;

  static async begin(database: Database, origin: Origin): Promise<Moment> {
    await database.begin();
    return Moment.#adopt(database, origin);
  }

  /** One snapshot on two connections, which only PostgreSQL can give. */
  static async beginTwice(first: Database, second: Database, origin: Origin): Promise<Moment[]> {
    await first.begin();
    const [[name] = []] = await first.query('select pg_export_snapshot()');
    await second.query('begin isolation level repeatable read, read only');
    await second.query(`set transaction snapshot ${second.quoteText(present(name, 'a snapshot'))}`);
    return [await Moment.#adopt(first, origin), await Moment.#adopt(second, origin)];
  }

  static async #adopt(database: Database, origin: Origin): Promise<Moment> {
    await database.query('savepoint unlocked');
    return new Moment(database, origin);
  }

  private constructor(database: Database, origin: Origin) {
    this.#database = database;
    this.#origin = origin;
  }

  async #unlock(): Promise<void> {
    this.#locked = undefined;
    await this.#database.query('rollback to savepoint unlocked');
  }

  /** A failure that leaves the connection sound may be the table's alone, which the next description finds out. */
  async #reading<T>(table: PolledTable, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof TablesChanged) throw error;
      await this.#unlock().catch(() => Promise.reject(error));
      this.#origin.suspects.set(labelOf(table.target), table.described.version);
      throw new TablesChanged(`${labelOf(table.target)}: ${toProblem(error).message}`, { cause: error });
    }
  }

  /** A snapshot does not cover DDL. Once the table is locked, this shows that it is still as described. */
  async #confirm({ target, described }: PolledTable): Promise<void> {
    const database = this.#database;
    const isRewritten = database.dialect === 'postgres' && (await database.query(findRewritten)).length > 0;
    if (isRewritten || versionOf(await selectionOf(database, target)) !== described.version)
      throw new TablesChanged(`${labelOf(target)} was truncated or altered`);
  }

  async #lock(table: PolledTable): Promise<void> {
    if (this.#locked === table) return;
    await this.#unlock();
    await this.#database.query(`select 1 from ${table.selection.from} limit 0`);
    await this.#confirm(table);
    if (!this.#keysChecked.has(table)) await checkKey(this.#database, table);
    this.#keysChecked.add(table);
    this.#locked = table;
  }

  advance(table: PolledTable, cursor: Cursor, advance: Advance): Promise<boolean> {
    return this.#reading(table, async () => {
      const before = JSON.stringify(cursor.place);
      const hasNews = (await cursor.advance(this.#database, advance)) || JSON.stringify(cursor.place) !== before;
      if (hasNews) await this.#confirm(table);
      await this.#unlock();
      return hasNews;
    });
  }

  copy(
    table: PolledTable,
    into: Pick<SnapshotWriter, 'table' | 'room'>,
    { where, isShown, spool }: Copying,
  ): Promise<void> {
    const { target, described, selection } = table;
    const database = this.#database;
    const count = { rows: 0 };
    const report = (finished: boolean): void => {
      const progress = { task: `copying ${labelOf(target)}`, done: count.rows, total: target.estimatedRows, finished };
      if (isShown) this.#origin.context.reporter.progress(progress);
    };
    const ticking = setInterval(report, PROGRESS_MS, false);
    return this.#reading(table, async () => {
      await this.#lock(table);
      if (spool) spool.load(await database.spool(selection, spool.path, count));
      else
        await database.read(selection, where ? `where ${where}` : '', counting(into.table(described), count), () =>
          into.room(),
        );
      report(true);
    }).finally(() => clearInterval(ticking));
  }

  /** For a mirror that has everything up to this moment when it is at `round`. */
  view(tables: readonly PolledTable[], round: number, showsCopies = true): SourceView {
    const find = (given: SourceTable): PolledTable =>
      present(
        tables.find(({ described }) => described === given),
        `the description of ${given.name}`,
      );
    return {
      dialect: this.#database.dialect,
      locate: (position) => Math.sign(roundOf(position) - round),
      copy: (given, into, where) => this.copy(find(given), into, { where, isShown: showsCopies && !where }),
      native: async (given) => {
        const table = find(given);
        await this.#reading(table, () => this.#lock(table));
        const { from, columns } = table.selection;
        return {
          from,
          columns: columns.map(({ native }) => native),
          query: (sql) => this.#reading(table, () => this.#database.query(sql)),
        };
      },
      close: () => this.#database.close(),
    };
  }
}
