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
    // Only a SELECT can be rewritten, which may be the end of an INSERT or a CREATE.
    const start = /^(insert|create)\b/.test(opening) ? startOfQuery(text) : 0;
    const running = (query: string): string => text.slice(0, start) + query;
    const parameters = values as readonly (string | null)[];
    return {
      ...statement,
      text: running(await keepIntervalsApart(text.slice(start), session, { parameters, running })),
    };
  }
}

function startOfQuery(text: string): number {
  return (
    lex(text, 'duckdb').find((token) => token.depth === 0 && /^(select|with|from)$/.test(keyword(token)))?.from ?? 0
  );
}
