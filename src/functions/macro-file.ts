import { lineAt } from '../project/text-file.ts';
import { parseSyntax, type Syntax, SyntaxFault } from '../sql/parse/syntax.ts';
import { flatten, levelsOf, type Span, spanOf, splitAt, type Token, tokensOf } from '../sql/parse/tokens.ts';
import type { Session } from '../store/session.ts';
import { FreshetError } from '../support/errors.ts';
import { type SqlFunction, versionOf } from './function.ts';

const heading = /^create (or replace )?(temp(orary)? )?(macro|function) (if not exists )?/;
const hint = 'Write each as CREATE MACRO name(a, b) AS expression, or AS TABLE and a SELECT, and end it with ";".';

function textOf(script: string, { from, to }: Span): string {
  return script.slice(from, to);
}

function nameOf(script: string, token: Token): string {
  return textOf(script, token).replace(/^"|"$/g, '').replaceAll('""', '"').toLowerCase();
}

/** Takes apart `(a) AS body, (a, b) AS body`, or the same with AS TABLE. */
function selectsOf(script: string, definition: readonly Token[]): string[] {
  const words = definition.map((token) => token.word || nameOf(script, token));
  const isTable = words[2] === 'table';
  const opening = isTable ? ['(', 'as', 'table'] : ['(', 'as'];
  const starts = [...words.keys()].filter(
    (at) => (at === 0 || words[at - 1] === ',') && opening.every((word, offset) => words[at + offset] === word),
  );
  return starts.map((at, index) => {
    const body = definition.slice(at + opening.length, (starts[index + 1] ?? definition.length + 1) - 1);
    return `${isTable ? '' : 'select '}${textOf(script, spanOf(body))}`;
  });
}

async function readMacro(
  path: string,
  script: string,
  tokens: readonly Token[],
  session: Session,
): Promise<SqlFunction> {
  const words = tokens.map((token) => textOf(script, token).toLowerCase());
  const nameAt = (heading.exec(words.join(' '))?.[0].split(' ').length ?? 1) - 1;
  const [name, ...definition] = tokens.slice(nameAt);
  if (nameAt === 0 || !name || definition[0]?.word !== '(') {
    throw new FreshetError('This is not a CREATE MACRO statement with a plain name.', {
      place: `${path}:${lineAt(script, spanOf(tokens).from)}`,
      hint,
    });
  }
  const bodies: (Syntax | undefined)[] = [];
  for (const select of selectsOf(script, definition)) bodies.push((await parseSyntax(select, session))?.[0]);
  const called = levelsOf(definition).flatMap((level) => level.filter((_, at) => level[at + 1]?.word === '('));
  return {
    name: nameOf(script, name),
    definition: textOf(script, spanOf(definition)),
    version: versionOf(flatten(definition).map((it) => (it.inside ? [it.word, it.inside.length] : textOf(script, it)))),
    path,
    line: lineAt(script, definition[0].from),
    calls: called.filter(({ inside }) => !inside).map((token) => nameOf(script, token)),
    bodies,
  };
}

/** Reads a file of CREATE MACRO statements, and runs none of them. */
export async function readMacros(path: string, script: string, session: Session): Promise<SqlFunction[]> {
  await parseSyntax(script, session).catch((error: unknown) => {
    throw error instanceof SyntaxFault
      ? new FreshetError(error.message, { place: `${path}:${error.line}`, hint })
      : error;
  });
  const macros: SqlFunction[] = [];
  for (const tokens of splitAt(await tokensOf(script, session), ';'))
    if (tokens.length > 0) macros.push(await readMacro(path, script, tokens, session));
  return macros;
}
