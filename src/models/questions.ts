// A template's queries are asked of the data, and again whenever what they read has changed.

import { isDeepStrictEqual } from 'node:util';
import type { Answer } from '../project/project.ts';
import { parseSyntax } from '../sql/parse/syntax.ts';
import { hasRightAsof, rightAsofFault } from '../sql/right-asof.ts';
import { isOutOfMemory } from '../store/out-of-memory.ts';
import { isEngineFailure, type Session } from '../store/session.ts';
import { FreshetError } from '../support/errors.ts';
import type { Asked, CompiledModel } from './compile/compiled.ts';
import type { Learned } from './compile/model.ts';
import { queryFault } from './compile/render.ts';
import { PlanOutdated } from './maintain/context.ts';

/** An answer is kept in the catalog. */
const mostRows = 100_000;

export class QuestionFailed extends FreshetError {}

/** The tick in which an answer was read, for as long as it is known to hold. */
const readIn = new WeakMap<Answer, number>();

/** Runs a query of a model's template, on a session that sees what it reads. */
export async function askQuestion(session: Session, sql: string): Promise<Answer> {
  if (/asof/i.test(sql) && hasRightAsof(...((await parseSyntax(sql, session)) ?? [])))
    throw new FreshetError(`${rightAsofFault}.`);
  const answer = await session.read(`from (${sql}\n) limit ${mostRows + 1}`, []);
  if (answer.rows.length > mostRows) throw new FreshetError(`It gives over ${mostRows.toLocaleString('en')} rows.`);
  // As it will be when it is read back from the catalog.
  return JSON.parse(JSON.stringify(answer));
}

async function read(session: Session, { file }: CompiledModel, sql: string, tick: number): Promise<Answer> {
  const answer = await askQuestion(session, sql).catch((error: unknown) => {
    if (isEngineFailure(error) || isOutOfMemory(error)) throw error;
    throw new QuestionFailed(queryFault(error, sql), { place: file.path, hint: 'Correct the query, or the data.' });
  });
  readIn.set(answer, tick);
  return answer;
}

function learning({ learned }: CompiledModel, sql: string, answer: Answer): Learned {
  return { answers: { ...learned?.answers, [sql]: answer } };
}

/** What to plan a model again with, once its `question` is answered. */
export async function learnAnswer(
  session: Session,
  model: CompiledModel,
  question: string,
  tick: number,
): Promise<Learned> {
  return learning(model, question, await read(session, model, question, tick));
}

/** Call it in each tick that may change what a model's queries give, whether or not the model runs. */
export function doubtAnswers({ asked = [] }: CompiledModel, tick: number, touched: ReadonlySet<string>): void {
  for (const { answer, inputs, readsClock } of asked) {
    // One that was read for the tick that is now run again holds, or a volatile query would never settle.
    if (readIn.get(answer) === tick) continue;
    if (readsClock || inputs.some((input) => touched.has(input))) readIn.delete(answer);
  }
}

async function isSame(session: Session, { sql, answer }: Asked, now: Answer): Promise<boolean> {
  if (isDeepStrictEqual(answer, now)) return true;
  const unordered = ({ columns, rows }: Answer): unknown => [columns, rows.map((row) => JSON.stringify(row)).sort()];
  if (!isDeepStrictEqual(unordered(answer), unordered(now))) return false;
  // With no ORDER BY anywhere, the earlier order is as right as this one.
  const syntax = await parseSyntax(sql, session);
  return syntax !== undefined && !JSON.stringify(syntax).includes('ORDER_MODIFIER');
}

/** Asks again what is in doubt. Throws `PlanOutdated` if the model was rendered with another answer. */
export async function checkAnswers(session: Session, model: CompiledModel, tick: number): Promise<void> {
  for (const asked of model.asked ?? []) {
    if (readIn.has(asked.answer)) continue;
    const now = await read(session, model, asked.sql, tick);
    if (!(await isSame(session, asked, now))) throw new PlanOutdated(learning(model, asked.sql, now));
    readIn.set(asked.answer, tick);
  }
}
