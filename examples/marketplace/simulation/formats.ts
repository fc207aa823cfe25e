import { stringify } from 'csv-stringify/sync';
import type { Change, Marketplace, Transaction } from './marketplace.ts';
import { type Cell, OPENED_AT, type Table } from './rows.ts';

const ROWS_PER_CHUNK = 5000;

/** A Debezium envelope a line. Without `committedAt` (ms since 1970) the times are simulated, and so repeatable. */
export function toDebezium({ id, offset, changes }: Transaction, committedAt?: number): string {
  let lines = '';
  let lsn = offset;
  for (const { table, op, before, after } of changes) {
    const source = { schema: 'public', table, txId: id, lsn: ++lsn };
    lines += `${JSON.stringify({ before, after, source, op, ts_ms: committedAt ?? OPENED_AT + lsn })}\n`;
  }
  return lines;
}

/** From `begin` to `commit`, with unqualified table names. Runs on PostgreSQL and on DuckDB. */
export function toSql({ changes }: Transaction): string {
  return `begin;\n${changes.map((change) => `${statement(change)};\n`).join('')}commit;\n`;
}

/** A table's starting rows as CSV with a header, in pieces. */
export function* startingCsv(marketplace: Marketplace, table: Table): Generator<string> {
  let records: Cell[][] = [marketplace.columns(table)];
  for (const row of marketplace.startingRows(table)) {
    if (records.length === ROWS_PER_CHUNK) {
      yield stringify(records);
      records = [];
    }
    records.push(Object.values(row));
  }
  yield stringify(records);
}

function statement({ table, op, before, after }: Change): string {
  if (op === 'c') return `insert into ${table} values (${Object.values(after).map(literal).join(', ')})`;
  if (op === 'd') return `delete from ${table} where id = ${before.id}`;
  const assignments = Object.entries(after)
    .filter(([column, value]) => column === 'id' || value !== before[column])
    .map(([column, value]) => `${column} = ${literal(value)}`);
  return `update ${table} set ${assignments.join(', ')} where id = ${after.id}`;
}

function literal(value: Cell): string {
  return typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value);
}
