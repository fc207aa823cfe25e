import type { Relation, Table } from '../sql/table.ts';

interface Column {
  readonly stored: string;
  readonly type: string;
  /** Absent if users do not see it. */
  readonly name?: string;
}

/** A derived table as it is stored, under the name `stored`, and as users see it. */
export function derivedRelation(
  { schema, name, stored }: { readonly schema: string; readonly name: string; readonly stored: string },
  columns: readonly Column[],
  key: readonly string[],
): Relation {
  const label = `${schema}.${name}`;
  const table: Table = {
    name: stored,
    label,
    columns: columns.map((it) => ({ name: it.stored, type: it.type, label: `${label}.${it.name ?? it.stored}` })),
    key,
    keyIsUnique: key.length > 0,
    keyIsNullable: false,
    size: 'rows',
  };
  const shown = columns.flatMap((it) =>
    it.name === undefined ? [] : { name: it.name, type: it.type, stored: it.stored },
  );
  return { schema, name, table, columns: shown };
}
