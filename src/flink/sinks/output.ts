import { rowIdColumn } from '../../sinks/sink.ts';
import { relationLabel } from '../../sql/table.ts';
import { asKey } from '../expressions/floats.ts';
import { asText, caseSql, endsOfTime, type Value } from '../expressions/value.ts';
import type { Readable } from '../models.ts';
import { columnValue, type Named, selectSql, subquery } from '../queries/rows.ts';
import { quoteName } from '../quote.ts';
import { flinkType, instantType, isFloat, isMoment } from '../types.ts';

/** A model or table, on its way out of the job. */
export interface Output {
  readonly label: string;
  readonly readable: Readable;
  readonly from: string;
  readonly columns: readonly Named[];
  /** The model's `unique_key`. */
  readonly declaredKey?: readonly string[];
}

/**
 * Where a sink has a key, Flink may leave out the old side of updates. A join then loses or keeps a row that is updated
 * and later deleted (FLINK-40681), or that stops matching. A filter makes it send both sides.
 */
export function outputOf(
  readable: Readable,
  declaredKey: readonly string[] | undefined,
  needsOldRows: boolean,
): Output {
  const { relation, view } = readable;
  view.open?.();
  const columns = relation.columns.map(({ name, stored }) => {
    const own = view.column(stored);
    return { name, value: columnValue('r', own.name, own) };
  });
  return {
    label: relationLabel(relation),
    readable,
    from: `${needsOldRows ? `(SELECT * FROM ${quoteName(view.name)} WHERE RAND() < 1)` : quoteName(view.name)} AS \`r\``,
    columns,
    declaredKey,
  };
}

/** How a value is written: its SQL and its type in Flink. */
export type Spelling = (value: Value) => readonly [sql: string, type: string];

export function momentSpelling({ sql, mayBeEndless }: Value, pattern: string): string {
  const text = `DATE_FORMAT(${sql}, '${pattern}')`;
  return mayBeEndless
    ? caseSql(
        Object.entries(endsOfTime).map(([word, time]) => [`${sql} = TIMESTAMP '${time}'`, `'${word}'`]),
        text,
      )
    : text;
}

/** As Freshet's own Kafka sink writes it. */
export const jsonSpelling: Spelling = (value) => {
  const { sql, type } = value;
  if (isMoment(type))
    return [momentSpelling(value, `uuuu-MM-dd''T''HH:mm:ss.SSSSSS${type === instantType ? "''Z''" : ''}`), 'STRING'];
  return flinkType(type).startsWith('DECIMAL') ? [asText(sql), 'STRING'] : [sql, flinkType(type)];
};

export interface Keyed extends Pick<Output, 'from' | 'columns'> {
  readonly key: readonly string[];
}

/**
 * For a destination that finds rows by key. Flink takes no NULL in one, so where that may be, `_freshet_id` is a digest
 * of the key. With no key at all it is one of the whole row, and `_freshet_count` says how often that occurs.
 */
export function withKey(
  { readable, from, columns, declaredKey }: Output,
  isUsable: (value: Value) => boolean = () => true,
): Keyed {
  const key = declaredKey ?? readable.key;
  const parts = key
    ? columns.filter(({ name }) => key.some((own) => own.toLowerCase() === name.toLowerCase()))
    : columns;
  const isPlain = ({ value }: Named): boolean =>
    (declaredKey !== undefined || value.isNotNull === true) && !isFloat(value.type) && isUsable(value);
  if (key?.length && parts.every(isPlain)) return { from, columns, key: parts.map(({ name }) => name) };
  const texts = parts.map(({ value }) => asText(value.sql));
  const digest = texts.length > 0 ? `SHA256(JSON_ARRAY(${texts.join(', ')} NULL ON NULL))` : "'the only row'";
  const id = { name: rowIdColumn, value: { sql: digest, type: 'VARCHAR' } };
  if (key) return { from, columns: [...columns, id], key: [id.name] };
  const list = columns.map(({ name, value }) => ({ name: value.column ?? name, value: asKey(value) }));
  const count = { name: '_freshet_count', value: { sql: 'COUNT(*)', type: 'BIGINT' } };
  const counted = selectSql({ from, where: [], groupBy: list.map(({ value }) => value.sql) }, [...list, count]);
  return {
    from: `${subquery(counted)} AS \`r\``,
    columns: [...columns, id, { ...count, value: columnValue('r', count.name, count.value) }],
    key: [id.name],
  };
}

/** The columns of the Flink table, and the SELECT that fills it. */
export function spelled(
  { from, columns, key = [] }: Pick<Keyed, 'from' | 'columns'> & Partial<Keyed>,
  spelling: Spelling,
): { definitions: string[]; select: string } {
  const all = columns.map(({ name, value }) => ({ name, parts: spelling(value) }));
  const primary = key.length > 0 ? [`PRIMARY KEY (${key.map((name) => quoteName(name)).join(', ')}) NOT ENFORCED`] : [];
  return {
    definitions: [...all.map(({ name, parts: [, type] }) => `${quoteName(name)} ${type}`), ...primary],
    select: selectSql(
      { from, where: [] },
      all.map(({ name, parts: [sql] }) => ({ name, value: { sql } })),
    ),
  };
}

export function insertSql(table: string, select: string): string {
  return `INSERT INTO ${quoteName(table)}\n${select}`;
}
