// What was learned, as tables that users can query.

import { createTableSql, type Relation } from '../sql/table.ts';
import { CellGrid } from '../store/cell-grid.ts';
import { type Change, writeDifference } from '../store/deltas.ts';
import type { Session } from '../store/session.ts';
import type { SchemaDescription } from './description.ts';
import { derivedRelation } from './relation.ts';
import { type Site, siteName, storedTableName } from './schema/layout.ts';

type Cell = string | number | boolean | undefined;

interface Catalogue {
  readonly name: string;
  /** By column, with VARCHAR left out. */
  readonly columns: readonly string[];
  readonly rows: (description: SchemaDescription) => Cell[][];
}

const catalogues: readonly Catalogue[] = [
  {
    name: '_patterns',
    columns: ['table_name', 'position INTEGER', 'column_name', 'type', 'role', 'path', 'key'],
    rows: ({ tables }) =>
      tables.flatMap(({ name: table, columns, key, isKeyDeclared }) =>
        columns.map(({ name, type, role, path }, index) => {
          const keying = key.includes(name) ? (isKeyDeclared ? 'declared' : 'guessed') : undefined;
          return [table, index + 1, name, type, role, path?.join('.'), keying];
        }),
      ),
  },
  {
    name: '_relations',
    columns: ['table_name', 'column_name', 'refers_to', 'refers_to_column', 'kind'],
    rows: ({ relations }) => relations.map((it) => [it.table, it.column, it.refersTo, it.refersToColumn, it.kind]),
  },
  {
    name: '_decisions',
    columns: [
      'number INTEGER',
      'path',
      'decision',
      'table_name',
      'candidate',
      'added INTEGER',
      'missing INTEGER',
      'shared INTEGER',
      'ratio DOUBLE',
    ],
    rows: ({ decisions }) =>
      decisions.map((it, index) => [
        index + 1,
        it.path,
        it.decision,
        it.table,
        it.candidate,
        it.added,
        it.missing,
        it.shared,
        it.ratio,
      ]),
  },
];

function relationOf(site: Site, catalogue: Catalogue): Relation {
  const name = siteName(site, catalogue.name);
  const columns = catalogue.columns.map((column, index) => {
    const [own = '', type = 'VARCHAR'] = column.split(' ');
    return { name: own, type, stored: `c${index}` };
  });
  return derivedRelation(
    { schema: site.schema, name, stored: storedTableName([site.label, name, columns]) },
    columns,
    [],
  );
}

export function catalogueRelations(site: Site): Relation[] {
  return catalogues.map((catalogue) => relationOf(site, catalogue));
}

/** With `isNew`, the tables are made first. */
export async function writeCatalogues(
  session: Session,
  site: Site,
  description: SchemaDescription,
  isNew: boolean,
): Promise<[Relation, Change][]> {
  const changes: [Relation, Change][] = [];
  for (const catalogue of catalogues) {
    const relation = relationOf(site, catalogue);
    const { table } = relation;
    const grid = new CellGrid(0, table.columns.length);
    const rows = catalogue.rows(description);
    for (const row of rows) {
      grid.addRow();
      for (const [index, cell] of row.entries()) if (cell !== undefined) grid.setText(index, String(cell));
    }
    if (isNew) await session.run(createTableSql(table));
    const values = table.columns.map(({ name, type }, index) => `t${index}::${type} as ${name}`);
    const change = await session.withGrid(grid, (from) =>
      writeDifference(session, table, '', `select ${values.join(', ')} from ${from}`),
    );
    changes.push([relation, { ...change, isReplaced: isNew }]);
  }
  return changes;
}
