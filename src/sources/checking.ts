import { type Problem, toProblem } from '../support/errors.ts';
import type { Finding } from './source.ts';

export type Report = (level: Finding['level'], problem: Problem | undefined) => void;

/** What `check` reports, and then what it throws. Each is about `subject`, so none repeats that as its place. */
export async function findingsOf(subject: string, check: (report: Report) => Promise<void>): Promise<Finding[]> {
  const findings: Finding[] = [];
  const report: Report = (level, problem) => {
    if (problem)
      findings.push({ level, subject, ...problem, place: problem.place === subject ? undefined : problem.place });
  };
  await check(report).catch((error: unknown) => report('error', toProblem(error)));
  return findings;
}
