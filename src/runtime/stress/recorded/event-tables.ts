import { suggest } from '../../../project/nearest.ts';
import type { Project } from '../../../project/project.ts';
import type { EventSettings } from '../../../project/sources/events.ts';
import { columnType } from '../../../sources/events/column-type.ts';
import type { Values } from '../../../sources/events/event.ts';
import { type DeclaredTable, readSchemaFile } from '../../../sources/events/schema/schema-file.ts';
import { EventTables } from '../../../sources/events/tables.ts';
import { maskOf } from '../../../sources/privacy/masks.ts';
import { sourceSchema } from '../../../sources/selection.ts';
import { FreshetError, present } from '../../../support/errors.ts';
import type { Reporter } from '../../../support/reporter.ts';
import { sourceContext } from '../../sources/create.ts';
import type { StressOptions } from '../results.ts';
import type { Target } from '../stand-in.ts';

export function chooseSource(targets: readonly Target[], wanted: string | undefined): string {
  const names = [...new Set(targets.map(({ source }) => source))];
  const name = wanted ?? (names.length === 1 ? names[0] : undefined);
  if (name !== undefined && names.includes(name)) return name;
  const hint = `Name one of ${names.join(', ')} as the source.`;
  if (name === undefined) throw new FreshetError('It is not said which source the recording is of.', { hint });
  throw new FreshetError(`No source named ${name} has tables.`, { hint: suggest(name, names, hint) });
}

/** The mirror's columns. A schema file knows more of them: the unit of a time, and the type of what is masked. */
function declare({ source, mirror }: Target, inFile: readonly DeclaredTable[]): DeclaredTable {
  const { name, key } = mirror.source;
  const schema = sourceSchema(source, mirror.source.schema);
  const declared = inFile.find((table) => table.schema === schema && table.name === name)?.columns;
  const columns = mirror.source.columns.map(
    ({ name, type }) =>
      declared?.find((column) => column.name === name) ?? {
        name,
        type: columnType(type) ? type : 'VARCHAR',
        size: null,
      },
  );
  return { schema, name, key, columns };
}

/** The tables of any source, as a decoder of events knows them. `targets` are that source's. */
export async function eventTablesOf(
  project: Project,
  name: string,
  targets: readonly Target[],
  { events, reporter }: Pick<StressOptions, 'events'> & { readonly reporter: Reporter },
): Promise<EventTables> {
  const own = present(project.sources[name], `the source ${name}`);
  const given = own.type === 'changes' || own.type === 'kafka' ? own : undefined;
  const context = sourceContext(project, name, reporter);
  const inFile = given?.schema === undefined ? [] : await readSchemaFile(given.schema, context);
  const declared = targets.map((target) => declare(target, inFile));
  const labels = declared.map(({ schema, name }) => `${schema}.${name}`);
  const settings: EventSettings = {
    format: events ?? (given?.format === 'documents' ? undefined : given?.format),
    decimals: given?.decimals,
    schema: 'the mirror',
    // So that the events of other tables are passed over, and nothing is learned from them.
    tables: labels,
    options: Object.fromEntries(targets.map(({ options }, index) => [labels[index], options])),
  };
  const tables = new EventTables(settings, context);
  tables.declared = declared;
  return tables;
}

/** A recording has the source's own values, and the mirror's masked ones join only with their like. */
export function maskerOf(target: Target, { columns }: DeclaredTable, key: string | undefined): (row: Values) => Values {
  const masks = columns.map((column, index) => {
    const [stored, setting] = [target.mirror.source.columns[index]?.mask, target.options.mask?.[column.name]];
    if (!stored) return undefined;
    const mask = setting === undefined ? undefined : maskOf(setting, column, `${target.label}.${column.name}`, key);
    if (mask?.id === stored.id) return mask;
    throw new FreshetError(`${target.label}.${column.name} is stored under another mask than freshet.yaml gives it.`, {
      hint: 'Set the same pseudonym_key as the warehouse has or, after an edit, run the warehouse first.',
    });
  });
  if (!masks.some(Boolean)) return (row) => row;
  return (row) =>
    row.map((value, index) => {
      const mask = masks[index];
      if (!mask || value === undefined || typeof value === 'symbol') return value;
      return typeof mask.replacement === 'function' ? mask.replacement(String(value)) : mask.replacement;
    });
}
