import type { Project } from '../project/project.ts';
import type { Follower } from './follower.ts';
import type { StoreState } from './ticker.ts';
import type { RelationStatus, Status } from './warehouse.ts';

export function describeStatus(
  project: Project,
  { catalog, rowCounts }: StoreState,
  followers: readonly Follower[] | undefined,
): Status {
  const relation = (name: string): RelationStatus => {
    const entry = catalog.entries.get(name);
    if (!entry) return { name, state: 'pending', rows: 0, position: {} };
    const rows = rowCounts.get(entry.relation?.table.name ?? '') ?? 0;
    return {
      name,
      state: entry.halt?.state ?? 'current',
      rows,
      position: entry.halt?.positions ?? catalog.positions,
      problem: entry.halt?.problem,
    };
  };
  return {
    running: followers !== undefined,
    tick: catalog.tick,
    sources: Object.entries(project.sources).map(([name, { type }]) => {
      const follower = followers?.find((it) => it.name === name);
      const position = catalog.positions[name] ?? null;
      return {
        name,
        type,
        state: follower?.phase ?? 'stopped',
        position,
        lagMs: follower?.lagMs ?? null,
        problem: follower?.problem,
      };
    }),
    tables: [...catalog.entries]
      .flatMap(([name, entry]) => (entry.source !== undefined && entry.relation ? [name] : []))
      .sort()
      .map(relation),
    models: project.models.map(({ name, layer }) => ({
      ...relation(name),
      layer: layer ?? null,
      stages: (catalog.entries.get(name)?.stages ?? []).map(({ table, ...stage }) => ({
        ...stage,
        rows: rowCounts.get(table) ?? 0,
        recomputed: catalog.recomputed[table] ?? 0,
      })),
    })),
  };
}
