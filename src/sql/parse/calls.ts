import { type ColumnId, constant, type Expression, form } from '../expression.ts';
import { type AggregateCall, Unsupported, type WindowCall } from '../query.ts';
import { parseExpression, parseOrder, type Resolver } from './expression.ts';
import type { Syntax } from './syntax.ts';

export function parseAggregateCall(node: Syntax, id: ColumnId, resolve: Resolver): AggregateCall {
  if (node.export_state) throw new Unsupported('EXPORT_STATE');
  const filter = node.filter ?? node.filter_expr;
  return {
    id,
    name: node.function_name.toLowerCase(),
    args: (node.arguments ?? []).map(({ expression }) => parseExpression(expression, resolve)),
    distinct: node.distinct,
    filter: filter ? parseExpression(filter, resolve) : undefined,
    order: parseOrder(node.order_bys?.orders ?? node.arg_orders ?? [], resolve),
  };
}

function parseFrame(node: Syntax, resolve: Resolver): Expression | undefined {
  const excluded = node.exclude_clause === 'NO_OTHER' ? '' : ` exclude ${node.exclude_clause.replace('_', ' ')}`;
  if (node.start === 'UNBOUNDED_PRECEDING' && node.end === 'CURRENT_ROW_RANGE' && !excluded) return undefined;
  const bound = (name: string, offset: Syntax | null): Expression => {
    const words = name
      .replace(/^EXPR|_(ROWS|RANGE|GROUPS)$/g, '')
      .replace('_', ' ')
      .toLowerCase();
    return offset ? form(['', words], parseExpression(offset, resolve)) : constant(words);
  };
  const unit = /ROWS|GROUPS/.exec(node.start + node.end)?.[0].toLowerCase() ?? 'range';
  return form(
    [`${unit} between `, ' and ', excluded],
    bound(node.start, node.start_expr),
    bound(node.end, node.end_expr),
  );
}

export function parseWindowCall(node: Syntax, id: ColumnId, resolve: Resolver): WindowCall {
  return {
    ...parseAggregateCall(node, id, resolve),
    over: parseOrder(node.orders, resolve),
    frame: parseFrame(node, resolve),
    ignoreNulls: node.ignore_nulls,
  };
}
