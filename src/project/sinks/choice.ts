import { globExpression } from '../../support/glob.ts';
import { isBookkeeping } from '../bookkeeping.ts';
import type { ModelFile } from '../project.ts';
import type { SinkSettings } from './index.ts';

export function matchesPattern(pattern: string, label: string): boolean {
  return globExpression(pattern.toLowerCase()).test(label.toLowerCase());
}

/** A table of Freshet's bookkeeping is taken only by a pattern that has its underscore, as shop._* does. */
export function takes(pattern: string, label: string): boolean {
  return matchesPattern(pattern, label) && (pattern.includes('._') || !isBookkeeping(label));
}

export function isDelivered({ models, exclude }: SinkSettings, label: string): boolean {
  return models.some((it) => takes(it, label)) && !exclude.some((it) => matchesPattern(it, label));
}

/** Only what is stored has changes to deliver. */
export function storingDelivered(models: readonly ModelFile[], sinks: readonly SinkSettings[]): ModelFile[] {
  return models.map((file) =>
    file.isView && sinks.some((sink) => isDelivered(sink, file.name)) ? { ...file, isView: false } : file,
  );
}
