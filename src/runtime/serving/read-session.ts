import { lastTickSql } from '../catalog.ts';
import type { Cursor, Field, Grant, ReadSession, StatementOptions, VisibleRelation } from './contract.ts';
import { type CallOptions, cancelled, type Gate, refusalOf } from './line.ts';
import { ParquetFile } from './parquet-file.ts';
import { ReaderConnection } from './reader-connection.ts';
import type { Reading } from './reading.ts';
import { type Statement, veiled } from './statement.ts';
import type { Visibility } from './visibility.ts';

type Parameters = StatementOptions['parameters'];

function fromSql(select: string, columns: readonly Field[]): string {
  return `(${select}) as _freshet_result(${columns.map((_, index) => `c${index}`).join(', ')})`;
}

/** Checks one reader's statements against its grant, and runs them. */
export class ReaderSession implements ReadSession {
  readonly #reading: Reading;
  readonly #grant: Grant;
  readonly #connection: ReaderConnection;

  private constructor(reading: Reading, grant: Grant, connection: ReaderConnection) {
    [this.#reading, this.#grant, this.#connection] = [reading, grant, connection];
  }

  static async open(reading: Reading, grant: Grant, gate: Gate = reading.readers.asReader): Promise<ReaderSession> {
    return new ReaderSession(reading, grant, await ReaderConnection.open(reading, grant, gate));
  }

  get signal(): AbortSignal {
    return this.#connection.signal;
  }

  #visibility(): Visibility {
    return this.#connection.held ?? this.#reading.visibility(this.#grant);
  }

  /** That of the snapshot which a statement has just begun to read, or of a later one. */
  async #settledVisibility(): Promise<Visibility> {
    if (!this.#connection.held) await this.#reading.audience.reshaped();
    return this.#visibility();
  }

  relations(): readonly VisibleRelation[] {
    return this.#visibility().relations;
  }

