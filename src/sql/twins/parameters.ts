import { innerSyntax, type Syntax } from '../parse/syntax.ts';
import { flatten, type Span, tokensOf } from '../parse/tokens.ts';
import { quoteText } from '../quote.ts';

export type Parameter = string | number | bigint | boolean | Uint8Array | null;

export function parameterSql(value: Parameter): string {
  if (value instanceof Uint8Array) return 'null::blob';
  if (typeof value === 'number' && !Number.isInteger(value)) return `(${quoteText(String(value))}::double)`;
  return `(${typeof value === 'string' ? quoteText(value) : value})`;
}

/** Each ?, ?1, $1 and $name that has a value, under the name that it has in the tree. */
export async function parametersIn(
  sql: string,
  values: readonly Parameter[],
  engine: Parameters<typeof tokensOf>[1],
): Promise<(Span & { name: string; value: Parameter })[]> {
  const tokens = values.length > 0 ? flatten(await tokensOf(sql, engine)) : [];
  const places = new Map<string, number>();
  return tokens.flatMap(({ word, from, to }, at) => {
    if (word !== '$' && word !== '?') return [];
    const next = tokens[at + 1];
    const label = next?.from === to && (word === '$' || /\d/.test(sql.charAt(to))) ? sql.slice(to, next.to) : '';
    const name = label.toLowerCase() || String(places.size + 1);
    if (!places.has(name)) places.set(name, Number(name) || places.size + 1);
    const value = values[Number(places.get(name)) - 1];
    return value === undefined ? [] : [{ from, to: to + label.length, name, value }];
  });
}

/** Whether a parameter is put to any use but comparing or limiting, and so may end up in an interval. */
export function computesWithParameters(node: Syntax, isCompared = false): boolean {
  if (node.class === 'PARAMETER') return !isCompared;
  const compares = node.class === 'CAST' ? isCompared : /^(COMPARE_|LIMIT_)/.test(node.type);
  return innerSyntax(node).some((inner) => computesWithParameters(inner, compares));
}
