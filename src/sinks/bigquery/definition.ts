// How one relation's table is defined: its names, partitions and clusters.

import type { BigquerySinkSettings } from '../../project/sinks/bigquery.ts';
import { FreshetError } from '../../support/errors.ts';
import { type Encoded, Encoding } from '../encoding.ts';
import { columnNamed, termsOf } from '../options.ts';
import type { SinkTable } from '../sink.ts';
import { flatName } from '../tables.ts';
import type { Table, TableField } from './dataset.ts';
import { toBigquery } from './types.ts';

/** A MERGE joins on one digest of the key, which is equal for NULL and NaN too. */
export const keyColumn = '_freshet_key';
export const positionColumn = '_freshet_position';
export const deletedColumn = '_freshet_deleted';

const [longestColumnName, mostClustered] = [300, 4];
const reservedStart = /^(\d|_(TABLE_|FILE_|PARTITION|ROW_TIMESTAMP|_ROOT__|COLIDENTIFIER|CHANGE_))/i;

export function fieldName({ name }: Encoded): string {
  return `${reservedStart.test(name) ? 'c' : ''}${name.replace(/\W/gu, '_')}`;
}

function isClusterable({ stored }: Encoded): boolean {
  return stored !== 'FLOAT' && stored !== 'BYTES';
}

export class Definition {
  readonly encoding: Encoding;
  readonly name: string;
  /** For GoogleSQL. No name can have a backtick. */
  readonly quoted: (table: string) => string;
  readonly fields: readonly TableField[];
  readonly partition: { readonly column: Encoded; readonly unit: string } | undefined;
  readonly arrangement: Pick<Table, 'timePartitioning' | 'clustering'>;

  constructor(table: SinkTable, settings: BigquerySinkSettings) {
    this.encoding = new Encoding('BigQuery', table, toBigquery);
    this.name = flatName(table).replace(/[^\p{L}\p{M}\p{N}_-]/gu, '_');
    this.quoted = (name) => `\`${settings.project}.${settings.dataset}.${name}\``;
    this.fields = [
      ...this.encoding.columns.map((column) => ({ name: fieldName(column), type: column.stored })),
      { name: keyColumn, type: 'STRING', mode: 'REQUIRED' },
      { name: positionColumn, type: 'INTEGER', mode: 'REQUIRED' },
    ];
    this.#requireDistinctNames();
    [this.partition] = termsOf(settings, 'partition_by', table.label, (text) => this.#partition(text));
    const chosen = termsOf(settings, 'cluster_by', table.label, (name) => columnNamed(this.encoding.columns, name));
    const odd = chosen.find((column) => !isClusterable(column));
    if (odd) this.#refuse(`Rows cannot be clustered by ${odd.name}, which is a ${odd.type}.`, 'Choose another column.');
    const clustered = chosen.length > 0 ? chosen : this.encoding.key.filter(isClusterable).slice(0, mostClustered);
    this.arrangement = {
      timePartitioning: this.partition && { type: this.partition.unit, field: fieldName(this.partition.column) },
      clustering: clustered.length > 0 ? { fields: clustered.map(fieldName) } : undefined,
    };
  }

  #refuse(message: string, hint: string): never {
    throw new FreshetError(message, { place: this.encoding.table.label, hint });
  }

  #requireDistinctNames(): void {
    const taken = new Set([keyColumn, positionColumn, deletedColumn]);
    for (const column of this.encoding.columns) {
      const name = fieldName(column).toLowerCase();
      if (taken.has(name) || name.length > longestColumnName)
        this.#refuse(
          `In BigQuery the column ${column.name} would be ${name}, which is taken or too long.`,
          'Give it a name of letters, digits and underscores in the model.',
        );
      taken.add(name);
    }
  }

  #partition(text: string): Definition['partition'] {
    const [, period = 'day', name = text] = /^(year|month|day|hour)\(\s*(.*?)\s*\)$/is.exec(text) ?? [];
    const [column, unit] = [columnNamed(this.encoding.columns, name), period.toUpperCase()];
    if (!column) return undefined;
    if (/^(DATETIME|TIMESTAMP)$/.test(column.stored) || (column.stored === 'DATE' && unit !== 'HOUR'))
      return { column, unit };
    return this.#refuse(
      `Rows cannot be partitioned by ${text}, where ${column.name} is a ${column.type}.`,
      'Choose a date or a timestamp.',
    );
  }

  /** BigQuery changes neither its partitions nor its clusters in a load. */
  isArrangedAs({ timePartitioning, clustering, schema }: Table): boolean {
    const own = this.arrangement;
    const names = [own.timePartitioning?.field, ...(own.clustering?.fields ?? [])];
    const typeIn = (fields: readonly TableField[] = [], name = ''): unknown =>
      fields.find((it) => it.name === name)?.type;
    return (
      timePartitioning?.type === own.timePartitioning?.type &&
      String([timePartitioning?.field, ...(clustering?.fields ?? [])]) === String(names) &&
      names.every((name) => typeIn(schema?.fields, name) === typeIn(this.fields, name))
    );
  }

  isIntact(table: Table): boolean {
    const held = new Map(table.schema?.fields?.map(({ name, type }) => [name, type]));
    return this.isArrangedAs(table) && this.fields.every(({ name, type }) => held.get(name) === type);
  }
}
