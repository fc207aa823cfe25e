import { netSql } from '../../sql/difference.ts';
import type { ColumnId } from '../../sql/expression.ts';
import { printFrom } from '../../sql/print.ts';
import { type Query, tablesIn } from '../../sql/query.ts';
import { deltaName } from '../../store/deltas.ts';
import type { Input } from '../stage.ts';
import type { TickContext } from './context.ts';

/** The linear query with a weight `w` on each row, less the branches whose tables did not change. */
function weighted(query: Query, tick: TickContext): Query | undefined {
  if (query.kind === 'scan') return tick.change(query.table) && { ...query, columns: { ...query.columns, w: 'w' } };
  if ('input' in query) {
    const input = weighted(query.input, tick);
    return input && { ...query, input };
  }
  if (query.kind !== 'union') throw new Error(`Internal fault: ${query.kind} is not linear`);
  const branches = query.branches.flatMap((branch) => {
    const changed = weighted(branch.query, tick);
    return changed ? [{ query: changed, columns: [...branch.columns, 'w'] }] : [];
  });
  return branches.length > 0 ? { ...query, columns: [...query.columns, 'w'], branches } : undefined;
}

/** A FROM item with the input's changed rows and their weights `w`; undefined if its tables did not change. */
export function deltaSql(input: Input, tick: TickContext): string | undefined {
  const query = weighted(input.query, tick);
  return query && printFrom(query, { table: deltaName });
}

/** The same without the rows that changed only in columns that the stage does not read. */
export function nettedDeltaSql(
  input: Input,
  types: ReadonlyMap<ColumnId, string>,
  tick: TickContext,
  condition = 'true',
): string | undefined {
  const delta = deltaSql(input, tick);
  const columns = input.columns.map((name) => ({ name, type: types.get(name) ?? '' }));
  return delta && `(${netSql(columns, [{ from: `${delta} where ${condition}`, weight: 'w' }])})`;
}

/** Whether two rows that differ in its table also differ in what the stage reads of the input. */
export function passesWholeRows({ query, columns }: Input): boolean {
  if (query.kind === 'filter' || query.kind === 'extend') return passesWholeRows({ query: query.input, columns });
  return query.kind === 'scan' && columns.filter((id) => id in query.columns).length === query.table.columns.length;
}

export function removesFrom({ query }: Input, tick: TickContext): boolean {
  return tablesIn(query).some((table) => tick.change(table)?.removed);
}

/** Netting costs a pass over the delta, and is worth it only when some rows might cancel. */
export function mayCancel(input: Input, tick: TickContext): boolean {
  const adds = tablesIn(input.query).some((table) => tick.change(table)?.added);
  return adds && removesFrom(input, tick) && !passesWholeRows(input);
}

/** A FROM item with the input's current rows. */
export function inputSql({ query }: Input): string {
  return printFrom(query);
}

/** The input's rows that a join, such as "semi join keys on ...", lets through. */
export function inputRowsSql(input: Input, join: string): string {
  return `select ${input.columns.join(', ') || 'true'} from ${inputSql(input)} ${join}`;
}

export function rowsIn({ query }: Pick<Input, 'query'>, tick: TickContext): number {
  return tablesIn(query).reduce((sum, table) => sum + tick.rowCount(table), 0);
}

/** About how many of the input's rows changed. An update is two rows of a delta. */
export function changesIn({ query }: Input, tick: TickContext): number {
  const changes = tablesIn(query).flatMap((table) => tick.change(table) ?? []);
  return changes.reduce((sum, { added, removed }) => sum + Math.max(added, removed), 0);
}
