// Checks a definition, and fills in its defaults.

import { z } from 'zod';
import { warehouseConnection } from '../project/connections.ts';
import { suggest } from '../project/nearest.ts';
import { schedule } from '../project/schedule.ts';
import { duration, text } from '../project/setting-types.ts';
import { isZoneName } from '../project/settings-file.ts';
import { toProblem } from '../support/errors.ts';
import type { JobDefinition, StepFunction, WindowContext } from './define.ts';
import { JobFault } from './faults.ts';
import { readStepSize } from './step-size.ts';

export const mostParallel = 64;

const action = z.custom<StepFunction<WindowContext>>((value) => typeof value === 'function', 'must be a function');
const step = z.preprocess(
  (value) => (typeof value === 'function' ? { run: value } : value),
  z.strictObject({ description: text.optional(), transaction: z.boolean().default(true), run: action }),
);
const listOf = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z.preprocess((value) => [value ?? []].flat(), z.array(item)).prefault([]);

const fields = {
  name: text.optional(),
  description: text.optional(),
  connection: text.default(warehouseConnection),
  timeZone: text.refine(isZoneName, 'is not a known time zone, such as Asia/Singapore').optional(),
  start: z.unknown().optional(),
  step: z.unknown().optional(),
  stop: z.unknown().optional(),
  ensureDestination: listOf(step),
  before: listOf(step),
  run: listOf(step),
  after: listOf(step),
  parallel: z.int().min(1).max(mostParallel).default(1),
  retries: z.int().min(0).max(100).default(3),
  retryDelay: duration.prefault('500ms'),
  schedule: schedule.optional(),
  missed: z.enum(['once', 'skip']).default('once'),
  dependsOn: listOf(text),
  waitFor: listOf(text),
  waitTimeout: duration.prefault('10m'),
};
const shape = z.strictObject(fields);

export type JobStep = z.output<typeof step>;
export type Phase = 'ensureDestination' | 'before' | 'run' | 'after';

export interface Job extends Omit<z.output<typeof shape>, 'name' | 'timeZone'> {
  readonly name: string;
  /** Names it in errors. */
  readonly place: string;
  readonly timeZone: string;
  readonly hasWindows: boolean;
  /** Its schedule, as it was written. */
  readonly scheduleText: string | undefined;
}

function explain(issue: z.core.$ZodIssue): { message: string; hint?: string } {
  const path = issue.path.filter((part) => typeof part === 'string').join('.');
  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    const known = path ? ['description', 'transaction', 'run'] : Object.keys(fields);
    return {
      message: `${path || 'A job'} has no setting "${key}".`,
      hint: suggest(key, known, `Use ${known.join(', ')}.`),
    };
  }
  if (issue.code === 'custom') return { message: `${path} ${issue.message}.`, hint: issue.params?.hint };
  return { message: `${path || 'The job'}: ${issue.message}.` };
}

export function readJob(definition: JobDefinition, facts: Pick<Job, 'name' | 'place' | 'timeZone'>): Job {
  const fail = ({ message, hint }: { message: string; hint?: string }): never => {
    throw new JobFault(message, { place: facts.place, hint });
  };
  const { data, error } = shape.safeParse(definition);
  if (!data) return fail(explain(error.issues[0] as z.core.$ZodIssue));
  const missing = (['start', 'step', 'stop'] as const).filter((name) => data[name] === undefined);
  if (missing.length % 3 > 0)
    fail({ message: `It has no ${missing.join(' or ')}.`, hint: 'Give all of start, step and stop, or none.' });
  if (data.parallel > 1 && missing.length > 0)
    fail({ message: 'It is parallel, but has no windows.', hint: 'Give it start, step and stop.' });
  if (new Set(data.run.map(({ transaction }) => transaction)).size > 1)
    fail({
      message: 'The steps of `run` share one transaction.',
      hint: 'Give `transaction: false` to all or to none.',
    });
  try {
    if (data.step !== undefined && typeof data.step !== 'function') readStepSize(data.step);
  } catch (fault) {
    fail(toProblem(fault));
  }
  const timeZone = data.timeZone ?? facts.timeZone;
  const scheduleText = data.schedule ? definition.schedule : undefined;
  return { ...data, ...facts, timeZone, hasWindows: missing.length === 0, scheduleText };
}

export function stepLabel(phase: Phase, { description }: JobStep): string {
  return description ? `${phase} (${description})` : phase;
}
