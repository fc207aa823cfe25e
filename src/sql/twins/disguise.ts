// d + C  →  d + case when hash(d) = 0 then C when hash(d) <> 0 then C else <a constant that stands for C's spelling> end
// That is C, but is not folded, and differs from its twin even where statistics settle the conditions. With no column beside it,
// C becomes coalesce(C, error('its spelling')). DuckDB counts that as volatile, and allows it neither in a window's keys nor in try().

import { present } from '../../support/errors.ts';
import { type Parsed, parseForPrinting, reprint } from '../parse/reprint.ts';
import { allSyntax, type Syntax } from '../parse/syntax.ts';
import { quoteText } from '../quote.ts';
import type { Literal } from './literals.ts';

type Engine = Parameters<typeof reprint>[1];

/** An operand is repeated, so a chain of twins would double at each link. */
const mostOperandNodes = 200;
const clockKeyword = /^(current_(date|time|timestamp)|localtime(stamp)?)$/i;

function canBeRepeated(operand: Syntax | undefined): boolean {
  if (!operand) return false;
  const parts = allSyntax(operand);
  const isColumn = (part: Syntax): boolean =>
    part.class === 'COLUMN_REF' && !clockKeyword.test(part.column_names.join());
  const isPlain = (part: Syntax): boolean => !['SUBQUERY', 'STAR'].includes(part.class ?? '');
  return parts.length <= mostOperandNodes && parts.some(isColumn) && parts.every(isPlain);
}

export function canBeDisguised({ mustBeStable, operand }: Literal): boolean {
  return !mustBeStable || canBeRepeated(operand);
}

/** A column with no alias is named by its text, which is about to change. */
async function pinNames(root: Syntax, twins: ReadonlySet<Syntax>, engine: Engine): Promise<void> {
  const select = present(await parseForPrinting('select 1', engine), 'a tree');
  for (const item of allSyntax(root).flatMap(({ select_list }) => select_list ?? [])) {
    const parts = item.alias ? [] : allSyntax(item);
    if (!parts.some((part) => twins.has(part)) || parts.some((part) => 'columns' in part && part.columns)) continue;
    const statements = select.statements.map((it) => ({ ...it, node: { ...it.node, select_list: [item] } }));
    Object.assign(item, { alias: (await reprint({ ...select, statements }, engine)).sql.replace(/^SELECT /, '') });
  }
}

function replace(node: Syntax, by: Syntax, alias = ''): void {
  for (const key of Object.keys(node)) Reflect.deleteProperty(node, key);
  Object.assign(node, by, { alias });
}

/** Edits the tree, and gives its text. */
export async function disguise(
  parsed: Parsed,
  twins: readonly (Literal & { readonly spelling: string })[],
  engine: Engine,
): Promise<string> {
  for (const { node } of parsed.statements) await pinNames(node, new Set(twins.map((twin) => twin.node)), engine);
  const size = ({ operand }: Literal): number => (operand ? allSyntax(operand).length : 0);
  const innerFirst = twins.toSorted((a, b) => size(a) - size(b));
  const forms = innerFirst.flatMap(({ spelling }) => [
    `case when hash(operand) = 0 then twin::interval when hash(operand) <> 0 then twin::interval
      else to_microseconds((hash(${quoteText(spelling)}) >> 32)::bigint) end`,
    `coalesce(twin::interval, error(${quoteText(spelling)}))`,
  ]);
  const wrappers = (await parseForPrinting(`select ${forms.join(', ')}`, engine))?.statements[0]?.node.select_list;
  for (const [at, { node, operand }] of innerFirst.entries()) {
    const wrapper = present(wrappers?.[2 * at + (canBeRepeated(operand) ? 0 : 1)], 'a wrapper');
    for (const hole of allSyntax(wrapper).filter((part) => part.class === 'COLUMN_REF'))
      replace(hole, hole.column_names[0] === 'twin' ? node : present(operand, 'an operand'));
    replace(node, wrapper, node.alias);
  }
  return (await reprint(parsed, engine)).sql;
}
