import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Document, isPair, isScalar, parseDocument, visit, type YAMLError } from 'yaml';
import { FreshetError, present } from '../support/errors.ts';
import { fillEnvironment } from './environment.ts';
import { environmentOf } from './environment-choice.ts';
import { SETTINGS_FILE } from './find.ts';
import { applyEnvironment, type Fail } from './overrides.ts';
import { isReservedSchema, isSchemaName } from './reserved.ts';
import { type Complaint, explainIssues, showKey } from './settings-issues.ts';
import { type Settings, settingsSchema } from './settings-schema.ts';
import { lineAt, readTextFile } from './text-file.ts';
import { offsetOf } from './yaml.ts';

const QUOTE_HINT =
  'Check the indentation, and quote a value that starts with * or holds ": ", or a variable in brackets.';
const SYNTAX_HINTS: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  DUPLICATE_KEY: 'Remove or rename one of the two.',
  MULTIPLE_DOCS: 'Remove the "---" line.',
  BAD_DQ_ESCAPE: 'Use single quotes around text with backslashes.',
};

function explainYamlError({ message, code }: YAMLError): { message: string; hint: string } {
  // What follows a colon in these messages is the user's text, which may be a secret.
  return {
    message: `Invalid YAML: ${message.replace(/(: |; please).*/s, '')}`,
    hint: SYNTAX_HINTS[code] ?? QUOTE_HINT,
  };
}

export async function readSettings(dir: string, allowMissingEnv: boolean): Promise<Settings> {
  // A dbt project needs none.
  const text = existsSync(join(dir, SETTINGS_FILE)) ? await readTextFile(dir, SETTINGS_FILE) : '';
  const fail: Fail = (offset, message, hint) => {
    throw new FreshetError(message, { place: `${SETTINGS_FILE}:${lineAt(text, offset)}`, hint });
  };
  const document = parseYaml(text, fail);
  applyEnvironment(document, environmentOf(dir), fail);
  fillValues(document, allowMissingEnv, fail);

  const written = plainValue(document, fail) ?? {};
  const { data, error } = settingsSchema.safeParse(written);
  const complaint = data ? (checkTimeZone(data) ?? checkSourceNames(data)) : explainIssues(error.issues, written);
  if (complaint) fail(offsetOf(document, complaint.path), complaint.message, complaint.hint);
  return present(data, 'the settings');
}

/** Only now are aliases and merges followed, and the library does not say which one failed. */
function plainValue(document: Document, fail: Fail): unknown {
  try {
    return document.toJS();
  } catch (error) {
    const hint = 'Follow << with the alias of a map, and use fewer than 100 aliases, none within itself.';
    return fail(0, `Invalid YAML: ${(error as Error).message}`, hint);
  }
}

function parseYaml(text: string, fail: Fail): Document {
  const document = parseDocument(text, { prettyErrors: false, merge: true, logLevel: 'error' });
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const { message, hint } = explainYamlError(error);
    fail(error.pos[0], message, hint);
  }
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) fail(alias.range?.[0] ?? 0, 'Invalid YAML: * starts an alias', QUOTE_HINT);
    },
    // A heading with nothing under it, as when its entries are commented out.
    Pair: (_, { key, value }) =>
      isScalar(key) &&
      /^(dbt|sources|connections|ingest|options|exclude|verify|alerts|clone|backup|export)$/.test(String(key.value)) &&
      isScalar(value) &&
      value.value === null
        ? visit.REMOVE
        : undefined,
  });
  return document;
}

/** Works on parsed values, so that no character of a password can change the file's structure. */
function fillValues(document: Document, allowMissingEnv: boolean, fail: Fail): void {
  visit(document, {
    Scalar(role, scalar, ancestors) {
      if (role === 'key' || typeof scalar.value !== 'string') return;
      const offset = scalar.range?.[0] ?? 0;
      const { text, unset, malformed } = fillEnvironment(scalar.value);
      if (malformed) {
        fail(
          offset,
          'Malformed reference to a variable',
          `Write \${NAME} or \${NAME:-default}, or $\${ for a literal \${.`,
        );
      }
      const setting = String(ancestors.find(isPair)?.key);
      // Reading needs no source, but would give other answers in another time zone.
      const needed = !allowMissingEnv || setting === 'time_zone';
      const [name] = unset;
      if (name && needed) {
        fail(offset, `The environment variable ${name} is not set`, `Set it, or write \${${name}:-default}.`);
      }
      // A reference left as written would pass for the key.
      scalar.value = name && setting === 'pseudonym_key' ? undefined : text;
    },
  });
}

function checkTimeZone({ time_zone: timeZone }: Settings): Complaint | undefined {
  if (timeZone === 'UTC' || isZoneName(timeZone)) return undefined;
  const hint = 'Use a name from the IANA database, such as Asia/Singapore or UTC.';
  return { path: ['time_zone'], message: 'time_zone is not a known time zone', hint };
}

export function isZoneName(timeZone: string): boolean {
  try {
    // Later versions of Node also take offsets, which DuckDB reads otherwise.
    return /^[a-z]/i.test(new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}

function checkSourceNames({ sources }: Settings): Complaint | undefined {
  const seen = new Set<string>();
  for (const name of Object.keys(sources)) {
    const complain = (fault: string, hint: string): Complaint => ({
      path: ['sources', name],
      message: `The source name "${showKey(name)}" ${fault}`,
      hint,
    });
    if (isReservedSchema(name)) return complain('is reserved', 'Choose another: it becomes the name of a schema.');
    if (!isSchemaName(name)) {
      return complain('is not allowed', 'Start with a letter, and go on with letters, digits, _ or -.');
    }
    if (seen.has(name.toLowerCase())) return complain('is used twice', 'Rename one: SQL names ignore case.');
    seen.add(name.toLowerCase());
  }
  return undefined;
}
