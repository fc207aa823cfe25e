// What a job's statement does to the workshop, as far as its words tell.

import { refuse } from '../../jobs/faults.ts';
import { keyword, type Token } from '../../jobs/lexer.ts';
import { rightAsofFault } from '../../sql/right-asof.ts';

/** An INSERT, UPDATE, DELETE or MERGE of one table. Names are in lower case. */
export interface Write {
  readonly path: readonly string[];
  /** It can only add rows. */
  readonly isAppend: boolean;
  /** The columns that it seems to set. Nothing but speed depends on this being right. */
  readonly assigned: readonly string[];
  readonly hasReturning: boolean;
}

const verbs = /^(insert|update|delete|merge)$/;

export function nameOf(token: Token | undefined): string | undefined {
  return token?.kind === 'word' || token?.kind === 'name' ? token.text.toLowerCase() : undefined;
}

function pathAt(tokens: readonly Token[], at: number): string[] {
  const name = nameOf(tokens[at]);
  if (name === undefined) return [];
  return keyword(tokens[at + 1]) === '.' ? [name, ...pathAt(tokens, at + 2)] : [name];
}

/** Undefined for anything else, and where a WITH clause writes too. */
export function writeOf(tokens: readonly Token[]): Write | undefined {
  if (!/^(with|insert|update|delete|merge)$/.test(keyword(tokens[0]))) return undefined;
  if (tokens.some((token, at) => verbs.test(keyword(token)) && keyword(tokens[at - 1]) === '(')) return undefined;
  const outer = tokens.filter(({ depth }) => depth === 0);
  const words = outer.map(keyword);
  const start = words.findIndex((word) => verbs.test(word));
  const verb = words[start];
  const before = verb === 'update' ? start : words.indexOf(verb === 'delete' ? 'from' : 'into', start);
  const path = start < 0 || before < 0 ? [] : pathAt(outer, before + 1);
  if (path.length === 0) return undefined;
  const isAssigned = (at: number): boolean => /^(set|,)$/.test(words[at - 1] ?? '') && words[at + 1] === '=';
  return {
    path,
    isAppend: verb === 'insert' && words[start + 2] !== 'replace' && !words.includes('update'),
    assigned: outer.flatMap((token, at) => (isAssigned(at) ? (nameOf(token) ?? []) : [])),
    hasReturning: words.includes('returning'),
  };
}

/** Whether it may change the rows of a table that it names, with no trace in the list of tables. */
export function mayChangeRows(tokens: readonly Token[]): boolean {
  const first = keyword(tokens[0]);
  if (first === 'copy') return tokens.some((token) => keyword(token) === 'from' && token.depth === 0);
  const writes = (token: Token, at: number): boolean => verbs.test(keyword(token)) && keyword(tokens[at - 1]) !== 'on';
  return !/^(create|drop|comment|set|analyze)$/.test(first) || tokens.some(writes);
}

/** These would change the engine for everyone, or make what the store does not keep. */
export function refuseForeign(words: string): void {
  const [, command] =
    /^(attach|detach|use|checkpoint|force|install|load|(?:re)?set(?! variable)|pragma|export|import|prepare|execute)\b/.exec(
      words,
    ) ?? [];
  if (command) refuse(`A job cannot run ${command.toUpperCase()} in the warehouse.`);
  const [, kind] =
    /^create (?:or replace )?(?:recursive |persistent )?(view|macro|function|type|trigger|secret)\b/.exec(words) ?? [];
  if (kind)
    refuse(
      `The warehouse keeps no ${kind} of a job's.`,
      kind === 'type'
        ? "Write the type out, as in ENUM('a', 'b')."
        : 'Make it TEMP, or write it in models/ or functions/.',
    );
}

export function refuseRightAsof(tokens: readonly Token[]): void {
  if (tokens.some((token, at) => keyword(token) === 'asof' && /^(right|full)$/.test(keyword(tokens[at + 1]))))
    refuse(`${rightAsofFault}.`, 'Put it in a model, where Freshet rewrites it.');
}
