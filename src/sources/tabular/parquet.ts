import { quotePath } from '../../sql/quote.ts';
import type { ColumnType } from '../events/column-type.ts';

export interface ParquetColumn {
  readonly name: string;
  readonly type: string;
}

/** The call that reads files which have the same columns. `int96As` is for the timestamps of Hive, Impala and Spark. */
export function parquetReaderSql(paths: readonly string[], int96As = 'timestamp'): string {
  return `read_parquet([${paths.map(quotePath).join(', ')}], hive_partitioning = false, int96_as = '${int96As}')`;
}

/** Selects the `ParquetColumn`s of a reader, as JSON. */
export function parquetHeaderSql(reader: string): string {
  return `select to_json(list({name: column_name, type: column_type}))::varchar from (describe from ${reader})`;
}

/** A value of the `stored` type, as the text from which the wanted kind is cast. */
export function parquetText(value: string, stored: string, { kind }: Pick<ColumnType, 'kind'>): string {
  if (stored === 'BLOB' && kind !== 'blob') return `decode(${value})`;
  if (stored === 'VARCHAR' && kind === 'blob') return `encode(${value})::varchar`;
  if (kind === 'json' && stored !== 'VARCHAR' && stored !== 'JSON') return `to_json(${value})::varchar`;
  // In a local zone, DuckDB leaves out the seconds of an old offset.
  if (stored === 'TIMESTAMP WITH TIME ZONE')
    return `timezone('UTC', ${value})::varchar || if(isfinite(${value}), '+00', '')`;
  return `${value}::varchar`;
}
