import { randomBytes } from 'node:crypto';
import { functionsOf } from '../../functions/library.ts';
import { JobFault } from '../../jobs/faults.ts';
import { lex } from '../../jobs/lexer.ts';
import { type Scalar, standardText } from '../../jobs/parameter.ts';
import { ownStatement, type Statement } from '../../jobs/statement.ts';
import {
  type Batch,
  batchRows,
  type Channel,
  type ChannelOptions,
  type Commit,
  type DestinationColumn,
  type Outcome,
  statementsOf,
  type Target,
} from '../../jobs/target.ts';
import { searchPathSql } from '../../models/names.ts';
import { quoteName, quoteText } from '../../sql/quote.ts';
import { CellGrid } from '../../store/cell-grid.ts';
import type { Session } from '../../store/session.ts';
import type { Value } from '../../store/values.ts';
import { present } from '../../support/errors.ts';
import { mirrorRelations } from '../catalog.ts';
import type { Runner } from '../loop/runner.ts';
import type { Readers } from '../readers.ts';
import { inDatabaseHint, refuseInPair } from '../standby/limits.ts';
import type { StoreState } from '../state.ts';
import { Capture } from './capture.ts';
import { dialect, loadedValueSql, toDestination, toOutcome } from './dialect.ts';
import { IntervalGuard } from './intervals.ts';
import { publication } from './publish.ts';
import { refuseUnfit } from './tables.ts';
import { ledgerTables, readDefinitions, recordSql, stampSql, type Workshop } from './workshop.ts';
import { refuseForeign, refuseRightAsof } from './writes.ts';

export interface WarehouseParts {
  readonly state: StoreState;
  readonly readers: Readers;
  readonly workshop: Workshop;
  /** Resolves once ticks are running, and the sources' tables are stored. */
  readonly runner: () => Promise<Runner>;
  /** It reads the store as it stands, unless that has never been built. */
  readonly isDryRun: boolean | undefined;
}

interface Transaction {
  readonly capture: Capture;
  readonly stamp: string;
  readonly release: () => void;
}

const storeWrite =
  /can only write to a single attached database|Can only (update|delete from) base table|is not an? table|is of type View/i;

function explain(error: Error): never {
  if (!storeWrite.test(error.message)) throw error;
  throw new JobFault("A job cannot change a source's table, a model or a frozen copy.", {
    hint: 'Write to a table that a job has made, or change the source.',
  });
}

class WarehouseChannel implements Channel {
  readonly #parts: WarehouseParts;
  readonly #options: ChannelOptions;
  readonly #intervals: IntervalGuard;
  readonly #closings: (() => void)[] = [];
  readonly #sessions: Promise<unknown>[] = [];
  /** One reads the store as anyone does, and the other is in the workshop. */
  #reader: Session | undefined;
  #worker: Session | undefined;
  #transaction: Transaction | undefined;

  constructor(parts: WarehouseParts, options: ChannelOptions, intervals: IntervalGuard) {
    this.#intervals = intervals;
    this.#parts = parts;
    this.#options = options;
  }

  #connect(): Promise<Session> {
    const { signal, timeZone } = this.#options;
    return new Promise((resolve, reject) => {
      const keep = async (session: Session): Promise<void> => {
        await session.run(`set TimeZone = ${quoteText(timeZone)}`);
        resolve(session);
        await new Promise<void>((close) => this.#closings.push(close));
      };
      this.#sessions.push(this.#parts.readers.beside(signal, keep).catch(reject));
    });
  }

