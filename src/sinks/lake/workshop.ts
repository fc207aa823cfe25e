// Reads a table's Parquet files, and writes new ones to the local disk.

import { join } from 'node:path';
import { quoteName, quotePath, quoteText } from '../../sql/quote.ts';
import { inBulk, parquetGroupOption } from '../../store/thrift.ts';
import type { Value } from '../../store/values.ts';
import { present } from '../../support/errors.ts';
import type { Snapshot } from '../sink.ts';
import type { DataFile } from './actions.ts';
import { type Arrangement, mostFileBytes, orderSql, type Partition, rowGroupRows } from './arrangement.ts';
import type { LakeColumn } from './columns.ts';
import type { Folder } from './folder.ts';
import type { Partitions } from './partitions.ts';
import { sliceSql } from './slices.ts';
import { entriesOf, readStatistics, type Statistics } from './statistics.ts';

export interface Draft {
  readonly file: string;
  readonly size: number;
  readonly rows: number;
  readonly partition: Partition;
  readonly statistics: Statistics;
}

export function textOrNull(text: string | null | undefined): string {
  return typeof text === 'string' ? quoteText(text) : 'null';
}

function draftOf([file, rows, size, , statistics]: readonly Value[], partition: Partition): Draft {
  return {
    file: String(file),
    size: Number(size),
    rows: Number(rows),
    partition,
    statistics: readStatistics(statistics),
  };
}

/** DuckDB's writer takes rows in batches of this many. */
const batchRows = 2048;
let spooled = 0;

export class Workshop {
  readonly snapshot: Snapshot;
  readonly arrangement: Arrangement;
  /** The columns that are in the partitions' values, and not in the files. */
  readonly declared: readonly string[];
  readonly #folder: Folder;
  readonly #fetched = new Map<DataFile, string>();

  constructor(snapshot: Snapshot, arrangement: Arrangement, folder: Folder, declared: readonly string[]) {
    this.snapshot = snapshot;
    this.arrangement = arrangement;
    this.declared = declared;
    this.#folder = folder;
  }

  #spare(): string {
    return join(this.snapshot.dir, String(spooled++));
  }

  /** Makes files ready for `scanSql`, and returns those that are as the log describes them. */
  async fetch<T extends DataFile>(files: readonly T[]): Promise<T[]> {
    await this.#folder.each(
      files.filter((file) => !this.#fetched.has(file)),
      async (file) => {
        const local = await this.#folder.fetch(file.path, file.add.size, this.#spare(), this.snapshot.signal);
        if (local) this.#fetched.set(file, local);
      },
    );
    return files.filter((file) => this.#fetched.has(file));
  }

  /** A FROM item of the files' rows in their slots, with the index of each one's file as `file`. */
  scanSql(files: readonly DataFile[]): string {
    const { columns } = this.arrangement;
    const list = (value: (column: LakeColumn) => string): string =>
      columns.map((column) => `${column.decodedSql(value(column))} as ${column.slot}`).join(', ');
    if (files.length === 0) return `(select ${list(({ stored }) => `null::${stored}`)}, 0 as file where false)`;
    const paths = files.map((file) => present(this.#fetched.get(file), 'a fetched file'));
    const described = files.map(({ add }, at) => {
      const values = this.declared.map((name) => textOrNull(add.partitionValues[name]));
      return `(${[at, textOrNull(paths[at]), ...values].join(', ')})`;
    });
    const values = list(({ name, stored }) =>
      this.declared.includes(name) ? `f.col${this.declared.indexOf(name) + 2}::${stored}` : `t.${quoteName(name)}`,
    );
    return `(select ${values}, f.col0 as file
      from read_parquet([${paths.map(quotePath).join(', ')}], filename = '_freshet_file', hive_partitioning = false) t
      join (values ${described.join(', ')}) f on t._freshet_file = f.col1)`;
  }

  get #encodedList(): string {
    const inFiles = this.arrangement.columns.filter(({ name }) => !this.declared.includes(name));
    return inFiles.map(({ name, slot, encodedSql }) => `${encodedSql(slot)} as ${quoteName(name)}`).join(', ');
  }

  #copy(select: string, options: readonly string[]): Promise<Value[][]> {
    const all = ['format parquet', 'compression zstd', 'return_stats', parquetGroupOption(), ...options].join(', ');
    return inBulk(() => this.snapshot.session.rows(`copy (${select}) to ${quoteText(this.#spare())} (${all})`));
  }

  /** Writes rows of one partition: to one file, or to files of about `fileRows`. */
  async write(from: string, partition: Partition, order: readonly LakeColumn[], fileRows?: number): Promise<Draft[]> {
    const options = fileRows ? [groupOption(fileRows), `row_groups_per_file ${groupsIn(fileRows)}`] : [];
    const written = await this.#copy(`select ${this.#encodedList} from (from ${from} ${orderSql(order)})`, options);
    return written.map((row) => draftOf(row, partition));
  }

  /** Writes a whole table. Unless it is to be clustered, it is sorted no more than it takes to cut it into ranges. */
  async writeAll(from: string, partitions: Partitions): Promise<Draft[]> {
    const { found, numbered } = partitions;
    const { terms, cluster, order } = this.arrangement;
    const fileRows = this.arrangement.fileRows(found.reduce((sum, { rows }) => sum + rows, 0));
    if (terms.length === 0) return this.write(from, [], cluster.length > 0 ? order : [], fileRows);
    const slice = await sliceSql(this.snapshot.session, partitions, order, fileRows);
    const sortable = cluster.filter(({ name }) => !this.declared.includes(name)).map(({ name }) => quoteName(name));
    const written = await this.#copy(
      `select ${this.#encodedList}, part as _freshet_part, slice as _freshet_slice from (select *, ${slice} as slice from ${numbered})`,
      [
        'partition_by (_freshet_part, _freshet_slice)',
        groupOption(rowGroupRows),
        `file_size_bytes ${mostFileBytes}`,
        ...(sortable.length > 0 ? [`order_by (${sortable.join(', ')})`] : []),
      ],
    );
    return written.map((row) => {
      const { _freshet_part: part } = Object.fromEntries(entriesOf(row[5]));
      return draftOf(row, present(found[Number(part)], 'a partition').partition);
    });
  }
}

function groupsIn(fileRows: number): number {
  return Math.ceil(fileRows / rowGroupRows);
}

/** Files are cut by their groups, since DuckDB's limit on a file's bytes would override that on its groups. */
function groupOption(fileRows: number): string {
  return `row_group_size ${batchRows * Math.floor(fileRows / groupsIn(fileRows) / batchRows)}`;
}
