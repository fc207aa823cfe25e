import type { z } from 'zod';
import { suggest } from './nearest.ts';
import { type JsonSchema, settingsJsonSchema } from './settings-schema.ts';
import type { KeyPath } from './yaml.ts';

export interface Complaint {
  readonly path: KeyPath;
  readonly message: string;
  readonly hint: string;
}

const numberHint = 'Write it in digits, with no quotes, unit or variable.';

const SHAPES: Readonly<Record<string, { name: string; hint: string }>> = {
  string: { name: 'text', hint: 'Write one value, in quotes if YAML would read it as something else.' },
  boolean: { name: 'true or false', hint: 'Write it without quotes.' },
  number: { name: 'a number', hint: numberHint },
  integer: { name: 'a whole number', hint: numberHint },
  array: { name: 'a list', hint: 'Write it in brackets, as in [first, second].' },
  object: { name: 'a map', hint: 'Write "key: value" lines under it, indented with spaces.' },
};

/** What a value that is too large or too small, other than by being empty, must be. */
function boundIn(issue: z.core.$ZodIssue): string | undefined {
  if (issue.code !== 'too_small' && issue.code !== 'too_big') return undefined;
  const [side, limit] = issue.code === 'too_big' ? ['at most', issue.maximum] : ['at least', issue.minimum];
  if (issue.origin !== 'string' && issue.origin !== 'array') return `be ${issue.inclusive ? side : 'above'} ${limit}`;
  if (issue.code === 'too_small' && limit === 1) return undefined;
  return `have ${side} ${limit} ${issue.origin === 'array' ? 'items' : limit === 1 ? 'character' : 'characters'}`;
}

/** Puts the most telling of zod's issues in a user's words. Values may be secrets, so none is repeated. */
export function explainIssues(issues: readonly z.core.$ZodIssue[], settings: unknown): Complaint | undefined {
  // A misspelt key also shows as a missing one.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return undefined;
  const { path } = issue;
  const { value, schema } = descend(settings, path);
  const subject = path.length > 0 ? path.map(showKey).join('.') : 'The file';

  if (path[4] === 'mask' && path.length > 5) {
    const column = path.slice(0, 6);
    const hint = 'Write null, pseudonym or { text: hidden }.';
    return { path: column, message: `${column.map(showKey).join('.')} is not a known mask`, hint };
  }
  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    const known = Object.keys(schema?.properties ?? {});
    const hint = suggest(key, known, `The keys here are ${known.join(', ')}.`);
    return { path: [...path, key], message: `Unknown key "${showKey(key)}"`, hint };
  }
  const unset = typeof value === 'string' ? /\$\{(\w+)\}/.exec(value)?.[1] : undefined;
  if (unset && process.env[unset] === undefined)
    return {
      path,
      message: `The environment variable ${unset} is not set`,
      hint: `Set it, or write \${${unset}:-default}.`,
    };
  const described = schema?.description ?? 'Correct it.';
  if (issue.code === 'invalid_format') return { path, message: `${subject} ${issue.message}`, hint: described };
  const bound = boundIn(issue);
  if (bound) return { path, message: `${subject} must ${bound}`, hint: described };
  if (issue.code === 'custom') return { path, message: `${subject} ${issue.message}`, hint: issue.params?.hint ?? '' };
  if (issue.code === 'invalid_union' && path.at(-1) !== 'type')
    return {
      path,
      message: `${subject} is not in a form that it can take`,
      hint: schema?.description ?? 'See its page of the manual.',
    };
  if (issue.code === 'invalid_union') {
    const kind = path[0] === 'sinks' ? 'sink' : 'source';
    const types = descend(settings, path.slice(0, -1)).choices.map((choice) => String(typeOf(choice)));
    const hint = suggest(String(value), types, `The types are ${types.join(', ')}.`);
    return { path, message: `${subject} is ${value === undefined ? 'missing' : `not a known type of ${kind}`}`, hint };
  }
  if (issue.code === 'invalid_value') {
    return { path, message: `${subject} is not a known value`, hint: `Use one of ${issue.values.join(', ')}.` };
  }
  if (value === undefined || value === null || issue.code === 'too_small') {
    const hint = `Fill it in. ${schema?.description ?? ''}`.trim();
    return { path, message: `${subject} is ${value === undefined ? 'missing' : 'empty'}`, hint };
  }
  const shape = SHAPES[String(schema?.type ?? 'object')];
  return { path, message: `${subject} must be ${shape?.name}`, hint: shape?.hint ?? issue.message };
}

/** A slip such as `{url:postgres://user:password@host}` makes a secret part of a key. */
export function showKey(key: PropertyKey): string {
  return String(key).replace(/[:=].*/s, '…');
}

function descend(settings: unknown, path: KeyPath): { value: unknown; schema?: JsonSchema; choices: JsonSchema[] } {
  let value = settings;
  let schema: JsonSchema | undefined = settingsJsonSchema();
  let choices: JsonSchema[] = [];
  for (const key of path) {
    value = member(value, key);
    const child: unknown = member(schema?.properties, key) ?? schema?.items ?? schema?.additionalProperties;
    schema = (child || undefined) as JsonSchema | undefined;
    const [form, other] = schema?.anyOf ?? [];
    if (other?.type === 'null') schema = form;
    choices = (schema?.oneOf ?? []) as JsonSchema[];
    if (choices.length > 0) schema = choices.find((choice) => typeOf(choice) === member(value, 'type'));
  }
  return { value, schema, choices };
}

function typeOf(choice: JsonSchema): unknown {
  return member(choice.properties?.type, 'const');
}

function member(value: unknown, key: PropertyKey): unknown {
  return (value as Record<PropertyKey, unknown> | null | undefined)?.[key];
}