  async #reading(): Promise<Session> {
    this.#reader ??= await this.#connect();
    await this.#reader.run(searchPathSql(mirrorRelations(this.#parts.state.catalog)));
    return this.#reader;
  }

  async begin(): Promise<void> {
    if (this.#transaction) return;
    const { workshop, state } = this.#parts;
    this.#worker ??= await this.#connect();
    const release = await workshop.take(this.#options.signal);
    const stamp = randomBytes(8).toString('hex');
    try {
      // Having written here, the transaction can write to no other database.
      await this.#worker.run(`${workshop.searchPathSql}; begin; ${stampSql(stamp)}`);
      this.#transaction = { capture: await Capture.begin(this.#worker, state), stamp, release };
    } catch (error) {
      await this.#worker.run('rollback').catch(() => {});
      release();
      throw error;
    }
  }

  async #inTransaction<T>(work: (capture: Capture, worker: Session) => Promise<T>): Promise<T> {
    const isOwn = !this.#transaction;
    await this.begin();
    try {
      const result = await work(
        present(this.#transaction, 'the transaction').capture,
        present(this.#worker, 'the session'),
      ).catch(explain);
      if (isOwn) await this.commit({ more: [] });
      return result;
    } finally {
      if (isOwn) await this.rollback();
    }
  }

  async run(statement: Statement): Promise<Outcome> {
    const { tokens, isRead } = statement;
    refuseForeign(statement.opening);
    refuseRightAsof(tokens);
    // Only the worker has the temporary tables, which Freshet's own statements do not need.
    if (!isRead || this.#transaction || (this.#worker && tokens.length > 0))
      return toOutcome(
        await this.#inTransaction(async (capture, worker) =>
          capture.run(await this.#intervals.pass(statement, worker)),
        ),
      );
    const reader = await this.#reading();
    const { text, values } = await this.#intervals.pass(statement, reader);
    return toOutcome(await reader.execute(text, values as string[]));
  }

  async commit(commit: Commit): Promise<void> {
    const { workshop, state, readers, runner } = this.#parts;
    refuseInPair(readers.project, 'let a job write in the warehouse', inDatabaseHint);
    const [worker, { capture, stamp, release }] = [
      present(this.#worker, 'the session'),
      present(this.#transaction, 'the transaction'),
    ];
    const changes = await capture.changes((table, all) => refuseUnfit(table, all, state.catalog, readers.project));
    const definitions =
      capture.hasDefined || workshop.definitions.hasSequences ? await readDefinitions(worker) : workshop.definitions;
    const write = publication(changes, [...statementsOf(commit), recordSql(stamp, definitions)]);
    this.#transaction = undefined;
    workshop.isCurrent = false;
    try {
      await worker.run('commit');
      await (await runner()).turns.take((turn) => turn.write(write));
      [workshop.definitions, workshop.isCurrent] = [definitions, true];
    } finally {
      release();
    }
  }

  async rollback(): Promise<void> {
    const transaction = this.#transaction;
    this.#transaction = undefined;
    if (transaction) await this.#worker?.run('rollback').finally(transaction.release);
  }

  async forbidWrites(): Promise<void> {}

  async *stream(statement: Statement): AsyncGenerator<Batch> {
    refuseRightAsof(statement.tokens);
    const { asHelper } = this.#parts.readers;
    const reader = await this.#reading();
    const { text, values } = await this.#intervals.pass(statement, reader);
    const result = await asHelper(() => reader.stream(text, values as string[]));
    try {
      let rows: Value[][] = [];
      for (let isOver = false; !isOver; ) {
        const chunk = await asHelper(() => result.next());
        rows.push(...(chunk?.rows() ?? []));
        isOver = !chunk;
        if (!isOver && rows.length < batchRows) continue;
        yield toOutcome({ columns: result.columns, rows, count: rows.length });
        rows = [];
      }
    } finally {
      result.close();
    }
  }

  describe(table: string): Promise<DestinationColumn[]> {
    return this.#inTransaction(async (_, worker) => (await worker.describe(`from ${table}`)).map(toDestination));
  }

  async load(
    table: string,
    columns: readonly DestinationColumn[],
    rows: readonly (readonly Scalar[])[],
  ): Promise<void> {
    const grid = new CellGrid(0, columns.length);
    for (const row of rows) {
      grid.addRow();
      for (const [index, scalar] of row.entries()) {
        const isPlain = scalar.kind !== 'bytes' && columns[index]?.type === 'BLOB';
        const text = scalar.kind === 'boolean' && columns[index]?.scale === 0 ? scalar.text : standardText(scalar);
        if (text !== null) grid.setText(index, isPlain ? Buffer.from(text).toString('hex') : text);
      }
    }
    const values = columns.map(({ type }, index) => loadedValueSql(`t${index}`, type));
    await this.#inTransaction((capture, worker) =>
      worker.withGrid(grid, (from) => {
        const text = `insert into ${table} (${columns.map(({ name }) => quoteName(name)).join(', ')}) select ${values.join(', ')} from ${from}`;
        return capture.run({ ...ownStatement(text), tokens: lex(text, 'duckdb') });
      }),
    );
  }

  async close(): Promise<void> {
    await this.rollback().catch(() => {});
    for (const close of this.#closings) close();
    await Promise.all(this.#sessions);
    await this.#parts.workshop.leave().catch(() => {});
  }
}

export function warehouseTarget(parts: WarehouseParts): Target {
  return {
    dialect,
    ledger: ledgerTables,
    hasTransactionalDdl: true,
    mostParallel: 1,
    async open(options): Promise<Channel> {
      if (!parts.isDryRun || parts.state.catalog.tick === 0) await parts.runner();
      // A transaction does not see a function that is defined after it has begun.
      const { names, own } = await functionsOf(parts.readers.project);
      await parts.readers.withFunctions(
        names.filter((name) => !name.startsWith('postgres_')),
        async () => {},
      );
      const channel = new WarehouseChannel(parts, options, new IntervalGuard(own));
      await parts.workshop.enter().catch((error: unknown) => channel.close().then(() => Promise.reject(error)));
      return channel;
    },
    // One process holds the store, and that runs a job once at a time.
    lockSql: () => ({ take: 'select true', release: 'select true' }),
    isPermanent: (error) =>
      /(Parser|Binder|Catalog|Conversion|Constraint|Not implemented) Error/.test((error as Error).message),
  };
}
