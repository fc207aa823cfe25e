// PIVOT t ON status USING count(*)  →  PIVOT t ON status IN ('new', 'paid') USING count(*)
// DuckDB runs a PIVOT with no list as several statements, and gives no tree for it. So the list is written into its text.

import { before, type Edit, edited, type Span, spanOf, splitAt, type Token } from './parse/tokens.ts';
import { quoteText } from './quote.ts';

/** An ON expression whose values become columns. */
interface OpenKey {
  readonly expression: Span;
  /** Gives the values, in the place of the rows that are pivoted. */
  readonly subquery?: Span;
  readonly pivot: Span;
  readonly source: Span;
  /** The WITH clauses in scope, outermost first. */
  readonly scopes: readonly Span[];
}

/** For each key. A key that is missing has none. */
export type PivotValues = readonly (readonly string[])[];

/** A list cannot be empty, so it gets this, whose columns are then left out. */
const noValue = quoteText('freshet: no value');

/** The CTEs that are complete in these tokens, if they start with WITH. */
function withClause(tokens: readonly Token[]): Span[] {
  if (tokens[0]?.word !== 'with') return [];
  let length = 0;
  for (const [index, { word }] of tokens.entries()) {
    if (word !== '(' || !['as', 'materialized'].includes(tokens[index - 1]?.word ?? '')) continue;
    length = index + 1;
    if (tokens[length]?.word !== ',') break;
  }
  return length > 0 ? [spanOf(tokens.slice(0, length))] : [];
}

function startsPivot(tokens: readonly Token[], index: number): boolean {
  const isStandardForm = tokens[index + 1]?.inside?.some(({ word }) => word === 'for');
  const isName = ['.', 'as'].includes(tokens[index - 1]?.word ?? '');
  return ['pivot', 'pivot_wider'].includes(tokens[index]?.word ?? '') && !isStandardForm && !isName;
}

function keysOf(pivot: readonly Token[], scopes: readonly Span[]): OpenKey[] {
  const on = pivot.findLastIndex(({ word }) => word === 'on');
  if (on < 0) return [];
  const place = { pivot: spanOf(pivot), source: spanOf(pivot.slice(1, on)), scopes };
  const keys = before(pivot.slice(on + 1), ['using', 'group', 'order', 'limit', 'offset']);
  return splitAt(keys, ',').flatMap((item) => {
    const list = item.at(-2)?.word === 'in' ? item.at(-1) : undefined;
    if (!list) return [{ ...place, expression: spanOf(item) }];
    const isSubquery = ['select', 'from', 'with', 'values'].includes(list.inside?.[0]?.word ?? '');
    return isSubquery ? [{ ...place, expression: spanOf(item.slice(0, -2)), subquery: list }] : [];
  });
}

function keysIn(tokens: readonly Token[], outer: readonly Span[]): OpenKey[] {
  return tokens.flatMap(({ inside }, index) => {
    const scopes = (): Span[] => [...outer, ...withClause(tokens.slice(0, index))];
    if (inside) return keysIn(inside, scopes());
    if (!startsPivot(tokens, index)) return [];
    return keysOf(before(tokens.slice(index), ['union', 'intersect', 'except', ';']), scopes());
  });
}

/** A query's PIVOTs that take their columns from the data. */
export class OpenPivots {
  readonly #sql: string;
  /** Each after those that its values may depend on. */
  readonly #keys: readonly OpenKey[];

  constructor(sql: string, tokens: readonly Token[]) {
    this.#sql = sql;
    this.#keys = keysIn(tokens, []).sort((a, b) => (a.subquery ?? a.expression).to - (b.subquery ?? b.expression).to);
  }

  get count(): number {
    return this.#keys.length;
  }

  get hasSubquery(): boolean {
    return this.#keys.some(({ subquery }) => subquery);
  }

  /** The query with the values listed. */
  closed(values: PivotValues): string {
    return this.#text({ from: 0, to: this.#sql.length }, this.#keys, values);
  }

  /** A query for one key's values, given those of the keys before it. Only a subquery's are in order. */
  valuesSql(index: number, values: PivotValues): string {
    const { expression, subquery, source, scopes } = this.#keys[index] as OpenKey;
    const text = (span: Span): string => this.#text(span, this.#keys.slice(0, index), values);
    const all = `select cast((${subquery ? '#1' : text(expression)}) as varchar) as v from ${text(subquery ?? source)}`;
    return scopes.reduceRight(
      (inner, scope) => `${text(scope)} from (${inner})`,
      `select ${subquery ? '' : 'distinct '}v from (${all}) where v is not null`,
    );
  }

  /** Asks the data. */
  async values(engine: { rows(sql: string): Promise<unknown[][]> }): Promise<PivotValues> {
    const values: string[][] = [];
    for (const [index, { subquery }] of this.#keys.entries()) {
      const rows = await engine.rows(`from (${this.valuesSql(index, values)}) ${subquery ? '' : 'order by v'}`);
      values.push([...new Set(rows.map(([value]) => String(value)))]);
    }
    return values;
  }

  #text(span: Span, keys: readonly OpenKey[], values: PivotValues): string {
    const insertion = (at: number, text: string): Edit => ({ from: at, to: at, text });
    const inside = keys.filter(({ pivot }) => pivot.from >= span.from && pivot.to <= span.to);
    const lists = inside.flatMap((key) => {
      const list = values[keys.indexOf(key)]?.map(quoteText).join(', ') || noValue;
      const { from, to } = key.expression;
      return [
        insertion(from, ' cast(('),
        { from: to, to: key.subquery?.to ?? to, text: `) as varchar) in (${list}) ` },
      ];
    });
    const empty = new Set(inside.filter((key) => !values[keys.indexOf(key)]?.length).map(({ pivot }) => pivot));
    const wrappings = [...empty].flatMap(({ from, to }) => [
      insertion(from, ` select columns(lambda name: not contains(name, ${noValue})) from (`),
      insertion(to, ') '),
    ]);
    return edited(this.#sql, [...lists, ...wrappings], span);
  }
}
