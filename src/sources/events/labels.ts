import type { SourceTable } from '../source.ts';
import type { Origin } from './event.ts';

export function labelOf({ schema, name }: Pick<SourceTable, 'schema' | 'name'>): string {
  return `${schema}.${name}`;
}

/** Reads `table` or `schema.table`. */
export function parseLabel(label: string): Origin {
  const [, schema = 'public', name = label] = /^([^.]+)\.(.+)$/.exec(label) ?? [];
  return { schema, name };
}
