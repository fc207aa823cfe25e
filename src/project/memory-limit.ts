import { z } from 'zod';
import { availableMemory, defaultMemoryShare, leastMemoryLimit, type MemoryClaim } from '../support/memory.ts';
import { isUnset, refuse } from './setting-types.ts';
import { parseSize } from './size.ts';

function readLimit(value: string | number, context: z.RefinementCtx): number | undefined {
  const text = String(value).trim();
  if (text === '' || isUnset(text)) return undefined;
  const percent = Number(/^(\d+(?:\.\d+)?) ?%$/.exec(text)?.[1]);
  if (percent > 0 && percent <= 100) return Math.max(leastMemoryLimit, Math.floor((availableMemory() * percent) / 100));
  const bytes = parseSize(text);
  if (bytes !== undefined && bytes >= leastMemoryLimit) return bytes;
  const [message, hint] =
    bytes === undefined
      ? ['is not an amount of memory', 'Give a size with its unit, as in 2GB or 1.5GiB, or a share, as in 60%.']
      : [`is below the least that Freshet runs in, ${leastMemoryLimit / 1e6}MB`, 'Raise it.'];
  return refuse(context, message, hint);
}

/** Read as bytes. */
export const memoryLimitSetting = z
  .union([z.string(), z.number()])
  .transform(readLimit)
  .optional()
  .describe(
    `The most memory for the whole process, such as 2GB or 60%. ${defaultMemoryShare * 100}% of the container's or machine's if absent.`,
  );

export function memoryClaimOf(settings: { readonly memory_limit?: number; readonly sources: object }): MemoryClaim {
  return { limit: settings.memory_limit, sources: Object.keys(settings.sources).length };
}
