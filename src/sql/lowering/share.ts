import { column, type Expression, type NewId, substitute } from '../expression.ts';
import { columnsOf, mapExpressions, type Query, readShared, type Shared } from '../query.ts';

export function share(query: Query): Shared {
  return { query, columns: columnsOf(query) };
}

export interface Reading {
  readonly query: Query;
  /** Points an expression that was written for the shared query at this reading of it. */
  value(expression: Expression): Expression;
  /** The same for an operator's own expressions. */
  over(operator: Query): Query;
}

export function reread(source: Shared, newId: NewId): Reading {
  const renamed = source.columns.map((id) => [id, newId()] as const);
  const values = new Map(renamed.map(([id, fresh]) => [id, column(fresh)]));
  const value = (expression: Expression): Expression => substitute(expression, values);
  const { query } = readShared(
    source,
    renamed.map(([, fresh]) => fresh),
  );
  return { query, value, over: (operator) => mapExpressions(operator, value) };
}
