/** Control characters, which can move the cursor or retitle a window, and the marks that reorder a line's text. */
const UNSAFE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** The text on one line, with whatever a terminal would act on spelled as JSON would escape it. */
export function harmless(text: string): string {
  return text.replace(UNSAFE, spell);
}

/** The same, but keeping line breaks. */
export function harmlessLines(text: string): string {
  return text.split(/\r?\n/).map(harmless).join('\n');
}

function spell(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
