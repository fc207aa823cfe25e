import { createHash } from 'node:crypto';
import type { SourceTable } from '../sources/source.ts';
import { type Relation, relationLabel } from '../sql/table.ts';

/** A source's table, and where its copy is stored. */
export interface Mirror {
  readonly source: SourceTable;
  readonly relation: Relation;
}

/** DuckDB ignores case in names, so a column that differs from an earlier one only in case gets a suffix. */
function distinctNames(names: readonly string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let free = name;
    for (let suffix = 2; taken.has(free.toLowerCase()); suffix++) free = `${name}_${suffix}`;
    taken.add(free.toLowerCase());
    return free;
  });
}

/** The stored table is named for its shape, so a new shape is a new table. */
export function mirrorOf(source: SourceTable): Mirror {
  const { schema, name, columns, key } = source;
  const label = relationLabel(source);
  const shape = JSON.stringify([schema, name, columns.map((column) => [column.name, column.type]), key]);
  const names = distinctNames(columns.map((column) => column.name));
  const table = {
    name: `mirror_${createHash('sha256').update(shape).digest('hex').slice(0, 16)}`,
    label,
    columns: columns.map((column, index) => ({
      name: `c${index}`,
      type: column.type,
      label: `${label}.${column.name}`,
    })),
    key: key.map((keyName) => `c${columns.findIndex((column) => column.name === keyName)}`),
    keyIsUnique: key.length > 0,
    keyIsNullable: false,
    size: 'rows',
  } as const;
  const visible = columns.map(({ type }, index) => ({ name: names[index] ?? '', type, stored: `c${index}` }));
  return { source, relation: { schema, name, table, columns: visible } };
}
