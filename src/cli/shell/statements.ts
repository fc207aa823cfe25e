import { keyword, lex } from '../../jobs/lexer.ts';

export interface Statement {
  readonly sql: string;
  /** Without comments and line breaks, other than those inside quotes. */
  readonly oneLine: string;
}

/** The statements that semicolons end. `rest` is empty unless another statement, or a comment, has begun. */
export function splitStatements(text: string): { statements: Statement[]; rest: string } {
  // A comment or a quote that is still open swallows the added mark.
  const tokens = lex(`${text}\n;`, 'duckdb');
  const isOpen = tokens.at(-1)?.from !== text.length + 1;
  const statements: Statement[] = [];
  let [start, end, oneLine] = [0, 0, ''];
  for (const token of isOpen ? tokens : tokens.slice(0, -1)) {
    if (keyword(token) === ';') {
      if (oneLine) statements.push({ sql: text.slice(start, token.from).trim(), oneLine });
      [start, oneLine] = [token.to, ''];
    } else oneLine += (oneLine && token.from > end ? ' ' : '') + text.slice(token.from, token.to);
    end = token.to;
  }
  return { statements, rest: oneLine || isOpen ? text.slice(start) : '' };
}
