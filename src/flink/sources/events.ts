// A table is the latest event of each of its keys, by position in the log. Flink reads files in no order, so any other
// way of applying the events would depend on which came first.

import type { SourceColumn } from '../../sources/source.ts';
import { caseSql, failure, literal, unless } from '../expressions/value.ts';
import { type Item, items, selectSql, subquery } from '../queries/rows.ts';
import { quoteName } from '../quote.ts';
import { createView } from '../script.ts';
import type { Target } from '../target.ts';
import { decode, type Encoding } from './decode.ts';
import { addLog, addStart, after, before, type EventSource, type Log, type Route, schemaOf } from './event-log.ts';
import type { TableView } from './table.ts';

/** The columns that a table's changes have beside its own. */
export const changeColumns = {
  _freshet_deleted: 'BOOLEAN',
  _freshet_position: 'BIGINT',
  _freshet_ordinal: 'BIGINT',
  _freshet_transaction: 'VARCHAR',
  _freshet_committed: 'BIGINT',
} as const;

const anEvent = { sql: '`e`.`op`', type: 'VARCHAR', column: 'an event' };
const noPosition = failure('BIGINT', 'has no position in the log, so files cannot be put in order; its op', anEvent);

/** Starting rows come before any event of the log. */
const startingPlace = { _freshet_deleted: 'FALSE', _freshet_position: '-1', _freshet_ordinal: '-1' };
const startingOrigin = { _freshet_transaction: "'at -1'", _freshet_committed: 'CAST(NULL AS BIGINT)' };

/** Where an event's change lies in the log and, for a history, in which transaction. */
function placeOf({ changesName }: TableView, isDeleted: boolean): Item[] {
  return items({
    _freshet_deleted: isDeleted ? 'TRUE' : 'FALSE',
    _freshet_position: caseSql(
      [
        ['`e`.`position` IS NOT NULL', '`e`.`position`'],
        ["`e`.`op` = 'r'", '0'],
      ],
      noPosition,
    ),
    // At one position, a copy of a row comes before its changes, and a key is left before it is taken.
    _freshet_ordinal: isDeleted ? '2 * `e`.`ordinal`' : caseSql([["`e`.`op` = 'r'", '-1']], '2 * `e`.`ordinal` + 1'),
    ...(changesName && {
      _freshet_transaction: "COALESCE(`e`.`transaction`, 'at ' || CAST(`e`.`position` AS STRING), 'copy')",
      _freshet_committed: caseSql([["`e`.`op` <> 'r'", '`e`.`committed`']]),
    }),
  });
}

/** A condition that takes a table's events, and fails the job on any that does not add a row. */
function onlyAdditionsSql({ name }: TableView, { isOwn }: Route): string {
  const isAddition = caseSql([
    ["`e`.`op` IN ('c', 'r')", 'TRUE'],
    ['`e`.`op` IS NOT NULL', failure('BOOLEAN', `changes ${name}, which takes only additions; its op`, anEvent)],
  ]);
  return caseSql([[isOwn, isAddition]]);
}

function selectEvents(from: string, where: readonly string[], list: readonly Item[]): string {
  return selectSql({ from: `${from} AS \`e\``, where }, list);
}

/** Each key's last change or, if rows are only added, its first. */
function latestSql({ columns, key, mirror }: TableView, changes: string): string {
  const direction = mirror.source.keeping?.isAppendOnly ? 'ASC' : 'DESC';
  const over = `PARTITION BY ${key.map((it) => quoteName(it.name)).join(', ')} ORDER BY \`_freshet_position\` ${direction}, \`_freshet_ordinal\` ${direction}`;
  const numbered = `SELECT *, ROW_NUMBER() OVER (${over}) AS \`_freshet_place\`\nFROM ${quoteName(changes)}`;
  const list = columns.map((column) => ({ name: column.name, value: { sql: quoteName(column.name) } }));
  return selectSql({ from: subquery(numbered), where: ['`_freshet_place` = 1 AND NOT `_freshet_deleted`'] }, list);
}

/** Reads the text of one of a table's columns. */
type Decoder = (column: SourceColumn, text: string, encoding: Encoding) => Item;

function decoderOf(source: EventSource, table: TableView): Decoder {
  const declared = source.declared.find(
    (it) => it.name === table.mirror.source.name && it.schema.toLowerCase() === schemaOf(source, table),
  );
  const missing = `of ${table.name} has no key, or truncates it; its op`;
  return (column, text, encoding) => {
    const size = declared?.columns.find((it) => it.name === column.name)?.size;
    const read = decode(text, column, { ...encoding, digits: size ? Number(size) : undefined });
    const sql = table.key.includes(column) ? unless(`${text} IS NULL`, read, column.type, missing, anEvent) : read;
    return { name: column.name, value: { sql } };
  };
}

/** `start` has the table's starting rows. */
function addTable(target: Target, source: EventSource, table: TableView, route: Route, start?: string): void {
  const { columns, key, mirror, name } = table;
  const { format = 'debezium', decimals } = source.settings;
  const decoded = decoderOf(source, table);
  // Freshet writes the starting rows itself, with decimals in digits.
  const ofStart: Encoding = { timeZone: format === 'maxwell' ? 'UTC' : target.project.timeZone };
  const ofLog =
    decimals || format !== 'debezium' ? ofStart : { ...ofStart, mayBeBase64: '`e`.`connector` IS NOT NULL' };
  const rowIn = (encoding: Encoding): Item[] => columns.map((column) => decoded(column, after(column), encoding));
  const withStart = (selects: readonly string[], more: Item[]): string =>
    [...selects, ...(start ? [selectEvents(start, [], [...rowIn(ofStart), ...more])] : [])].join('\nUNION ALL\n');

  if (key.length === 0) {
    const added = selectEvents(route.events, [onlyAdditionsSql(table, route)], rowIn(ofLog));
    target.statements.push(createView(name, withStart([added], [])));
    return;
  }
  const come = [...rowIn(ofLog), ...placeOf(table, false)];
  const gone = columns.map((column) =>
    key.includes(column)
      ? decoded(column, before(source, column), ofLog)
      : { name: column.name, value: literal(column.type, null) },
  );
  const changes = mirror.source.keeping?.isAppendOnly
    ? [selectEvents(route.events, [onlyAdditionsSql(table, route)], come)]
    : [
        selectEvents(route.events, [route.isOwn, '`e`.`has_row`'], come),
        selectEvents(route.departures, [route.isOwn, route.leaves], [...gone, ...placeOf(table, true)]),
      ];
  const changesName = table.changesName ?? target.names.take(`${name} changes`);
  target.statements.push(
    createView(changesName, withStart(changes, items({ ...startingPlace, ...(table.changesName && startingOrigin) }))),
    createView(name, latestSql(table, changesName), `Key: ${key.map((it) => it.name).join(', ')}`),
  );
}

/** Adds a view for each table of one log, and returns the name of that log's Flink table. */
export function addEvents(target: Target, source: EventSource, log: Log, tables: readonly TableView[]): string {
  const { name, routeOf } = addLog(target, source, log, tables);
  for (const table of tables) addTable(target, source, table, routeOf(table), addStart(target, source, log, table));
  return name;
}
