import type { ModelFile, Project } from '../../project/project.ts';
import { isDelivered, takes } from '../../project/sinks/choice.ts';
import type { SinkSettings } from '../../project/sinks/index.ts';
import type { Relation } from '../../sql/table.ts';
import type { Catalog } from '../catalog.ts';

export interface Chosen {
  /** Absent while it has no rows to go by: it is not built yet, or awaits a copy. */
  readonly relation: Relation | undefined;
  readonly uniqueKey: readonly string[] | undefined;
}

/** What a sink's patterns were found to match. Each delivery and each status asks again. */
interface Matches {
  readonly models: Project['models'];
  readonly taken: readonly ModelFile[];
  readonly tables: Map<string, boolean>;
}

const remembered = new WeakMap<SinkSettings, Matches>();

function matchesOf(settings: SinkSettings, models: Project['models']): Matches {
  const known = remembered.get(settings);
  if (known?.models === models) return known;
  const taken = models.filter(({ name, test }) =>
    test ? settings.models.includes(name) : isDelivered(settings, name),
  );
  const matches = { models, taken, tables: new Map() };
  remembered.set(settings, matches);
  return matches;
}

/** By label, the relations that a sink takes. A test is taken only by its exact name. */
export function chooseRelations(
  settings: SinkSettings,
  { models }: Project,
  { entries }: Catalog,
): Map<string, Chosen> {
  const { taken, tables } = matchesOf(settings, models);
  const chosen = new Map<string, Chosen>();
  const choose = (label: string, uniqueKey?: readonly string[]): void => {
    const { relation, halt } = entries.get(label) ?? {};
    const isEmptied = halt?.state === 'pending' || halt?.cause === 'copy';
    chosen.set(label, { relation: isEmptied ? undefined : relation, uniqueKey });
  };
  for (const [label, { source, relation }] of entries) {
    if (source === undefined || !relation) continue;
    if (!tables.has(label)) tables.set(label, isDelivered(settings, label));
    if (tables.get(label)) choose(label);
  }
  for (const { name, uniqueKey } of taken) choose(name, uniqueKey);
  return chosen;
}

export function unmatchedPatterns({ models }: SinkSettings, labels: readonly string[]): string[] {
  return models.filter((pattern) => !labels.some((label) => takes(pattern, label)));
}
