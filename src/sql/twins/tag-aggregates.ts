// max(x)  →  max(x) filter ('tag 1' is not null)
// The binder itself merges equal aggregates, before there is a plan to look into. One that is tagged equals no other.

import { type Edit, levelsOf, tokensOf } from '../parse/tokens.ts';
import { quoteText } from '../quote.ts';

type Engine = Parameters<typeof tokensOf>[1];

/** Every engine has the same, and listing them is slow. */
let aggregateNames: ReadonlySet<unknown> | undefined;

export async function aggregateTags(sql: string, tag: string, engine: Engine): Promise<Edit[]> {
  aggregateNames ??= new Set(
    (await engine.rows("select function_name from duckdb_functions() where function_type = 'aggregate'")).flat(),
  );
  return levelsOf(await tokensOf(sql, engine)).flatMap((level) =>
    level.flatMap(({ from, to, isCall }, at) => {
      if (!isCall || !aggregateNames?.has(sql.slice(from, to).replaceAll('"', '').toLowerCase())) return [];
      const end = at + (level[at + 2]?.word === 'within' ? 4 : 1);
      const condition = level[end + 1]?.word === 'filter' ? level[end + 2]?.inside : undefined;
      if (level[end + (condition ? 3 : 1)]?.word === 'over') return [];
      const truth = `${quoteText(`${tag} ${from}`)} is not null`;
      const place = (condition?.at(-1) ?? level[end])?.to ?? to;
      return [{ from: place, to: place, text: condition ? ` and ${truth}` : ` filter (${truth})` }];
    }),
  );
}
