import { quoteName, quoteText } from '../../sql/quote.ts';
import { FreshetError, present } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { type ColumnType, decimalScale } from '../events/column-type.ts';
import type { EventTable } from '../events/event.ts';

export interface FileColumn {
  readonly name: string;
  readonly type: string;
}

export interface FileContents {
  readonly place: string;
  readonly format: 'csv' | 'parquet';
  /** The call of a DuckDB reader. */
  readonly reader: string;
  readonly columns: readonly FileColumn[];
}

/** A SELECT of the table's columns as text, which fails on any value that the cast to its type would alter. */
export function snapshotSelect({ table, types, hidden }: EventTable, file: FileContents, reporter: Reporter): string {
  const unused = new Set(file.columns);
  const expressions = table.columns.map(({ name }, index) => {
    const found = file.columns.find((column) => column.name.trim().toLowerCase() === name.toLowerCase());
    if (!found) {
      const header = file.columns.map((column) => column.name).join(', ');
      // In a file with no header, these are a row's values.
      const among = hidden.size > 0 ? '' : ` among: ${header.slice(0, 300)}`;
      throw new FreshetError(`There is no column "${name}"${among}`, {
        place: file.format === 'csv' ? `${file.place}:1` : file.place,
        hint: `The file needs every column of ${table.name}, by name. In CSV, the first line names them, and a stray quote in an early row can hide them.`,
      });
    }
    unused.delete(found);
    const type = present(types[index], "a column's type");
    if (hidden.get(name) === 'unread')
      return `if(file.${quoteName(found.name)} is null, null, '') as ${quoteName(name)}`;
    const text = file.format === 'csv' ? csvText(found, type) : parquetText(found, type);
    const where = `column ${quoteName(name)}`;
    const value = hidden.has(name) ? text : checked(text, type, where);
    const required = `coalesce(${value}, error(${quoteText(`${where} is part of the key, and a row has no value in it`)}))`;
    return `${table.key.includes(name) ? required : value} as ${quoteName(name)}`;
  });
  for (const { name } of unused) reporter.warn(`${file.place}: "${name}" is left out, as no column declares it`);
  // Spreadsheets end with rows of bare delimiters. Without a key, such a row may be meant.
  const isBlank = file.columns.map(({ name }) => `file.${quoteName(name)} is null`).join(' and ');
  const filter = file.format === 'csv' && table.key.length > 0 ? ` where not (${isBlank})` : '';
  return `select ${expressions.join(', ')} from ${file.reader}${filter}`;
}

function csvText({ name }: FileColumn, { kind }: ColumnType): string {
  const text = `file.${quoteName(name)}`;
  if (kind === 'text') return text;
  if (kind !== 'blob') return `nullif(${text}, '')`;
  // PostgreSQL writes one \x for the whole value; DuckDB would read all but its first byte as letters.
  return `if(regexp_full_match(${text}, '\\\\x([0-9a-f]{2})*'), unhex(${text}[3:])::varchar, ${text})`;
}

function parquetText({ name, type }: FileColumn, { kind }: ColumnType): string {
  const value = `file.${quoteName(name)}`;
  if (type === 'BLOB' && kind !== 'blob') return `decode(${value})`;
  if (type === 'VARCHAR' && kind === 'blob') return `encode(${value})::varchar`;
  return kind === 'json' && type !== 'VARCHAR' ? `to_json(${value})::varchar` : `${value}::varchar`;
}

function checked(text: string, type: ColumnType, where: string): string {
  if (type.element) {
    const item = checked('item', type.element, where);
    return item === 'item' ? text : `list_transform(${text}::varchar[], lambda item: ${item})::varchar`;
  }
  const misfit = misfitCondition(text, type);
  if (!misfit) return text;
  const fault = type.exactness?.fault ?? `more than ${type.sql} holds`;
  const message = `${quoteText(`${where} cannot hold "`)} || ${text} || ${quoteText(`" (${fault})`)}`;
  return `case ${misfit.suspect ? `when not (${misfit.suspect}) then ${text} ` : ''}when ${misfit.certain} then error(${message}) else ${text} end`;
}

/** `suspect` is cheap, and spares nearly every value the test of `certain`. */
function misfitCondition(text: string, type: ColumnType): { suspect?: string; certain: string } | undefined {
  const double = `try_cast(${text} as double)`;
  const stored = `try_cast(${text} as ${type.sql})`;
  const hasExponent = `instr(${text}, '-') > 1`;
  const outOfRange = `(${stored} = 0 or isinf(${stored})) and regexp_matches(${text}, '^[^eE]*[1-9]')`;
  if (type.kind === 'double') return { certain: outOfRange };
  if (type.kind === 'float') {
    const printings = [stored, `${stored}::varchar`, `printf('%.9g', ${stored})`].map((form) => `${form}::double`);
    return { certain: `${outOfRange} or ${double} not in (${printings.join(', ')})` };
  }
  if (!type.exactness) return undefined;

  const certain = `not regexp_matches(${text}, ${quoteText(type.exactness.pattern.source)})`;
  if (type.kind === 'integer') return { suspect: `contains(${text}, '.') or ${hasExponent}`, certain };
  if (type.kind === 'decimal') {
    const isShort = String.raw`regexp_full_match(${text}, '[+-]?\d(\.\d{1,14})?[eE][+-]?\d\d?')`;
    return {
      suspect: `contains(${text}, '.') and strlen(${text}) - instr(${text}, '.') > ${decimalScale(type.sql)} or ${hasExponent}`,
      certain: `${certain} and ${stored} is not null and not (${isShort} and ${stored}::varchar::double = ${double})`,
    };
  }
  if (type.kind === 'date') return { suspect: `${text} not like '____-__-__'`, certain };
  return { certain };
}
