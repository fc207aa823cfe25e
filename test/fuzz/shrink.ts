import type { QueryTree } from './queries.ts';
import { runTrial, type Trial } from './trial.ts';

/** The trees that are one operator simpler. */
function simpler(tree: QueryTree): QueryTree[] {
  return tree.children.flatMap((child, index) =>
    [...child.children, ...simpler(child)].map((other) => ({ ...tree, children: tree.children.with(index, other) })),
  );
}

/** Makes a failing trial of one query, or of none, as small as it will go. */
export async function shrink(trial: Trial, index: number): Promise<Trial> {
  let best = { ...trial, queries: trial.queries.filter((_, at) => at === index) };
  for (let [query] = best.queries; query; ) {
    // All the candidates run at once, as the models of one project.
    const queries = simpler(query);
    const [failing] = (await runTrial({ ...best, queries })).faults.keys();
    query = queries[failing ?? -1];
    if (query) best = { ...best, queries: [query] };
  }
  const changes = () => best.batches.flat();
  for (let size = Math.ceil(changes().length / 2); size >= 1; size = Math.floor(size / 2)) {
    for (let start = changes().length - size; start >= 0; start -= size) {
      const dropped = new Set(changes().slice(start, start + size));
      const candidate = {
        ...best,
        batches: best.batches.map((batch) => batch.filter((change) => !dropped.has(change))),
      };
      if ((await runTrial(candidate)).faults.size > 0) best = candidate;
    }
  }
  return best;
}
