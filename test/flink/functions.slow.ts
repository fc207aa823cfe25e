import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { deployFlink } from '../../src/index.ts';
import { isFlinkMissing } from '../support/flink.ts';
import { insert, remove } from '../support/live-project.ts';
import { awkwardProject, domains, rowCount, rowsOf } from './awkward/index.ts';
import { FlinkProject, inMemory, useCluster } from './project.ts';

const zones = [
  { zone: 'UTC', names: Object.keys(domains) },
  { zone: 'America/New_York', names: ['times'] },
];

describe.skipIf(isFlinkMissing())('functions', () => {
  const cluster = useCluster();

  describe.each(zones)('give the same on both engines in $zone', ({ zone, names }) => {
    const { cases, models, schema } = awkwardProject(names);
    let project: FlinkProject;
    let differences: unknown[][];

    beforeAll(async () => {
      const flink = { ...inMemory, url: cluster.url, parallelism: 1 };
      project = new FlinkProject({
        schema,
        models,
        settings: { time_zone: zone, flink, sources: { back: { type: 'flink' } } },
      });
      project.commit(names.flatMap((name) => rowsOf(domains[name]).map((row) => insert(name, row))));
      await deployFlink(project.dir, project.options);
      // The aggregates must take rows back too.
      project.commit(names.flatMap((name) => [3, 7, 8, 24, 41].map((id) => remove(name, { id }))));
      await deployFlink(project.dir, project.options);
      const queries = cases.map(({ model, column, domain }) => {
        const [ours, theirs] = [`ours.${column}`, `theirs.${column}`];
        const isClose = `case when typeof(${ours}) = 'DOUBLE' then coalesce(abs(try(${ours}::varchar::double / ${theirs}::varchar::double) - 1) < 1e-14, false) else false end`;
        return `select ${ours}::varchar as duckdb, ${theirs}::varchar as flink, input::varchar as input
          from main.${model} ours full join back.${model} theirs on ours.id is not distinct from theirs.id
          left join shop.${domain} input on input.id = ours.id
          where ${ours} is distinct from ${theirs} and not ${isClose} order by ours.id limit 3`;
      });
      differences = await project.query(...queries);
    });
    afterAll(() => project?.dispose());

    it.each(cases.map((own, at) => ({ ...own, at })))('$expression', ({ at }) => {
      expect(differences[at]).toEqual([]);
    });

    it('with every row, as verify agrees', async () => {
      expect(await project.expectVerified()).toMatchObject({ of_times_0: rowCount - 5 });
    });
  });
});
