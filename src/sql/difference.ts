import type { TableColumn } from './table.ts';

type Typed = Pick<TableColumn, 'name' | 'type'>;

/** Rows that count for (weight 1) or against (-1) a difference. `weight` and `rowId` are SQL over `from`. */
export interface WeightedRows {
  readonly from: string;
  readonly weight: string;
  readonly rowId?: string;
}

/** SQL's equality confuses -0.0 with 0.0, 1 month with 30 days, and nested texts under a collation. This does not. */
function distinguisher({ name, type }: Typed): string[] {
  if (type === 'DOUBLE' || type === 'FLOAT') return [`(${name} = 0 and signbit(${name}))`];
  return /DOUBLE|FLOAT|INTERVAL|VARIANT|VARCHAR\W/.test(type) ? [`encode(cast(${name} as varchar))`] : [];
}

/** A type's name does not show its collation. */
function uncollated({ name, type }: Typed): string {
  return type === 'VARCHAR' ? `${name}::varchar collate "binary" as ${name}` : name;
}

/**
 * The one comparison of rows. Gives each distinct row whose weights do not cancel, with their sum as `w` and, if any
 * part has them, its row ids as `row_ids`.
 */
export function netSql(columns: readonly Typed[], parts: readonly WeightedRows[]): string {
  const names = columns.map(({ name }) => name);
  const strict = columns.flatMap(distinguisher);
  const hasIds = parts.some(({ rowId }) => rowId);
  const rows = parts.map(({ from, weight, rowId }) => {
    const list = [
      ...columns.map(uncollated),
      ...strict.map((sql, at) => `${sql} as strict${at}`),
      `${weight} as weight`,
    ];
    return `select ${[...list, ...(hasIds ? [`${rowId ?? 'null'} as row_id`] : [])].join(', ')} from ${from}`;
  });
  const list = [
    ...names,
    'sum(weight)::bigint as w',
    ...(hasIds ? ['list(row_id) filter (row_id is not null) as row_ids'] : []),
  ];
  const groups = [...names, ...strict.map((_, at) => `strict${at}`)];
  return `select ${list.join(', ')} from (${rows.join(' union all ')}) group by ${groups.join(', ') || '()'} having sum(weight) <> 0`;
}

/** A FROM item with each row as often as it comes out ahead. */
export function remainingSql(columns: readonly Typed[], parts: readonly WeightedRows[]): string {
  return `(select *, unnest(range(w)) from (${netSql(columns, parts)}))`;
}

/** The same as a delta: a query with each row as often as it was gained or lost, and a `w` of 1 or -1. */
export function netDeltaSql(columns: readonly Typed[], parts: readonly WeightedRows[]): string {
  const copies = `select *, unnest(range(abs(w))) from (${netSql(columns, parts)})`;
  return `select ${columns.map(({ name }) => name).join(', ')}, sign(w)::integer as w from (${copies})`;
}
