// DuckDB takes two expressions for one if their constants compare equal, as 1 month and 30 days do, or 1 day and 24 hours.
// That is how it compares any two bound expressions, in the binder and in a dozen optimisers, so no setting avoids it.
// Such twins are looked for in the bound plan, where macros, views, aliases and parameters are resolved. Those that the text
// spells out are disguised, and a statement that still has a pair is refused.

import { FreshetError } from '../../support/errors.ts';
import { OpenPivots } from '../open-pivots.ts';
import { parseForPrinting } from '../parse/reprint.ts';
import { SyntaxFault } from '../parse/syntax.ts';
import { tokensOf } from '../parse/tokens.ts';
import { canBeDisguised, disguise } from './disguise.ts';
import { literalsIn, mentionsInterval } from './literals.ts';
import { type Parameter, parametersIn } from './parameters.ts';
import { type Engine, type PlannedIntervals, plannedIntervals } from './planned.ts';

export interface Use {
  readonly parameters?: readonly Parameter[];
  /** The statement that runs for this query, if that is another. */
  readonly running?: (query: string) => string | Promise<string>;
}

/** Gives the spelling of each constant that has a twin among them, by its SQL, and the place of its length among theirs. */
async function twinsAmong(
  constants: readonly string[],
  engine: Engine,
): Promise<Map<string, { spelling: string; rank: number }>> {
  const texts = [...new Set(constants)];
  if (texts.length < 2) return new Map();
  const { rows } = await engine.read(
    `select place, span::varchar as spelling, dense_rank() over (order by span)
      from unnest([${texts.map((sql) => `try(${sql})`).join(', ')}]) with ordinality t(span, place)
      qualify count(distinct spelling) over (partition by span) > 1`,
    [],
  );
  return new Map(
    rows.map(([place, spelling, rank]) => [
      texts[Number(place) - 1] ?? '',
      { spelling: String(spelling), rank: Number(rank) },
    ]),
  );
}

/** The spellings of two that could be confused. */
async function pairIn(planned: PlannedIntervals | undefined, engine: Engine): Promise<[string, string] | undefined> {
  const paths = planned?.paths ?? [];
  const twins = await twinsAmong(paths.flat(), engine);
  for (const path of paths) {
    const first = new Map<number, string>();
    for (const { spelling, rank } of path.flatMap((sql) => twins.get(sql) ?? [])) {
      const other = first.get(rank) ?? spelling;
      if (other !== spelling) return [spelling, other];
      first.set(rank, spelling);
    }
  }
  return undefined;
}

export async function hasTwins(sql: string, engine: Engine): Promise<boolean> {
  return mentionsInterval(sql) && (await pairIn(await plannedIntervals(sql, [], engine), engine)) !== undefined;
}

async function keepApart(query: string, engine: Engine, { parameters = [], running = String }: Use): Promise<string> {
  const plan = async (text: string): Promise<PlannedIntervals | undefined> =>
    plannedIntervals(await running(text), parameters, engine);
  const planned = await plan(query);
  const parsed = await parseForPrinting(query, engine).catch((error: unknown) =>
    error instanceof SyntaxFault ? undefined : Promise.reject(error),
  );
  const values = new Map((await parametersIn(query, parameters, engine)).map(({ name, value }) => [name, value]));
  const literals = parsed?.statements.flatMap(({ node }) => literalsIn(node, values)) ?? [];
  const twins = await twinsAmong([...(planned?.all ?? []), ...literals.map(({ sql }) => sql)], engine);
  const own = literals.flatMap((literal) => {
    const twin = twins.get(literal.sql);
    return twin ? [{ ...literal, ...twin }] : [];
  });
  // One spelling of each length can stay as it is.
  const staying = new Map(own.flatMap((it) => (canBeDisguised(it) ? [] : [[it.rank, it.spelling]])));
  const marked = own.filter((it) => canBeDisguised(it) || staying.get(it.rank) !== it.spelling);
  const apart = parsed && marked.length > 0 ? await disguise(parsed, marked, engine) : query;
  const pair = twins.size > 0 && (await pairIn(apart === query ? planned : await plan(apart), engine));
  if (!pair) return apart;
  throw new FreshetError(`DuckDB would take the interval ${pair.join(' for ')}, because they compare equal.`, {
    hint: "Write one of them, or the number that it is made of, as coalesce(VALUE, error('apart')).",
  });
}

/** The same text, unless it has twins. The engine must see what it reads and calls. */
export async function keepIntervalsApart(query: string, engine: Engine, use: Use = {}): Promise<string> {
  const closed = /\bpivot/i.test(query) ? new OpenPivots(query, await tokensOf(query, engine)).closed([]) : query;
  const apart = await keepApart(closed, engine, use);
  if (closed === query) return apart;
  if (apart === closed) return query;
  throw new FreshetError('Beside its PIVOT, DuckDB would confuse equal intervals, such as 1 month and 30 days.', {
    hint: "List the PIVOT's values with IN, or compute with the intervals in a step of their own.",
  });
}
