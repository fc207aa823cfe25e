import { z } from 'zod';
import { duration, text } from '../setting-types.ts';

interface Delivery {
  models: z.ZodArray<z.ZodString>;
  exclude: z.ZodDefault<z.ZodArray<z.ZodString>>;
  flush: z.ZodPrefault<typeof duration>;
}

/** What every sink's settings have. `flush` is its default. */
export function delivery(flush: string): Delivery {
  return {
    models: z.array(text).min(1).describe('Models and tables to deliver, by name or pattern, such as shop.*.'),
    exclude: z.array(text).default([]).describe('Names or patterns to leave out.'),
    flush: duration.prefault(flush).describe('The least time between two deliveries.'),
  };
}
