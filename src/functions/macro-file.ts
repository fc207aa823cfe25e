import { parseSyntax, type Syntax, SyntaxFault } from '../sql/parse/syntax.ts';
import { quoteText } from '../sql/quote.ts';
import type { Session } from '../store/session.ts';
import { FreshetError } from '../support/errors.ts';
import { type SqlFunction, versionOf } from './function.ts';

interface Token {
  readonly text: string;
  /** In bytes. */
  readonly start: number;
  readonly line: number;
  /** How many brackets are open around it. */
  readonly depth: number;
}

const heading = /^create (or replace )?(temp(orary)? )?(macro|function) (if not exists )?/;
const hint = 'Write each as CREATE MACRO name(a, b) AS expression, or AS TABLE and a SELECT, and end it with ";".';

async function tokenizeStatements(script: Buffer, session: Session): Promise<Token[][]> {
  const statements: Token[][] = [[]];
  let [line, counted, depth] = [1, 0, 0];
  // The parser takes a no-break space for a space, but the tokenizer does not. Two spaces keep the offsets.
  const spaced = script.toString().replaceAll('\u00a0', '  ');
  for (const [start, type, word] of await session.rows(`from sql_tokenize(${quoteText(spaced)})`)) {
    for (; counted < Number(start); counted++) if (script[counted] === 0x0a) line++;
    const text = script.toString('utf8', Number(start), Number(start) + Buffer.byteLength(String(word)));
    if (/^[)\]}]$/.test(text)) depth--;
    if (text === ';') statements.push([]);
    else if (type !== 'COMMENT') statements.at(-1)?.push({ text, start: Number(start), line, depth });
    if (/^[([{]$/.test(text)) depth++;
  }
  return statements.filter((tokens) => tokens.length > 0);
}

function nameOf({ text }: Token): string {
  return text.replace(/^"|"$/g, '').replaceAll('""', '"').toLowerCase();
}

function textOf(script: Buffer, tokens: readonly Token[]): string {
  const [first, last] = [tokens[0], tokens.at(-1)];
  return first && last ? script.toString('utf8', first.start, last.start) + last.text : '';
}

/** Takes apart `(a) AS body, (a, b) AS TABLE body`. */
function selectsOf(script: Buffer, definition: readonly Token[]): string[] {
  const outer = definition.filter(({ depth }) => depth === 0);
  const words = outer.map(({ text }) => text.toLowerCase());
  const opening = words[3] === 'table' ? ['(', ')', 'as', 'table'] : ['(', ')', 'as'];
  const starts = [...words.keys()].filter(
    (at) => (at === 0 || words[at - 1] === ',') && opening.every((word, offset) => words[at + offset] === word),
  );
  return starts.map((at, index) => {
    const from = outer[at + opening.length]?.start ?? 0;
    const until = outer[(starts[index + 1] ?? 0) - 1]?.start ?? script.length;
    const body = definition.filter(({ start }) => start >= from && start < until);
    return `${opening.includes('table') ? '' : 'select '}${textOf(script, body)}`;
  });
}

async function readMacro(
  path: string,
  script: Buffer,
  tokens: readonly Token[],
  session: Session,
): Promise<SqlFunction> {
  const nameAt = (heading.exec(tokens.map(({ text }) => text.toLowerCase()).join(' '))?.[0].split(' ').length ?? 1) - 1;
  const [name, ...definition] = tokens.slice(nameAt);
  if (nameAt === 0 || !name || definition[0]?.text !== '(') {
    throw new FreshetError('This is not a CREATE MACRO statement with a plain name.', {
      place: `${path}:${tokens[0]?.line}`,
      hint,
    });
  }
  const bodies: (Syntax | undefined)[] = [];
  for (const select of selectsOf(script, definition)) bodies.push((await parseSyntax(select, session))?.[0]);
  return {
    name: nameOf(name),
    definition: textOf(script, definition),
    version: versionOf(definition.map(({ text }) => text)),
    path,
    line: definition[0].line,
    calls: definition.filter((_, at) => definition[at + 1]?.text === '(').map(nameOf),
    bodies,
  };
}

/** Reads a file of CREATE MACRO statements, and runs none of them. */
export async function readMacros(path: string, text: string, session: Session): Promise<SqlFunction[]> {
  await parseSyntax(text, session).catch((error: unknown) => {
    throw error instanceof SyntaxFault
      ? new FreshetError(error.message, { place: `${path}:${error.line}`, hint })
      : error;
  });
  const script = Buffer.from(text);
  const macros: SqlFunction[] = [];
  for (const tokens of await tokenizeStatements(script, session))
    macros.push(await readMacro(path, script, tokens, session));
  return macros;
}
