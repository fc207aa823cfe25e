import type { Relation } from '../sql/table.ts';
import { catalogueRelations } from './catalogue.ts';
import type { SchemaDescription } from './description.ts';
import { derivedRelation } from './relation.ts';
import { storedTableName } from './schema/layout.ts';
import { snakeCase } from './schema/words.ts';

/** Stand-ins for derived tables, good for compiling models where only their description is at hand. */
export function describedRelations({ name: label, schema, tables }: SchemaDescription): Relation[] {
  const own = tables.map(({ name, columns: described }): Relation => {
    const columns = described.map((column, index) => ({ ...column, stored: `c${index}` }));
    const key = columns.filter(({ role }) => role === 'id').map(({ stored }) => stored);
    return derivedRelation({ schema, name, stored: storedTableName([label, name]) }, columns, key);
  });
  const stem = label === schema ? undefined : snakeCase(label.slice(schema.length));
  return [...own, ...catalogueRelations({ label, schema, stem })];
}