  /** Checks a statement, and has `use` run it on one snapshot. If a swap has it run again, `discard` comes first. */
  async #statement<T>(
    sql: string,
    parameters: Parameters,
    options: CallOptions,
    use: (checked: Statement, notices: readonly string[]) => Promise<T>,
    discard?: () => void,
  ): Promise<T> {
    const [{ readers, state }, connection] = [this.#reading, this.#connection];
    const attempt = async (): Promise<T> => {
      await connection.enterSnapshot();
      const visibility = this.#visibility();
      const before = state.catalog;
      let notices: string[] = [];
      try {
        return await readers.withFunctions([sql], async () => {
          const checked = await this.#reading.check(connection.session, visibility, sql, parameters);
          const { reads } = checked;
          // The snapshot lies between the catalog before it and the one after.
          notices = visibility.notices(reads, before);
          const result = await use(checked, notices).catch((error: unknown) => Promise.reject(veiled(error, checked)));
          notices.push(...visibility.notices(reads, state.catalog).filter((notice) => !notices.includes(notice)));
          return result;
        });
      } catch (error) {
        const unbuilt = before.tick === 0 ? 'Nothing is stored yet: run `freshet run --once` first.' : undefined;
        throw refusalOf(error, connection.isOwner, notices[0] ?? unbuilt);
      }
    };
    const again = (): Promise<T> => {
      discard?.();
      return connection.call(attempt, options);
    };
    try {
      return await (connection.held ? again() : readers.swaps.readAcross(again));
    } finally {
      connection.leaveSnapshotSoon();
    }
  }

  async #describe(select: string, parameters: Parameters = []): Promise<Field[]> {
    const rows = await (await this.#connection.session.stream(`describe ${select}`, parameters)).rows();
    const seen = new Map<string, number>();
    return rows.map(([name, type]) => {
      const repeats = seen.get(String(name)) ?? 0;
      seen.set(String(name), repeats + 1);
      return { name: repeats > 0 ? `${name}:${repeats}` : String(name), type: String(type) };
    });
  }

  describe(sql: string, parameters?: Parameters): Promise<readonly Field[]> {
    const options = this.#connection.timed();
    return this.#statement(sql, parameters, options, (checked) => this.#describe(checked.sql, parameters));
  }

  /** A cursor that comes of a call that was stopped, or that is made again, has no reader. */
  async #opening(open: (adopt: (cursor: Cursor) => Cursor, discard: () => void) => Promise<Cursor>): Promise<Cursor> {
    let made: Cursor | undefined;
    const discard = (): void => made?.close();
    try {
      return await open((cursor) => {
        made = cursor;
        return cursor;
      }, discard);
    } catch (error) {
      void this.#connection.line.after(async () => discard());
      throw error;
    }
  }

  open(sql: string, { parameters = [], project, signal, writtenFor }: StatementOptions = {}): Promise<Cursor> {
    const connection = this.#connection;
    const options = connection.timed(signal);
    this.#reading.counters.queries++;
    return this.#opening((adopt, discard) => {
      const start = async (checked: Statement, notices: readonly string[]): Promise<Cursor> => {
        const columns = project && (await this.#describe(checked.sql, parameters));
        const stream = await (project && columns
          ? connection.session.stream(project(fromSql(checked.sql, columns), columns), parameters)
          : this.#reading.queries.stream(connection.session, checked, parameters));
        const description = { columns: columns ?? stream.columns, notices };
        const cursor = adopt(connection.cursor(stream, description, options, (error) => veiled(error, checked)));
        if (writtenFor) (await this.#settledVisibility()).requireAsIn(writtenFor, checked.reads);
        return cursor;
      };
      return this.#statement(sql, parameters, options, start, discard);
    });
  }

  /** For SQL of Freshet's own, which is not checked. */
  openTrusted(select: string): Promise<Cursor> {
    const connection = this.#connection;
    const options = connection.timed();
    return this.#opening((adopt) =>
      connection.call(async () => {
        await connection.enterSnapshot();
        const stream = await connection.session.stream(select, []);
        return adopt(connection.cursor(stream, { columns: stream.columns, notices: [] }, options));
      }, options),
    );
  }

  async parquet(sql: string, { parameters = [], signal }: StatementOptions = {}): ReturnType<ReadSession['parquet']> {
    const connection = this.#connection;
    const file = new ParquetFile(this.#reading.storeDir);
    this.#reading.counters.queries++;
    try {
      const description = await this.#statement(sql, parameters, connection.timed(signal), async (checked, notices) => {
        const columns = await this.#describe(checked.sql, parameters);
        await (
          await connection.session.stream(file.writeSql(fromSql(checked.sql, columns), columns), parameters)
        ).rows();
        return { columns, notices };
      });
      return { ...description, ...(await file.read()) };
    } catch (error) {
      void connection.line.after(file.remove);
      throw error;
    }
  }

  begin(callsFunctions = true): Promise<void> {
    const [reading, connection] = [this.#reading, this.#connection];
    const pin = async (): Promise<void> => {
      connection.held = undefined;
      if (callsFunctions) await reading.provideAllFunctions();
      while (!connection.held) {
        const before = this.#visibility();
        await connection.enterSnapshot();
        // A snapshot starts at its first read.
        await connection.session.value(lastTickSql);
        if ((await this.#settledVisibility()) === before) connection.held = before;
      }
    };
    if (connection.held) return Promise.resolve();
    return reading.readers.swaps.readAcross(() => connection.call(pin, connection.timed()));
  }

  async end(): Promise<void> {
    const connection = this.#connection;
    if (this.signal.aborted) return;
    await connection.line.after(async () => {
      connection.held = undefined;
    });
    connection.leaveSnapshotSoon();
  }

  cancel(): void {
    this.#connection.line.stop(cancelled());
  }

  setTimeZone(zone: string): Promise<void> {
    return this.#connection.setTimeZone(zone);
  }

  close(reason?: unknown): void {
    this.#connection.close(reason);
  }
}
