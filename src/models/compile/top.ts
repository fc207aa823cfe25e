import {
  type ColumnId,
  column,
  compare,
  constant,
  type Expression,
  integerIn,
  listed,
  readsClock,
  withoutCasts,
} from '../../sql/expression.ts';
import { extend, filter, type Order, type Query, type QueryOf } from '../../sql/query.ts';
import { quoteText } from '../../sql/quote.ts';
import { isBounded, sizeOf } from './shape.ts';
import type { StageList } from './stage-list.ts';

/** The first `count` rows of each partition. */
export interface Top {
  readonly partition: readonly ColumnId[];
  readonly order: readonly Order[];
  readonly ranking: string;
  readonly count: number;
}

function highestRank(condition: Expression, ranks: readonly ColumnId[]): number | undefined {
  if (condition.kind !== 'compare') return undefined;
  const isRank = (side: Expression): boolean => {
    const bare = withoutCasts(side);
    return bare.kind === 'column' && ranks.includes(bare.id);
  };
  const [left, right] = condition.args;
  if (isRank(left) && ['<', '<=', '='].includes(condition.operator)) return integerIn(right);
  return isRank(right) && ['>', '>=', '='].includes(condition.operator) ? integerIn(left) : undefined;
}

/** Recognises QUALIFY rank() OVER (...) <= N, where nothing in the window looks past those rows. */
export function topOfWindow(
  conditions: readonly Expression[],
  { partition, calls }: QueryOf<'window'>,
): Top | undefined {
  const [first] = calls;
  if (!first || !['row_number', 'rank', 'dense_rank'].includes(first.name) || first.order?.length) return undefined;
  if (calls.some((call) => JSON.stringify({ ...call, id: '' }) !== JSON.stringify({ ...first, id: '' })))
    return undefined;
  const count = Math.min(
    ...conditions.flatMap(
      (it) =>
        highestRank(
          it,
          calls.map(({ id }) => id),
        ) ?? [],
    ),
  );
  // The latest row of each key: its partitions are small, and a buffer would be a second copy of the table.
  if (count === Number.POSITIVE_INFINITY || (count <= 1 && partition.length > 0)) return undefined;
  return { partition, order: first.over, ranking: first.name, count };
}

/** Puts a buffer of the first rows between a linear input and whatever takes its top N. */
export async function bufferTop(list: StageList, input: Query, columns: readonly ColumnId[], top: Top): Promise<Query> {
  const { partition, order, ranking } = top;
  if (isBounded(sizeOf(input)) || order.length === 0 || order.some(({ by }) => readsClock(by))) return input;
  const least = Math.max(top.count, 1);
  const most = least * 2 + (partition.length > 0 ? 0 : 100);
  const [sortKey, position] = [list.newId(), list.newId()];
  const keyArguments = order.flatMap(({ by, direction }) => [by, constant(quoteText(direction))]);
  const keyed = (query: Query): Query =>
    extend(query, [{ id: sortKey, value: listed('create_sort_key(', keyArguments, ')') }]);
  const ranked: Query = {
    kind: 'window',
    input,
    partition,
    calls: [{ id: position, name: ranking, args: [], over: order }],
  };
  const isPlainLimit = partition.length === 0 && ranking === 'row_number';
  const first: Query = isPlainLimit
    ? { kind: 'limit', input, order, count: most, offset: 0 }
    : filter(ranked, [compare(column(position), '<=', constant(String(most)))]);
  const stored = [...new Set([...partition, ...columns, sortKey])];
  return list.add({
    operation: `buffer for the top ${top.count}`,
    body: keyed(first),
    columns: stored,
    key: { columns: partition, isUnique: false, isNullable: true },
    size: partition.length > 0 ? sizeOf(input) : 'few',
    method: {
      kind: 'top',
      source: { query: input, columns },
      input: { query: keyed(input), columns: stored },
      partition,
      sortKey,
      ranking,
      least,
      most,
    },
  });
}
