import type { DocumentSettings } from '../../project/documents.ts';
import type { Relation, Table } from '../../sql/table.ts';
import { digestOf } from '../../support/digest.ts';
import { FreshetError } from '../../support/errors.ts';
import { derivedRelation } from '../relation.ts';
import { type Column, columnsOf } from './columns.ts';
import { pinnedKinds } from './kinds.ts';
import type { Pattern, Schema } from './schema.ts';
import { nameTables } from './table-names.ts';
import { isHidden, type Use, usesOf } from './uses.ts';

/** Where the tables of some documents appear. */
export interface Site {
  /** Names the documents, and the tables that are stored for them. */
  readonly label: string;
  readonly schema: string;
  /** For a JSON column: the name of its first table, which begins those of the others. */
  readonly stem?: string;
}

/** A pattern as a table. */
export interface DerivedTable {
  readonly pattern: Pattern;
  readonly uses: readonly Use[];
  readonly columns: readonly Column[];
  readonly table: Table;
  /** Absent if users do not see it. */
  readonly relation?: Relation;
}

/** By the id of the pattern. */
export type Layout = ReadonlyMap<number, DerivedTable>;

/** A stored table is named for all that describes it, so a new shape is a new table. */
export function storedTableName(description: unknown): string {
  return `derived_${digestOf(description)}`;
}

export function siteName({ stem }: Site, name: string): string {
  if (stem === undefined || `${name}_`.startsWith(`${stem}_`)) return name;
  return name.startsWith('_') ? `_${stem}${name}` : `${stem}_${name}`;
}

function tableOf(site: Site, name: string | undefined, parts: Omit<DerivedTable, 'table'>): DerivedTable {
  const { pattern, columns } = parts;
  const stored = storedTableName([site.label, pattern.id, name, columns.map((it) => [it.stored, it.type, it.name])]);
  const naming = { schema: site.schema, name: name ?? `(${site.label}, pattern ${pattern.id})`, stored };
  const relation = derivedRelation(naming, columns, ['id']);
  return { ...parts, table: relation.table, relation: name === undefined ? undefined : relation };
}

/** Pins name columns, so they can be applied only once those have names. Returns whether any was new. */
function pinTypes(
  schema: Schema,
  { pattern, columns }: Omit<DerivedTable, 'table'>,
  { tables }: DocumentSettings,
): boolean {
  const types = new Map(Object.entries(tables[pattern.name ?? '']?.types ?? {}));
  const unpinned = columns.filter(
    ({ role, slot, name = '' }) => role === 'field' && !slot?.isOpaque && slot?.pin !== types.get(name),
  );
  for (const { slot, name = '' } of unpinned) {
    const pin = types.get(name);
    if (slot) Object.assign(slot, { pin, kinds: pin && pinnedKinds[pin], style: pin === 'timestamp' ? 0 : undefined });
    schema.generation++;
  }
  return unpinned.length > 0;
}

/** Gives names to whatever is new. `isTaken` says which names other tables have in the site's schema. */
export function layOut(
  schema: Schema,
  site: Site,
  settings: DocumentSettings,
  isTaken: (name: string) => boolean,
): Layout {
  const uses = usesOf(schema);
  nameTables(schema, uses, (name) => isTaken(siteName(site, name)));
  const parts = [...uses].map(([pattern, own]) => ({ pattern, uses: own, columns: columnsOf(schema, pattern, own) }));
  if (parts.filter((part) => pinTypes(schema, part, settings)).length > 0)
    return layOut(schema, site, settings, isTaken);
  const names = new Set<string>();
  const nameOf = (pattern: Pattern): string | undefined => {
    if (isHidden(pattern)) return undefined;
    const given = pattern.name ?? '';
    const name = (Object.hasOwn(settings.tables, given) && settings.tables[given]?.name) || siteName(site, given);
    if (!names.has(name.toLowerCase()) && !isTaken(name)) return names.add(name.toLowerCase()) && name;
    throw new FreshetError(`Two tables would appear as ${site.schema}.${name}.`, {
      place: 'freshet.yaml',
      hint: `Pin another name, as in tables: { ${pattern.name}: { name: ... } }.`,
    });
  };
  return new Map(parts.map((part) => [part.pattern.id, tableOf(site, nameOf(part.pattern), part)]));
}
