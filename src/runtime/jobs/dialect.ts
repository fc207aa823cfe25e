// How a job's values go into the warehouse, and come out.

import type { Cell } from '../../jobs/define.ts';
import { integerType, type Parameter, standardText, toInteger } from '../../jobs/parameter.ts';
import type { Dialect } from '../../jobs/statement.ts';
import type { DestinationColumn, Outcome } from '../../jobs/target.ts';
import { quoteName, quoteText } from '../../sql/quote.ts';
import type { Executed } from '../../store/connection.ts';
import type { Field } from '../../store/session.ts';
import type { Value } from '../../store/values.ts';
import { decimalDigits } from '../../support/decimals.ts';

const casts = { float: 'double', boolean: 'boolean', date: 'date', timestamp: 'timestamp', instant: 'timestamptz' };

function bind(parameter: Parameter, values: unknown[]): string {
  if (parameter.kind === 'list') return `[${parameter.items.map((item) => bind(item, values)).join(', ')}]`;
  const place = `$${values.push(standardText(parameter))}`;
  const text = parameter.text ?? '';
  switch (parameter.kind) {
    case 'text':
      return place;
    case 'bytes':
      return `unhex(${place})`;
    case 'integer':
      return `${place}::${integerType(text, 'hugeint')}`;
    case 'decimal':
      return `${place}::decimal(${text.replace(/\D/g, '').length}, ${text.split('.')[1]?.length})`;
    default:
      return `${place}::${casts[parameter.kind]}`;
  }
}

export const dialect: Dialect = { name: 'duckdb', quoteName, quoteText, bind };

function readerOf(type: string): ((text: string) => Cell) | undefined {
  if (/^U?(BIG|HUGE)INT$/.test(type)) return toInteger;
  if (/^(DOUBLE|FLOAT)$/.test(type)) return Number;
  if (type !== 'BLOB') return undefined;
  return (text) =>
    Buffer.from(
      text.replace(/\\x(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
      'latin1',
    );
}

export function toOutcome({ columns, rows, count }: Executed): Outcome {
  const readers = columns.map(({ type }) => readerOf(type));
  const toCell = (value: Value, index: number): Cell =>
    typeof value === 'string' ? (readers[index]?.(value) ?? value) : value;
  return {
    columns: columns.map(({ name, type }) => ({ name, isInstant: type === 'TIMESTAMP WITH TIME ZONE' })),
    rows: readers.some(Boolean) ? rows.map((row) => row.map(toCell)) : rows,
    count,
  };
}

const scales: Readonly<Record<string, number>> = {
  TIME: 6,
  TIMESTAMP_S: 0,
  TIMESTAMP_MS: 3,
  TIMESTAMP: 6,
  'TIMESTAMP WITH TIME ZONE': 6,
};

export function toDestination({ name, type }: Field): DestinationColumn {
  const scale = /^U?(\w+INT|INTEGER)$/.test(type) ? 0 : (decimalDigits(type)?.scale ?? scales[type]);
  return { name, type, scale, isDate: type === 'DATE' };
}

/** Makes text ready for a column's cast. DuckDB cannot read the + of PostgreSQL's "-1 days +02:00:00". */
export function loadedValueSql(text: string, type: string | undefined): string {
  return type === 'BLOB' ? `unhex(${text})` : type === 'INTERVAL' ? `replace(${text}, '+', '')` : text;
}
