import { Cron } from 'croner';
import { z } from 'zod';
import { parseDuration } from './duration.ts';
import { refuse } from './setting-types.ts';

/** A period in milliseconds, a cron expression, or never. */
export type Schedule = number | string | false;

function isCron(text: string): boolean {
  try {
    return text.split(/\s+/).length >= 5 && new Cron(text).nextRun() !== null;
  } catch {
    return false;
  }
}

export const schedule = z.string().transform((text, context): Schedule => {
  const read = text === 'never' ? false : parseDuration(text) || (isCron(text) ? text : undefined);
  if (read !== undefined) return read;
  return refuse(
    context,
    'is not a schedule',
    'Write a period such as 6h or 1d, a cron expression such as "0 3 * * *", or never.',
  );
});

/** When something that last ran at `last` is next due. Both are in milliseconds since 1970. */
export function nextTime(when: Schedule, last: number, timeZone: string): number {
  if (when === false) return Number.POSITIVE_INFINITY;
  if (typeof when === 'number') return last + when;
  return new Cron(when, { timezone: timeZone }).nextRun(new Date(last))?.getTime() ?? Number.POSITIVE_INFINITY;
}
