import type { SeedsSettings } from '../../project/dbt/settings.ts';
import { rest } from '../../support/abort.ts';
import { digestOf } from '../../support/digest.ts';
import { present } from '../../support/errors.ts';
import {
  type Finding,
  type Position,
  type Source,
  type SourceContext,
  type SourceTable,
  TablesChanged,
} from '../source.ts';
import { SeedTable } from './table.ts';
import { DeclaredTypes } from './types.ts';

const INTERVAL_MS = 250;

function keyOf({ schema, name }: Pick<SourceTable, 'schema' | 'name'>): string {
  return `${schema}.${name}`;
}

/** A dbt project's seeds, each replaced whenever its file changes. */
export function createSeedsSource(
  { adapter, seeds }: SeedsSettings,
  { projectDir, scratchQuery }: SourceContext,
): Source {
  const context = { projectDir, adapter, types: new DeclaredTypes(adapter, scratchQuery) };
  const tables = new Map<string, SeedTable>();
  const seedOf = (table: SourceTable): SeedTable => present(tables.get(keyOf(table)), `the seed ${table.name}`);
  /** Stands for the files whose rows the tables hold. */
  const positionOf = (all: readonly SourceTable[]): Position =>
    digestOf(all.flatMap((table) => (table.problem ? [] : seedOf(table).mark)));

  const describe: Source['describe'] = async (known) => {
    const memos = new Map(known.map((table) => [keyOf(table), table.memo]));
    for (const seed of seeds) {
      const table = tables.get(keyOf(seed)) ?? new SeedTable(seed, memos.get(keyOf(seed)), context);
      tables.set(keyOf(seed), table);
      await table.look(false);
    }
    return [...tables.values()].map((table) => table.describe());
  };

  return {
    describe,
    acknowledge(): void {},

    async check(): Promise<Finding[]> {
      const faults = (await describe([])).flatMap(({ name, problem }): Finding[] =>
        problem ? [{ level: 'error', subject: `seed ${name}`, ...problem }] : [],
      );
      return faults.length > 0 ? faults : [{ level: 'ok', subject: 'seeds', message: `${seeds.length} can be read.` }];
    },

    async snapshot(wanted, into): Promise<Position> {
      for (const table of wanted) if (!table.problem) await seedOf(table).write(table, into);
      return positionOf(wanted);
    },

    async follow(wanted, from, into, signal): Promise<void> {
      const isCurrent = from === positionOf(wanted);
      const marks = new Map(
        wanted.map((table) => [table, isCurrent && !into.anew.has(table) ? seedOf(table).mark : undefined]),
      );
      for (let isFirst = true; !signal.aborted; isFirst = false) {
        const changed = wanted.filter((table) => !table.problem && marks.get(table) !== seedOf(table).mark);
        if (changed.length > 0) into.begin(undefined);
        for (const table of changed) {
          const seed = seedOf(table);
          into.table(table).truncate();
          await seed.write(table, into);
          into.remember(table, seed.describe().memo ?? '');
          marks.set(table, seed.mark);
        }
        if (changed.length > 0) into.commit(positionOf(wanted));
        if (isFirst) into.caughtUp();
        await rest(INTERVAL_MS, signal);
        for (const table of signal.aborted ? [] : wanted) {
          await seedOf(table).look(true);
          const { version, problem } = seedOf(table).describe();
          if (version !== table.version || JSON.stringify(problem) !== JSON.stringify(table.problem))
            throw new TablesChanged(`The seed ${table.name} has changed`);
        }
      }
    },
  };
}
