// How one relation's table is defined: its columns, partitions and order.

import type { ClickhouseSinkSettings } from '../../project/sinks/database.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Encoded, Encoding } from '../encoding.ts';
import { columnNamed, termsOf } from '../options.ts';
import { quoteName } from './quote.ts';

export const [versionColumn, deletedColumn] = ['_freshet_version', '_freshet_deleted'];

const periods: Readonly<Record<string, string>> = { year: 'toYear', month: 'toYYYYMM', day: 'toYYYYMMDD' };

interface Term {
  readonly column: Encoded;
  readonly sql: string;
}

export class Arrangement {
  /** Those that say where a row is kept. Only a version with the same values in them replaces it. */
  readonly locating: readonly Encoded[];
  /** The PARTITION BY and ORDER BY clauses. */
  readonly clauses: string;
  readonly #encoding: Encoding;

  constructor(encoding: Encoding, settings: ClickhouseSinkSettings) {
    const { label } = encoding.table;
    this.#encoding = encoding;
    const chosen = (setting: 'partition_by' | 'order_by'): Term[] =>
      termsOf(settings, setting, label, (text) => this.#term(text));
    const partition = chosen('partition_by');
    // A row's id alone would scatter its neighbours, which is slow to sort and compresses badly.
    const { storedOrder = [], key } = encoding.table;
    const own = [...storedOrder, ...key].flatMap((name) => encoding.columns.filter((column) => column.name === name));
    const order = [...chosen('order_by'), ...own.map((column) => ({ column, sql: quoteName(column.name) }))];
    const list = (terms: readonly Term[]): string => [...new Set(terms.map(({ sql }) => sql))].join(', ');
    this.locating = [...new Set([...partition, ...order].map(({ column }) => column))];
    this.clauses = `${partition.length > 0 ? `PARTITION BY (${list(partition)}) ` : ''}ORDER BY (${list(order)})`;
  }

  #column(wanted: string): Encoded | undefined {
    return columnNamed(this.#encoding.columns, wanted);
  }

  #term(text: string): Term | undefined {
    const [, unit = '', name = ''] = /^(\w+)\(\s*(.*?)\s*\)$/s.exec(text) ?? [];
    const whole = this.#column(text);
    if (whole) return { column: whole, sql: quoteName(whole.name) };
    const column = this.#column(name);
    if (!column) return undefined;
    const period = periods[unit.toLowerCase()] ?? Object.values(periods).find((it) => it === unit);
    if (period && column.stored.startsWith('Date')) return { column, sql: `${period}(${quoteName(column.name)})` };
    throw new FreshetError(`Rows cannot be arranged by ${text}, where ${column.name} is a ${column.type}.`, {
      place: this.#encoding.table.label,
      hint: 'Write a column, or year(COLUMN), month(COLUMN) or day(COLUMN) of a date or a timestamp.',
    });
  }

  /** `stored` takes the place of its own type. */
  typeOf(column: Encoded, stored = column.stored): string {
    const { key, table } = this.#encoding;
    return key.includes(column) && !table.keyIsNullable ? stored : `Nullable(${stored})`;
  }

  columnSql(column: Encoded): string {
    return `${quoteName(column.name)} ${this.typeOf(column)}`;
  }

  /** What follows the name in CREATE TABLE. Rows reach the disk before the marker that speaks for them. */
  get tableSql(): string {
    const columns = this.#encoding.columns.map((column) => this.columnSql(column));
    return `(${columns.join(', ')}, ${versionColumn} UInt64, ${deletedColumn} UInt8,
      INDEX _freshet_versions ${versionColumn} TYPE minmax GRANULARITY 1)
    ENGINE = ReplacingMergeTree(${versionColumn}, ${deletedColumn}) ${this.clauses}
    SETTINGS allow_nullable_key = 1, fsync_after_insert = 1, fsync_part_directory = 1`;
  }
}
