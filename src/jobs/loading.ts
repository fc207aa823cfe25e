// Moves rows from a stream, or from any objects, towards a table.

import type { Cell, JobRow } from './define.ts';
import { refuse } from './faults.ts';
import { type Scalar, toScalar } from './parameter.ts';
import { type Batch, batchRows, type DestinationColumn } from './target.ts';

export function toObjects({ columns, rows }: Batch): JobRow[] {
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index] ?? null])));
}

/** `load` takes its batches, and so makes no object of a row. */
export class RowStream implements AsyncIterable<JobRow> {
  readonly batches: () => AsyncIterable<Batch>;

  constructor(batches: () => AsyncIterable<Batch>) {
    this.batches = batches;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<JobRow> {
    for await (const batch of this.batches()) yield* toObjects(batch);
  }
}

/** Objects with other keys start another batch, so that a column which one leaves out gets its default. */
export async function* batchesOf(source: AsyncIterable<object> | Iterable<object>): AsyncGenerator<Batch> {
  if (source instanceof RowStream) return yield* source.batches();
  if (!(Symbol.iterator in Object(source) || Symbol.asyncIterator in Object(source)))
    refuse('load was not given rows.', "Give it a connection's stream, or an array of objects. Await a promise first.");
  let [names, rows]: [string[], Cell[][]] = [[], []];
  const batch = (): Batch => ({ columns: names.map((name) => ({ name, isInstant: false })), rows });
  for await (const row of source) {
    const keys = Object.keys(row);
    if (keys.length !== names.length || keys.some((key, at) => key !== names[at]) || rows.length === batchRows) {
      if (rows.length > 0) yield batch();
      [names, rows] = [keys, []];
    }
    rows.push(Object.values(row));
  }
  if (rows.length > 0) yield batch();
}

export function matchColumns(
  table: string,
  { columns }: Batch,
  destination: readonly DestinationColumn[],
): DestinationColumn[] {
  const matched = columns.map(
    ({ name }) =>
      destination.find((column) => column.name === name) ??
      destination.find((column) => column.name.toLowerCase() === name.toLowerCase()) ??
      refuse(
        `${table} has no column ${name}.`,
        `Its columns are ${destination.map((column) => column.name).join(', ')}.`,
      ),
  );
  if (new Set(matched).size < Math.max(matched.length, 1))
    refuse(`The rows for ${table} have no columns, or two of one name.`, 'Give each a name of its own.');
  return matched;
}

function instantOf(text: string): Scalar {
  const [, local = '', fraction = '', sign, hours, minutes = 0, seconds = 0] =
    /^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(\.\d+)?([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?$/.exec(text) ?? [];
  if (!sign) return { kind: 'text', text };
  const offsetMs = Number(`${sign}1000`) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  const utc =
    offsetMs === 0 ? local : new Date(Date.parse(`${local}Z`) - offsetMs).toISOString().slice(0, -5).replace('T', ' ');
  return { kind: 'instant', text: utc + fraction };
}

function decimalsOf(text: string): number {
  const [, digits = '', exponent = 0] = /(?:\.(\d+))?(?:e([+-]?\d+))?(?:[+-][\d:]+|Z)?$/i.exec(text.trim()) ?? [];
  return digits.replace(/0+$/, '').length - Number(exponent);
}

const timeOfDay = /-\d\d[ T][0:.]*[1-9]/;

/** Every database would round a number or a time to fit, and say nothing. */
export function toScalars(table: string, batch: Batch, columns: readonly DestinationColumn[]): Scalar[][] {
  return batch.rows.map((row) =>
    row.map((cell, index) => {
      const scalar = batch.columns[index]?.isInstant && typeof cell === 'string' ? instantOf(cell) : toScalar(cell);
      const { name, scale, isDate } = columns[index] as DestinationColumn;
      if (scale !== undefined && scalar.kind !== 'integer' && scalar.text && decimalsOf(scalar.text) > scale)
        refuse(
          `The column ${name} of ${table} keeps ${scale} decimals, and a value has more.`,
          'Widen the column, or round the value in the query.',
        );
      if (isDate && timeOfDay.test(scalar.text ?? ''))
        refuse(`The column ${name} of ${table} keeps dates, and a value has a time of day.`, 'Cast it in the query.');
      return scalar;
    }),
  );
}
