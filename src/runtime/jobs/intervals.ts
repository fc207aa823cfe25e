import type { SqlFunction } from '../../functions/function.ts';
import { keyword, lex } from '../../jobs/lexer.ts';
import type { Statement } from '../../jobs/statement.ts';
import { keepIntervalsApart } from '../../sql/twins/keep-apart.ts';
import { mentionsInterval } from '../../sql/twins/literals.ts';
import type { Session } from '../../store/session.ts';

/** Keeps DuckDB from taking 1 month for 30 days in the statements of one run. */
export class IntervalGuard {
  /** A macro or a temporary view has an interval, which any statement may meet. */
  #hasHidden: boolean;

  constructor(functions: readonly SqlFunction[]) {
    this.#hasHidden = functions.some(({ definition }) => mentionsInterval(definition));
  }

  async pass(statement: Statement, session: Session): Promise<Statement> {
    const { text, values, tokens, opening } = statement;
    if (tokens.length === 0 || !(this.#hasHidden || mentionsInterval(text) || values.some(mentionsInterval)))
      return statement;
    this.#hasHidden ||= /^create .*\b(view|macro|function)\b/.test(opening);
    // Only a SELECT can be rewritten, which may be part of an INSERT or a CREATE.
    const [start, end] = /^(insert|create)\b/.test(opening) ? spanOfQuery(text) : [0, text.length];
    const running = (query: string): string => text.slice(0, start) + query + text.slice(end);
    const parameters = values as readonly (string | null)[];
    return {
      ...statement,
      text: running(await keepIntervalsApart(text.slice(start, end), session, { parameters, running })),
    };
  }
}

function spanOfQuery(text: string): [start: number, end: number] {
  const outer = lex(text, 'duckdb').filter(({ depth }) => depth === 0);
  const words = outer.map(keyword);
  const first = words.findIndex((word) => /^(select|with|from)$/.test(word));
  const next = words.findIndex(
    (word, at) => at > first && (word === 'returning' || (word === 'on' && words[at + 1] === 'conflict')),
  );
  return [outer[first]?.from ?? 0, outer[next - 1]?.to ?? text.length];
}
