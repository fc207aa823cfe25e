import { FreshetError } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import type { ValueReader } from './debezium-values.ts';
import type { EventTable } from './event.ts';
import { RowReader } from './row-reader.ts';

export interface TableSet {
  readonly followed: readonly EventTable[];
  /** Whether the user excluded the table, or declared it and it is not followed. Its events go to no other. */
  readonly isSetAside: (schema: string, table: string) => boolean;
  /** Whether the user would follow the table, if it were declared. */
  readonly isWanted: (schema: string, table: string) => boolean;
}

/** Finds the table that an event belongs to. */
export class TableFinder {
  readonly #tables: TableSet;
  readonly #values: ValueReader;
  readonly #reporter: Reporter;
  /** By origin, then by name. Null marks a table that is not followed. */
  readonly #readers = new Map<string, Map<string, RowReader | null>>();
  readonly #origins = new Map<EventTable, string>();

  constructor(tables: TableSet, values: ValueReader, reporter: Reporter) {
    this.#tables = tables;
    this.#values = values;
    this.#reporter = reporter;
  }

  /** MySQL has databases and no schemas, so its tables may be declared with their database's name or without. */
  find(schema: string | undefined, database: string | undefined, name: string): RowReader | null {
    const origin = schema || database || 'public';
    let readers = this.#readers.get(origin);
    if (!readers) {
      readers = new Map();
      this.#readers.set(origin, readers);
    }
    let reader = readers.get(name);
    if (reader === undefined) {
      const table = this.#resolve(origin, !schema, name);
      reader = table ? new RowReader(table, this.#values, this.#reporter) : null;
      readers.set(name, reader);
    }
    return reader;
  }

  #resolve(origin: string, mayBePublic: boolean, name: string): EventTable | undefined {
    const { followed, isSetAside, isWanted } = this.#tables;
    if (isSetAside(origin, name)) return undefined;
    const namesakes = followed.filter(({ table }) => table.name.toLowerCase() === name.toLowerCase());
    const inSchema = (wanted: string): EventTable | undefined =>
      namesakes.find(({ schema }) => schema.toLowerCase() === wanted.toLowerCase());
    const table = inSchema(origin) ?? (mayBePublic ? inSchema('public') : undefined);
    const label = `${origin}.${name}`;

    if (table && !this.#origins.has(table)) {
      this.#origins.set(table, label);
      return table;
    }
    const hint = `Declare it as ${label}, or list ${label} under "exclude" in freshet.yaml.`;
    if (table)
      throw new FreshetError(`Events of ${this.#origins.get(table)} and ${label} would share a table`, { hint });
    if (!isWanted(origin, name)) return undefined;
    if (inSchema('public')) throw new FreshetError(`The event is for ${label}, not public.${name}`, { hint });
    this.#reporter.warn(`The events of ${label} are left out, as no table declares it. ${hint}`);
    return undefined;
  }
}
