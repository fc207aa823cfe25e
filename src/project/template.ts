import { quoteName } from '../sql/quote.ts';
import { FreshetError } from '../support/errors.ts';
import { readConfigEntry } from './model-config.ts';
import { suggest } from './nearest.ts';
import type { ModelConfig } from './project.ts';
import { lineAt } from './text-file.ts';

/** The names that a template may refer to. */
export interface TemplateScope {
  readonly models: readonly string[];
  readonly sources: readonly string[];
}

export interface Rendered {
  readonly sql: string;
  readonly config: ModelConfig;
}

/** Bounds the engine's instructions, so that a runaway loop fails instead of hanging. */
const FUEL = 5_000_000;
const FUNCTIONS_HINT = 'Templates have ref(), source() and config(), and the macros that the file itself defines.';
const SYNTAX_HINT = 'Correct the template. If the braces belong to the SQL, wrap them in {% raw %} … {% endraw %}.';

export async function renderModel(path: string, template: string, scope: TemplateScope): Promise<Rendered> {
  if (!/\{[{%#]/.test(template)) return { sql: template, config: {} };
  const { Environment } = await import('minijinja-js');
  const environment = new Environment();
  environment.undefinedBehavior = 'strict';
  environment.keepTrailingNewline = true;
  environment.fuel = FUEL;
  environment.enablePyCompat();

  // An exception that passes through the engine corrupts it, so the first is kept until rendering ends.
  let failure: unknown;
  const guarded = (call: string, words: readonly unknown[], action: () => string): string => {
    try {
      return action();
    } catch (error) {
      const place = `${path}:${lineOfCall(template, call, words)}`;
      failure ??= error instanceof FreshetError ? new FreshetError(error.message, { place, hint: error.hint }) : error;
      return '';
    }
  };

  const config: ModelConfig = {};
  environment.addGlobal('ref', (...args: unknown[]) => guarded('ref', args, () => ref(args, scope)));
  environment.addGlobal('source', (...args: unknown[]) => guarded('source', args, () => source(args, scope)));
  environment.addGlobal('config', (entries: unknown = new Map()) => {
    for (const [key, value] of entries instanceof Map ? entries : [[entries]]) {
      guarded('config', [key], () => {
        Object.assign(config, readConfigEntry(String(key), value));
        return '';
      });
    }
    return '';
  });
  // A dbt model's incremental branch is a shortcut to the rows of its plain one.
  environment.addGlobal('is_incremental', () => false);

  let sql = '';
  try {
    sql = environment.renderNamedStr('model.sql', template, {});
  } catch (error) {
    failure ??= templateFault(path, error);
  }
  environment.free();
  if (failure) throw failure;
  return { sql, config };
}

function ref(args: readonly unknown[], { models }: TemplateScope): string {
  const [name] = args;
  if (args.length !== 1 || typeof name !== 'string') {
    throw new FreshetError("ref() takes a model's name", { hint: "Put it in quotes, as in ref('order_facts')." });
  }
  const model = models.find((candidate) => candidate.toLowerCase() === name.toLowerCase());
  if (model !== undefined) return quoteName(model);
  throw new FreshetError(`There is no model "${name}"`, {
    hint: suggest(name, models, `Add models/${name}.sql, or use source() for a source's table.`),
  });
}

function source(args: readonly unknown[], { sources }: TemplateScope): string {
  const [schema, table] = args;
  if (args.length !== 2 || typeof schema !== 'string' || typeof table !== 'string') {
    throw new FreshetError('source() takes the names of a source and a table', {
      hint: "Put each in quotes, as in source('shop', 'orders').",
    });
  }
  // Tables outside "public" are in <source>_<schema>.
  const known = sources.some((name) => `${schema}_`.toLowerCase().startsWith(`${name}_`.toLowerCase()));
  if (known) return quoteName(schema, table);
  throw new FreshetError(`There is no source "${schema}"`, {
    hint: suggest(schema, sources, 'Add it under "sources" in freshet.yaml.'),
  });
}

/** The engine does not tell a function where it was called, so this looks for the call that holds `words`. */
function lineOfCall(template: string, call: string, words: readonly unknown[]): number {
  const code = template.replace(/\{#.*?#\}/gs, (comment) => comment.replace(/[^\n]/g, ' '));
  const calls = [...code.matchAll(new RegExp(`\\b${call}\\s*\\(.*?(?=[}%]\\}|\\b${call}\\s*\\(|$)`, 'gs'))];
  for (const { 0: text, index } of calls) {
    const tokens = [...text.matchAll(/'([^']*)'|"([^"]*)"|(\w+)/g)];
    const found = words.map((word) => tokens.find((token) => token.slice(1).includes(String(word))));
    if (found.every(Boolean)) return lineAt(code, index + (found[0]?.index ?? 0));
  }
  return lineAt(code, calls[0]?.index ?? 0);
}

function templateFault(path: string, cause: unknown): FreshetError {
  const message = cause instanceof Error ? cause.message : String(cause);
  const [, fault = message, line = '1'] = /^(.*?) \(in model\.sql:(\d+)\)/s.exec(message) ?? [];
  const hint = /^(unknown|undefined)/.test(fault) ? FUNCTIONS_HINT : SYNTAX_HINT;
  return new FreshetError(`Template fault: ${fault}`, { place: `${path}:${line}`, hint, cause });
}
