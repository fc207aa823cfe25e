import type { PollSettings } from '../../project/sources/poll.ts';
import { toProblem } from '../../support/errors.ts';
import type { Database } from '../database.ts';
import { sourceEndpoint } from '../endpoint.ts';
import { nowhere } from '../nowhere.ts';
import { openDatabase } from '../open-database.ts';
import type { KnownTable, SourceContext, SourceTable } from '../source.ts';
import { checkKey, describeTarget, type PolledTable } from './table.ts';
import { findTargets, labelOf } from './targets.ts';

/** The tables as they are now. Those with a problem are only among `described`. */
export interface Survey {
  readonly described: readonly SourceTable[];
  readonly polled: readonly PolledTable[];
}

export function isSameSurvey(a: Survey, b: Survey): boolean {
  const gist = ({ described, polled }: Survey): string =>
    JSON.stringify([
      described.map(({ schema, name, version, problem }) => [schema, name, version, problem !== undefined]),
      polled.map(({ cursor }) => cursor?.name),
    ]);
  return gist(a) === gist(b);
}

/** A poll source's database, and what its attempts have learned of it. */
export class Origin {
  readonly settings: PollSettings;
  readonly context: SourceContext;
  /** By label, the versions of tables that failed while being read. Each is read whole before it is followed again. */
  readonly suspects = new Map<string, string | undefined>();

  constructor(settings: PollSettings, context: SourceContext) {
    this.settings = settings;
    this.context = context;
  }

  connect(signal?: AbortSignal): Promise<Database> {
    return openDatabase(sourceEndpoint(this.settings, this.context), signal);
  }

  async connected<T>(work: (database: Database) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const database = await this.connect(signal);
    return work(database).finally(() => database.close());
  }

  /** Call it outside a transaction. */
  async survey(database: Database, known: readonly KnownTable[] = []): Promise<Survey> {
    const [described, polled]: [SourceTable[], PolledTable[]] = [[], []];
    for (const target of await findTargets(database, this.settings, this.context.name)) {
      const paused = { schema: target.schema, name: target.name, columns: [], key: [], problem: target.problem };
      try {
        const table = target.problem
          ? undefined
          : await this.#confirm(database, await describeTarget(database, target, known));
        described.push(table?.described ?? paused);
        if (table) polled.push(table);
      } catch (error) {
        // If the connection still answers, the fault is this table's alone.
        await database.query('select 1').catch(() => Promise.reject(error));
        described.push({ ...paused, problem: toProblem(error) });
      }
    }
    return { described, polled };
  }

  async #confirm(database: Database, table: PolledTable): Promise<PolledTable> {
    const { target } = table;
    if (this.suspects.get(labelOf(target)) !== table.described.version) return table;
    await checkKey(database, table);
    await database.read(table.selection, '', nowhere, async () => {});
    this.suspects.delete(labelOf(target));
    return table;
  }
}
