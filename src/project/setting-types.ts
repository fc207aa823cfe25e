// The kinds of value that settings of any section take.

import { z } from 'zod';
import { parseDuration } from './duration.ts';

/** Commands that only read leave an unset variable as it is written. */
export function isUnset(value: string): boolean {
  return value.includes('${');
}

/** `message` follows the setting's name. */
export function refuse(context: z.RefinementCtx, message: string, hint: string): never {
  context.addIssue({ code: 'custom', message, params: { hint } });
  return z.NEVER;
}

export const text = z.string().min(1);
export const texts = z.union([text, z.array(text)]).transform((value) => [value].flat());
export const count = z.int().positive();

/** Text of some form, which may come from a variable. */
export function formed(isValid: (value: string) => boolean, message: string, hint: string): z.ZodString {
  return z.string().refine((value) => isUnset(value) || isValid(value), { message, params: { hint } });
}

export const webAddress = formed(
  (value) => /^https?:\/\//i.test(value) && URL.canParse(value),
  'is not a URL',
  'Give the whole address, starting with https:// or http://.',
);

/** Read as milliseconds. */
export const duration = z
  .string()
  .transform(
    (value, context) =>
      parseDuration(value) ||
      refuse(context, 'is not a length of time', 'Give a number above 0 and a unit (ms, s, m, h or d), as in 30s.'),
  );

export const timeout = duration
  .optional()
  .describe('How long the server may be silent, unless it is busy. 1m if absent.');
