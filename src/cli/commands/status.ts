import type { ModelStatus, Problem, RelationStatus, Row, Status } from '../../index.ts';
import { describeProblem } from '../../support/errors.ts';
import { EXIT, type ExitStatus, type PrintingOptions } from '../command.ts';
import { colors } from '../output/colors.ts';
import { type Grid, numberColumns, textColumns } from '../output/grid.ts';
import { harmlessLines } from '../output/harmless.ts';
import { type Block, printResults } from '../output/print.ts';
import { duration, grouped } from '../output/words.ts';
import { withWarehouse } from '../with-warehouse.ts';

export async function status(options: PrintingOptions): Promise<ExitStatus> {
  const current = await withWarehouse(options, (warehouse) => warehouse.status());
  await printResults(options.format, { json: current, csv: flatten(current), table: describe(current) });
  return EXIT.done;
}

function describe({ running, tick, sources, tables, models }: Status): Block[] {
  const grids: Grid[] = [
    {
      columns: [...textColumns('source', 'type', 'state'), ...numberColumns('lag'), ...textColumns('position')],
      rows: sources.map(({ name, type, state, lagMs, position }) => ({
        source: name,
        type,
        state,
        lag: lagMs === null ? '' : duration(lagMs),
        position: position ?? '',
      })),
    },
    {
      columns: [...textColumns('table', 'state'), ...numberColumns('rows'), ...textColumns('position')],
      rows: tables.map((table) => ({ table: table.name, ...cells(table), rows: grouped(table.rows) })),
    },
    {
      columns: [
        ...textColumns('model', 'layer', 'state'),
        ...numberColumns('rows', 'recomputed'),
        ...textColumns('position'),
      ],
      rows: models.map((model) => ({
        model: model.name,
        layer: model.layer ?? '',
        ...cells(model),
        rows: grouped(model.rows),
        recomputed: grouped(recomputed(model)),
      })),
    },
  ];
  const problems = [...sources, ...tables, ...models].flatMap(({ name, state, problem }) =>
    problem ? ['', colors.yellow(harmlessLines(`${name} is ${state}: ${describeProblem(problem)}`))] : [],
  );
  return [
    `${running ? 'Running' : 'Not running'}, at tick ${grouped(tick)}`,
    ...grids.flatMap((grid) => (grid.rows.length > 0 ? ['', grid] : [])),
    ...problems,
  ];
}

/** CSV has room for one table, so each row says what kind of thing it is. */
function flatten({ sources, tables, models }: Status): Grid {
  const row = (kind: string, { name, problem }: { name: string; problem?: Problem }, rest: Row): Row => ({
    kind,
    name,
    problem: problem ? describeProblem(problem) : null,
    ...rest,
  });
  return {
    columns: textColumns('kind', 'name', 'state', 'rows', 'recomputed', 'lag_ms', 'position', 'problem'),
    rows: [
      ...sources.map((source) =>
        row('source', source, { state: source.state, lag_ms: source.lagMs, position: source.position }),
      ),
      ...tables.map((table) => row('table', table, cells(table))),
      ...models.map((model) => row('model', model, { ...cells(model), recomputed: recomputed(model) })),
    ],
  };
}

function cells({ state, rows, position }: RelationStatus): Row {
  const positions = Object.entries(position).map(([source, point]) => `${source} ${point}`);
  return { state, rows, position: positions.join(', ') };
}

function recomputed({ stages }: ModelStatus): number {
  return stages.reduce((sum, stage) => sum + stage.recomputed, 0);
}
