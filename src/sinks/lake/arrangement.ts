// How one relation's rows are spread over folders and files.

import type { LakeSinkSettings } from '../../project/sinks/lake.ts';
import { quoteName } from '../../sql/quote.ts';
import { FreshetError } from '../../support/errors.ts';
import { zoned } from '../conversions.ts';
import { columnNamed, optionsOf, termsOf } from '../options.ts';
import type { SinkTable } from '../sink.ts';
import { type LakeColumn, lakeColumn } from './columns.ts';

/** One level of folders. */
interface Term {
  readonly name: string;
  /** Absent for a period, such as month(ordered_at). */
  readonly column?: LakeColumn;
  /** Over the slots. */
  readonly valueSql: string;
  textSql(value: string): string;
}

/** The text of each term. */
export type Partition = readonly (string | null)[];

export const rowGroupRows = 122_880;
export const mostFileBytes = 128_000_000;

const periodFormats: Readonly<Record<string, string>> = { year: '%Y', month: '%Y-%m', day: '%Y-%m-%d' };
const mostBoundedColumns = 6;

/** Whether statistics give its least and greatest values, in an order that every reader shares. */
export function hasBounds({ delta }: LakeColumn): boolean {
  return typeof delta === 'string' && !['boolean', 'binary'].includes(delta);
}

function isFloat({ stored }: LakeColumn): boolean {
  return stored === 'FLOAT' || stored === 'DOUBLE';
}

export class Arrangement {
  readonly table: SinkTable;
  readonly columns: readonly LakeColumn[];
  readonly terms: readonly Term[];
  readonly cluster: readonly LakeColumn[];
  /** What `Changes.touched` has. */
  readonly matched: readonly LakeColumn[];
  /** Their bounds are kept for each file, to tell which files may hold a row. */
  readonly bounded: readonly LakeColumn[];
  /** Those of the sink's own settings that this relation has no column for. */
  readonly unused: string[] = [];
  readonly #fileRows: number | undefined;

  constructor(table: SinkTable, settings: LakeSinkSettings) {
    const addsZone = settings.type === 'delta' && !settings.timestamp_ntz;
    const chosen = <T>(setting: 'partition_by' | 'cluster_by', find: (text: string) => T | undefined): T[] =>
      termsOf(settings, setting, table.label, (text) => {
        const found = find(text);
        if (!found) this.unused.push(`${setting} ${text}`);
        return found;
      });
    this.table = table;
    this.columns = table.columns.map((field, index) => lakeColumn(field, index, table.label, addsZone));
    const terms = chosen('partition_by', (text) => this.#term(text));
    // A file needs a column.
    const last = this.columns.every((column) => terms.some((term) => term.column === column)) && this.columns.at(-1);
    this.terms = terms.filter(({ column }) => column !== last);
    const isInFiles = (column: LakeColumn): boolean => !this.terms.some((term) => term.column === column);
    this.cluster = chosen('cluster_by', (name) => this.#column(name)).filter(isInFiles);
    const key = table.key.flatMap((name) => this.#column(name) ?? []);
    this.matched = key.length > 0 ? key : this.columns;
    this.bounded = [...new Set([...this.cluster, ...key, ...this.columns])]
      .filter((column) => hasBounds(column) && !isFloat(column) && isInFiles(column))
      .slice(0, mostBoundedColumns);
    this.#fileRows = optionsOf(settings.options, table.label)?.file_rows ?? settings.file_rows;
  }

  #refuse(message: string, hint: string): never {
    throw new FreshetError(message, { place: this.table.label, hint });
  }

  #column(wanted: string): LakeColumn | undefined {
    return columnNamed(this.columns, wanted);
  }

  #term(text: string): Term | undefined {
    const column = this.#column(text);
    if (column) {
      if (/^(boolean|byte|short|integer|long|decimal.*|string|date)$/.test(String(column.delta)))
        return {
          name: column.name,
          column,
          valueSql: column.comparableSql,
          textSql: (value) => `(${column.encodedSql(value)})::varchar`,
        };
      const hint = `Partition by text, a date, an exact number or a boolean, or by day(COLUMN) of a timestamp.`;
      this.#refuse(`${column.name} is a ${column.type}, which cannot name a folder.`, hint);
    }
    const [, unit = '', name = ''] = /^(year|month|day)\(\s*(.*?)\s*\)$/.exec(text.toLowerCase()) ?? [];
    const time = this.#column(name);
    if (!time) return undefined;
    if (!/^(date|timestamp)/.test(String(time.delta)))
      this.#refuse(`partition_by has ${text}, but ${time.name} is a ${time.type}.`, 'Give a date or a timestamp.');
    if (this.#column(`${name}_${unit}`))
      this.#refuse(`The folders of ${text} would hide the column ${name}_${unit}.`, 'Partition by that column.');
    const inUtc = time.type === zoned ? `make_timestamp(epoch_us(${time.slot}))` : time.slot;
    return {
      name: `${time.name}_${unit}`,
      valueSql: `date_trunc('${unit}', ${inUtc})`,
      textSql: (value) => `strftime(${value}, '${periodFormats[unit]}')`,
    };
  }

  /** When it changes, the table is written anew. */
  get signature(): string {
    return JSON.stringify([this.terms.map(({ name }) => name), this.cluster.map(({ name }) => name)]);
  }

  /** What a file's rows are sorted by. */
  get order(): LakeColumn[] {
    return [...new Set([...this.cluster, ...(this.table.key.length > 0 ? this.matched : [])])];
  }

  /** A change rewrites whole files, so one is about a hundredth of the table, within what readers like. */
  fileRows(tableRows: number): number {
    return this.#fileRows ?? rowGroupRows * Math.min(16, Math.max(1, Math.ceil(tableRows / 100 / rowGroupRows)));
  }

  /** Gives a FROM item that has the table's names those of the slots. */
  slotted(from: string, columns = this.columns): string {
    return `(select ${columns.map(({ name, slot }) => `${quoteName(name)} as ${slot}`).join(', ')} from ${from})`;
  }
}

export function slotList(columns: readonly LakeColumn[]): string {
  return columns.map(({ slot }) => slot).join(', ');
}

export function orderSql(columns: readonly LakeColumn[]): string {
  return columns.length > 0 ? `order by ${columns.map(({ comparableSql }) => comparableSql).join(', ')}` : '';
}
