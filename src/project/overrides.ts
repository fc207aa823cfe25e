import { type Document, isMap, isNode, isScalar, visit, type YAMLMap } from 'yaml';
import { suggest } from './nearest.ts';
import { offsetOf } from './yaml.ts';

export type Fail = (offset: number, message: string, hint: string) => never;

const SECTION = 'environments';

function isNull(node: unknown): boolean {
  return node === null || (isScalar(node) && node.value === null);
}

/** Otherwise an override would reach every use of an anchor, or remove one that is in use. */
function inlineAliases(document: Document, fail: Fail): void {
  // It refuses aliases that multiply.
  document.toJS();
  visit(document, {
    Alias(_, alias, ancestors) {
      const target = alias.resolve(document);
      if (!target || ancestors.includes(target))
        return fail(alias.range?.[0] ?? 0, 'Invalid YAML: an alias is inside its own anchor', 'Write the value out.');
      const copy = target.clone() as typeof target;
      copy.anchor = undefined;
      return copy;
    },
  });
}

/** `path` leads to `base`. Nodes are moved whole, so that errors still name their lines. */
function merge(base: YAMLMap, overrides: YAMLMap, path: readonly string[]): void {
  // A column's null is a mask, and removing it would show the values.
  const holdsMasks = path[0] === 'clone' ? path.length === 3 : path.length === 5 && path[4] === 'mask';
  for (const pair of overrides.items) {
    const key = String(pair.key);
    const index = base.items.findIndex((item) => String(item.key) === key);
    const old = base.items[index]?.value;
    const { value } = pair;
    const isRetyped = isMap(old) && isMap(value) && value.has('type') && value.get('type') !== old.get('type');
    if (isNull(value) && !holdsMasks) base.items = base.items.filter((_, at) => at !== index);
    else if (isMap(old) && isMap(value) && !isRetyped) merge(old, value, [...path, key]);
    else base.items[index < 0 ? base.items.length : index] = pair;
  }
}

/** Lays one environment's overrides over the settings. The other environments go, and so need no variables. */
export function applyEnvironment(document: Document, name: string | undefined, fail: Fail): void {
  const { contents: root } = document;
  if (isMap(root) && root.has(SECTION)) inlineAliases(document, fail);
  const section = isMap(root) ? root.get(SECTION, true) : undefined;
  const offset = offsetOf(document, [SECTION]);
  if (isNode(section) && !isMap(section) && !isNull(section))
    fail(offset, `${SECTION} is not a map`, 'List each name, with its overrides indented under it.');
  const environments = isMap(section) ? section.items : [];
  if (isMap(root)) root.delete(SECTION);
  if (name === undefined) return;
  const found = environments.find(({ key }) => String(key) === name);
  if (!found || !isMap(root)) {
    const names = environments.map(({ key }) => String(key));
    const hint = suggest(name, names, `Add it under "${SECTION}", or correct --env or FRESHET_ENV.`);
    fail(offset, `There is no environment named ${name}`, hint);
  }
  if (isMap(found.value)) merge(root, found.value, []);
  else if (!isNull(found.value))
    fail(offset, `The environment ${name} is not a map`, 'Indent the settings that it overrides under it.');
}
