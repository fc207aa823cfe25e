import { relationLabel } from '../../sql/table.ts';
import { FreshetError } from '../../support/errors.ts';
import { toText } from '../jinja/values.ts';
import { isInternalName, isReservedSchema } from '../reserved.ts';
import { Context } from './context.ts';
import { type Manifest, placeOf } from './manifest.ts';
import type { Node } from './node.ts';
import { Relation } from './relation.ts';

/** Gives a node its schema and alias, through the project's own macros if it has them. */
export function placeNode(manifest: Manifest, node: Node): void {
  const { target, isDbt, macros, root } = manifest.workspace;
  const { config, parts } = node;
  const generate = (what: 'schema' | 'alias', otherwise: string): string => {
    const name = `generate_${what}_name`;
    const custom = config.text(what);
    const isOverridden = ['', 'default__', `${target.type}__`].some((prefix) =>
      macros.find(prefix + name, [parts.package.name, root.name]),
    );
    if (!isDbt || (custom === undefined && !isOverridden)) return otherwise;
    return toText(new Context(manifest, node).call(name, custom ?? null, node.toDict())).trim();
  };
  const schema = config.text('target_schema') ?? generate('schema', target.schema);
  const identifier = generate('alias', node.label);
  node.relation = new Relation({ database: target.database, schema, identifier, type: 'table' });
}

function refuse({ parts }: Node, message: string, hint: string): never {
  throw new FreshetError(message, { place: parts.at.place, hint });
}

/** Makes labels unique, where dbt allows two of a name: in different packages, or among tests. */
export function labelNodes(nodes: readonly Node[]): void {
  const labels = new Map<string, Node>();
  const relations = new Map<string, Node>();
  for (const node of nodes) {
    const { kind, name, package: home } = node.parts;
    const first = labels.get(node.label.toLowerCase());
    if (isInternalName(name)) refuse(node, 'Names that start with _freshet are reserved', 'Rename the file.');
    if (kind === 'test') {
      const base = node.label.replaceAll('.', '_');
      node.label = base;
      for (let count = 2; labels.has(node.label.toLowerCase()); count++) node.label = `${base}_${count}`;
    } else {
      if (name.includes('.')) refuse(node, `A dot in a ${kind}'s name would read as a schema`, 'Rename the file.');
      if (first?.parts.package === home)
        refuse(
          node,
          `The ${kind} "${name}" is also defined by ${first.parts.file.path}`,
          `Rename one of them: a ${kind} takes its file's name, whatever the folder or the case.`,
        );
      if (first) node.label = `${home.name}_${node.label}`;
      const place = placeOf(node);
      if (place.schema === '' || place.name === '' || (place.schema !== 'main' && isReservedSchema(place.schema)))
        refuse(
          node,
          `The ${kind} cannot be named "${place.schema}"."${place.name}"`,
          'Give it another schema or alias.',
        );
      const rival = relations.get(node.relation.key());
      if (rival)
        refuse(
          node,
          `${relationLabel(place)} is also made by ${rival.parts.file.path}`,
          'Give one of them another alias or schema.',
        );
      relations.set(node.relation.key(), node);
    }
    labels.set(node.label.toLowerCase(), node);
  }
}
