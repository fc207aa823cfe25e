import type { Field } from '../../runtime/serving/contract.ts';
import { csvValueSql, inertText } from '../../sql/file-values.ts';
import { type RowFormat, specialBytes, type TextRules, textWriter } from './row-text.ts';

const special = /[",\r\n]/;
const nothing = Buffer.alloc(0);

/** Empty text is quoted; NULL is not. */
function field(text: string): string {
  return text === '' || special.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const texts: TextRules = { quote: nothing, isSpecial: specialBytes(special), escape: field };

/** Gives each value's text, as an export has it. */
export function csvTextsSql(from: string, columns: readonly Field[]): string {
  return `select ${columns.map(({ type }, at) => `(${csvValueSql(`c${at}`, type)})::varchar`)} from ${from}`;
}

export function csvHeader(columns: readonly Field[]): string {
  return `${columns.map(({ name }) => field(inertText(name))).join(',')}\n`;
}

/** For the chunks of `csvTextsSql`. */
export function csvFormat(columns: readonly Field[]): RowFormat {
  return {
    starts: columns.map((_, at) => Buffer.from(at === 0 ? '' : ',')),
    end: Buffer.from('\n'),
    nullText: nothing,
    writerFor: (chunk, column) => textWriter(chunk, column, texts),
  };
}
