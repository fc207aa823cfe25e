import { z } from 'zod';
import { documentSettings } from '../documents.ts';
import { duration, text } from '../setting-types.ts';
import { storageSettings } from '../storage.ts';
import { optionsByTable, selection, tableOptions } from './common.ts';

const character = z.string().max(1);

const csvOptions = z.strictObject({
  delimiter: text.max(4).optional().describe('What separates fields. DuckDB finds a comma, semicolon, tab or bar.'),
  quote: character.optional().describe('What encloses a field: a double quote if absent, and nothing if empty.'),
  escape: character.optional().describe('What goes before a quote within quotes. The quote itself if absent.'),
  encoding: text.optional().describe('Such as windows-1252. UTF-8 if absent, or UTF-16 with a byte order mark.'),
  skip: z.int().min(0).optional().describe('How many lines stand above the header.'),
  columns: z.array(text).min(1).optional().describe('The names of the columns, for files with no header line.'),
  nulls: z.array(z.string()).optional().describe('What stands for NULL besides an empty field, such as n/a.'),
  decimal: z.enum(['.', ',']).optional().describe('The decimal mark. A point if absent.'),
  thousands: z.enum([',', '.', ' ', "'"]).optional().describe('What groups the digits of a number.'),
  date_format: text.optional().describe('How dates are written, such as %d/%m/%Y.'),
  timestamp_format: text.optional().describe('How dates with times are written, such as %d/%m/%Y %H:%M.'),
});

const typeName = z.string().regex(/^[a-z][\w ]*(\(\d+(, ?\d+)?\))?(\[\])*$/i, 'is not the name of a type');

const records = text.optional().describe('The path of the documents within each JSON or XML file, such as data.items.');

const fileTableOptions = tableOptions.extend({
  files: text.optional().describe('A pattern within path, such as sales-*.csv. Its files make up this table.'),
  types: z.record(z.string(), typeName).optional().describe('By column, such as text or decimal(12,2).'),
  csv: csvOptions.optional().describe("How this table's CSV files are written."),
  records,
});

export const filesSettings = z.strictObject({
  type: z.literal('files').describe('CSV, Parquet, JSON and XML files, as tables that follow them.'),
  path: text.describe('A file, a folder or a pattern: local, s3://BUCKET/PATH or az://CONTAINER/PATH.'),
  storage: storageSettings.optional().describe('How to reach the object store.'),
  interval: duration.optional().describe('How often to look for changes: 250ms, or 10s in an object store.'),
  csv: csvOptions.optional().describe('How the CSV files are written.'),
  records,
  ...documentSettings,
  ...selection,
  options: optionsByTable(fileTableOptions),
});

export type CsvOptions = z.output<typeof csvOptions>;
export type FileTableOptions = z.output<typeof fileTableOptions>;
export type FilesSettings = z.output<typeof filesSettings>;
