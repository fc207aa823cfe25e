// A CTE that is read once takes the place of its reading, and a column that only renames another is replaced by it.

import { type ColumnId, column, replaceParts } from '../expression.ts';
import { allNodesOf, extend, mapExpressions, type Projected, type Query, rewrite, type Shared } from '../query.ts';

function inlineShared(root: Query, keepDomains: boolean): Query {
  const readings = allNodesOf(root).flatMap((node) => (node.kind === 'shared' ? [node] : []));
  // Rewriting rebuilds the nodes, but leaves each reading's column map as it is.
  const lone = readings.filter((it) => readings.every((other) => other === it || other.source !== it.source));
  const inlined = new Set(lone.filter(({ source }) => !(keepDomains && source.isDomain)).map(({ columns }) => columns));
  return rewrite(root, (node) => {
    if (node.kind !== 'shared' || !inlined.has(node.columns)) return node;
    return extend(
      node.source.query,
      Object.entries(node.columns).map(([id, inner]) => ({ id, value: column(inner) })),
    );
  });
}

function dropAliases({ query, columns }: Projected): Projected {
  const aliases = new Map<ColumnId, ColumnId>();
  for (const node of allNodesOf(query)) {
    if (node.kind !== 'extend') continue;
    for (const { id, value } of node.definitions) if (value.kind === 'column') aliases.set(id, value.id);
  }
  const original = (id: ColumnId): ColumnId => {
    const aliased = aliases.get(id);
    return aliased === undefined ? id : original(aliased);
  };
  const sources = new Map<Shared, Shared>();
  const renamed = rewrite(query, (node) => {
    if (node.kind === 'shared') {
      const source = sources.get(node.source) ?? { ...node.source, columns: node.source.columns.map(original) };
      sources.set(node.source, source);
      const ids = Object.entries(node.columns).map(([id, inner]) => [id, original(inner)]);
      return { ...node, source, columns: Object.fromEntries(ids) };
    }
    const mapped = mapExpressions(node, (expression) =>
      replaceParts(expression, (part) => (part.kind === 'column' ? column(original(part.id)) : undefined)),
    );
    return mapped.kind === 'extend'
      ? extend(
          mapped.input,
          mapped.definitions.filter(({ id }) => !aliases.has(id)),
        )
      : mapped;
  });
  return { query: renamed, columns: columns.map(original) };
}

export function inline({ query, columns }: Projected, options = { keepDomains: false }): Projected {
  return dropAliases({ query: inlineShared(query, options.keepDomains), columns });
}
