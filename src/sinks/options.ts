// What a sink's settings say about single relations.

import { isDelivered, matchesPattern } from '../project/sinks/choice.ts';
import type { SinkSettings } from '../project/sinks/index.ts';
import type { Finding } from '../sources/source.ts';
import { FreshetError } from '../support/errors.ts';

/** Those under the first pattern that matches. */
export function optionsOf<Options>(options: Readonly<Record<string, Options>>, label: string): Options | undefined {
  return Object.entries(options).find(([pattern]) => matchesPattern(pattern, label))?.[1];
}

type Terms<Setting extends string> = { readonly [Name in Setting]?: string | readonly string[] };

/**
 * What a setting such as `partition_by` comes to for one relation. A term that `find` does not know is passed over if it is
 * the whole sink's, and is an error if it is the relation's own.
 */
export function termsOf<Setting extends string, Term>(
  settings: Terms<NoInfer<Setting>> & { readonly options: Readonly<Record<string, Terms<NoInfer<Setting>>>> },
  setting: Setting,
  label: string,
  find: (text: string) => Term | undefined,
): Term[] {
  const own: string | readonly string[] | undefined = optionsOf(settings.options, label)?.[setting];
  const shared: Terms<Setting> = settings;
  return [...new Set<string>([own ?? shared[setting] ?? []].flat())].flatMap((text) => {
    const term = find(text);
    if (term !== undefined) return [term];
    if (!own) return [];
    throw new FreshetError(`${setting} has ${text}, which is not one of its columns.`, {
      place: label,
      hint: 'Correct it.',
    });
  });
}

/** Settings name a column in any case. */
export function columnNamed<Column extends { readonly name: string }>(
  columns: readonly Column[],
  wanted: string,
): Column | undefined {
  return columns.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
}

export function idleOptions(settings: SinkSettings & { readonly options: object }, subject: string): Finding[] {
  return Object.keys(settings.options)
    .filter((label) => !label.includes('*') && !isDelivered(settings, label))
    .map((label) => ({ level: 'warning', subject, message: `options has ${label}, which models does not take` }));
}
