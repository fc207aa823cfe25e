import { quoteText } from '../quote.ts';

/** A range of a query's text. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/** A keyword in lower case, or a mark; empty for anything else. A bracket is one token that holds those `inside` it. */
export interface Token extends Span {
  readonly word: string;
  /** It names a function. */
  readonly isCall?: boolean;
  readonly inside?: readonly Token[];
}

/** For text that has no syntax tree. */
export async function tokensOf(sql: string, engine: { rows(sql: string): Promise<unknown[][]> }): Promise<Token[]> {
  // The parser takes a no-break space for a space, but the tokeniser does not.
  const spaced = sql.replaceAll('\u00a0', ' ');
  const rows = await engine.rows(`select token_type, word from sql_tokenize(${quoteText(spaced)}) order by start`);
  const open: { readonly from: number; readonly word: string; readonly outer: Token[] }[] = [];
  let level: Token[] = [];
  let to = 0;
  for (const [type, text] of rows.map((row) => row.map(String) as [string, string])) {
    const from = spaced.indexOf(text, to);
    to = from + text.length;
    const word = ['KEYWORD', 'OPERATOR', 'TERMINATOR'].includes(type) ? text.toLowerCase() : '';
    const bracket = /^[)\]}]$/.test(word) ? open.pop() : undefined;
    if (bracket) {
      bracket.outer.push({ from: bracket.from, to, word: bracket.word, inside: level });
      level = bracket.outer;
    } else if (/^[([{]$/.test(word)) {
      open.push({ from, word, outer: level });
      level = [];
    } else if (type !== 'COMMENT') level.push({ from, to, word, isCall: type === 'SCALAR_FUNCTION' });
  }
  return level;
}

/** Each bracket is followed by what it holds. */
export function flatten(tokens: readonly Token[]): Token[] {
  return tokens.flatMap((token) => (token.inside ? [token, ...flatten(token.inside)] : [token]));
}

/** These tokens, and those of each bracket. */
export function levelsOf(tokens: readonly Token[]): (readonly Token[])[] {
  return [tokens, ...flatten(tokens).flatMap(({ inside }) => (inside ? [inside] : []))];
}

export interface Edit extends Span {
  readonly text: string;
}

/** An edit within what an earlier one replaces is left out. */
export function edited(sql: string, edits: readonly Edit[], span: Span = { from: 0, to: sql.length }): string {
  let [text, at] = ['', span.from];
  for (const edit of edits.toSorted((a, b) => a.from - b.from)) {
    if (edit.from < at) continue;
    text += sql.slice(at, edit.from) + edit.text;
    at = edit.to;
  }
  return text + sql.slice(at, span.to);
}

export function spanOf(tokens: readonly Token[]): Span {
  return { from: tokens[0]?.from ?? 0, to: tokens.at(-1)?.to ?? 0 };
}

/** The tokens before the first of these words. */
export function before(tokens: readonly Token[], words: readonly string[]): readonly Token[] {
  const end = tokens.findIndex(({ word }) => words.includes(word));
  return end < 0 ? tokens : tokens.slice(0, end);
}

export function splitAt(tokens: readonly Token[], mark: string): Token[][] {
  const parts: Token[][] = [[]];
  for (const token of tokens) {
    if (token.word === mark) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}
