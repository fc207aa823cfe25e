/** Names one column. Unique within a model, so no expression needs a table alias. */
export type ColumnId = string;
export type NewId = () => ColumnId;

export type Comparison = '=' | '<>' | '<' | '<=' | '>' | '>=' | 'is distinct from' | 'is not distinct from';

/** A bound scalar expression. Only what the planner reasons about has a kind of its own; the rest is a `form`. */
export type Expression =
  | { readonly kind: 'column'; readonly id: ColumnId }
  | { readonly kind: 'clock' }
  | { readonly kind: 'cast'; readonly type: string; readonly args: readonly [Expression] }
  | { readonly kind: 'compare'; readonly operator: Comparison; readonly args: readonly [Expression, Expression] }
  | { readonly kind: 'and' | 'or' | 'not'; readonly args: readonly Expression[] }
  /** SQL text with an argument between each two parts. */
  | { readonly kind: 'form'; readonly parts: readonly string[]; readonly args: readonly Expression[] };

export type Compare = Extract<Expression, { kind: 'compare' }>;

export function idSequence(): NewId {
  let last = 0;
  return () => `v${++last}`;
}

export function column(id: ColumnId): Expression {
  return { kind: 'column', id };
}

export function constant(sql: string): Expression {
  return { kind: 'form', parts: [sql], args: [] };
}

/** form`coalesce(${a}, 0)` */
export function form(parts: readonly string[], ...args: readonly Expression[]): Expression {
  return { kind: 'form', parts: [...parts], args };
}

/** The arguments between commas, inside `open` and `close`. */
export function listed(open: string, args: readonly Expression[], close: string): Expression {
  if (args.length === 0) return constant(open + close);
  return form([open, ...args.slice(1).map(() => ', '), close], ...args);
}

export function cast(operand: Expression, type: string): Expression {
  return operand.kind === 'cast' && operand.type === type ? operand : { kind: 'cast', type, args: [operand] };
}

export function compare(left: Expression, operator: Comparison, right: Expression): Compare {
  return { kind: 'compare', operator, args: [left, right] };
}

export function conjuncts(condition: Expression): Expression[] {
  return condition.kind === 'and' ? condition.args.flatMap(conjuncts) : [condition];
}

export function allOf(conditions: readonly Expression[]): Expression {
  return conditions.length > 1 ? { kind: 'and', args: conditions } : (conditions[0] ?? constant('true'));
}

export function isEquality(expression: Expression): expression is Compare {
  return expression.kind === 'compare' && ['=', 'is not distinct from'].includes(expression.operator);
}

/** The expression and everything inside it. */
export function partsOf(expression: Expression): Expression[] {
  return 'args' in expression ? [expression, ...expression.args.flatMap(partsOf)] : [expression];
}

export function columnsIn(...expressions: readonly Expression[]): ColumnId[] {
  return expressions.flatMap(partsOf).flatMap((part) => (part.kind === 'column' ? [part.id] : []));
}

export function readsOnly(expression: Expression, ids: readonly ColumnId[]): boolean {
  return columnsIn(expression).every((id) => ids.includes(id));
}

export function readsClock(expression: Expression): boolean {
  return partsOf(expression).some((part) => part.kind === 'clock');
}

/** Replaces the outermost parts for which `replacement` returns something. */
export function replaceParts(
  expression: Expression,
  replacement: (part: Expression) => Expression | undefined,
): Expression {
  const replaced = replacement(expression);
  if (replaced || !('args' in expression)) return replaced ?? expression;
  return { ...expression, args: expression.args.map((arg) => replaceParts(arg, replacement)) } as Expression;
}

export function substitute(expression: Expression, values: ReadonlyMap<ColumnId, Expression>): Expression {
  return replaceParts(expression, (part) => (part.kind === 'column' ? values.get(part.id) : undefined));
}

export function withoutCasts(expression: Expression): Expression {
  return expression.kind === 'cast' ? withoutCasts(expression.args[0]) : expression;
}

/** The value of an integer literal, however it is cast. */
export function integerIn(expression: Expression): number | undefined {
  const literal = withoutCasts(expression);
  const text = literal.kind === 'form' && literal.args.length === 0 ? literal.parts[0] : undefined;
  return text !== undefined && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

/** Splits an equality into its side over `own` columns and its side over none of them. */
export function orient(
  equality: Compare,
  own: readonly ColumnId[],
): { readonly own: Expression; readonly other: Expression } | undefined {
  const [left, right] = equality.args;
  const fits = (mine: Expression, other: Expression): boolean =>
    columnsIn(mine).length > 0 && readsOnly(mine, own) && !columnsIn(other).some((id) => own.includes(id));
  if (fits(left, right)) return { own: left, other: right };
  return fits(right, left) ? { own: right, other: left } : undefined;
}
