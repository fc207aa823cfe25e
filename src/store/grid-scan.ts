// A table function through which SQL reads grids where they lie. Appending them to a temporary table first would copy
// them twice more, and block this thread meanwhile. DuckDB does wait for this thread for each chunk.
// It never keeps the plan of a statement with such a function, so a few rows that recur come from a scalar one, as JSON.

import { type DuckDBConnection, DuckDBTableFunction, VARCHAR } from '@duckdb/node-api';
import type { CellGrid } from './cell-grid.ts';
import type { ScalarFunction } from './scalar-function.ts';
import type { Slab } from './slab.ts';

const functionName = '_freshet_grid';

const shown = new Map<string, CellGrid>();
const missing = 'These rows are no longer in memory';

export const gridAsJson: ScalarFunction = {
  name: '_freshet_grid_json',
  parameters: ['VARCHAR'],
  result: 'VARCHAR',
  isVolatile: true,
  call([key]): string {
    const rows = shown.get(String(key))?.fewRows;
    if (!rows) throw new Error(missing);
    return JSON.stringify(rows);
  },
};

/** The grids that one session has shown to SQL, by name. */
export class ShownGrids {
  readonly #owner = crypto.randomUUID();
  readonly #keys = new Map<string, string>();

  show(name: string, grid: CellGrid, recurs: boolean): string {
    // With the widths in the text, no statement that was prepared can meet other columns.
    const key = `${this.#owner} ${name} ${grid.numberColumns} ${grid.textColumns}`;
    this.hide(name);
    this.#keys.set(name, key);
    shown.set(key, grid);
    if (!recurs || !grid.fewRows) return `${functionName}('${key}')`;
    const structure = JSON.stringify([Object.fromEntries(grid.columns.map(({ name, type }) => [name, `${type}`]))]);
    return `(select unnest(from_json(${gridAsJson.name}('${key}'), '${structure}'), recursive := true))`;
  }

  hide(name: string): void {
    shown.delete(this.#keys.get(name) ?? '');
    this.#keys.delete(name);
  }

  hideAll(): void {
    for (const name of this.#keys.keys()) this.hide(name);
  }
}

export function registerGridScan(connection: DuckDBConnection): void {
  const scan = DuckDBTableFunction.create({
    name: functionName,
    parameterTypes: [VARCHAR],
    bindFunction(info): void {
      const key = String(info.getParameter(0));
      const grid = shown.get(key);
      if (!grid) {
        info.setError(missing);
        return;
      }
      for (const { name, type } of grid.columns) info.addResultColumn(name, type);
      info.setCardinality(grid.rows, false);
      info.setBindData({ key });
    },
    initFunction(info): void {
      const grid = shown.get((info.bindData as { key: string }).key);
      if (grid) info.setInitData(grid.slabs.filter(({ rows }) => rows > 0).values());
      else info.setError(missing);
    },
    mainFunction(info, output): void {
      (info.initData as Iterator<Slab, undefined>).next().value?.fill(output.chunk);
    },
  });
  try {
    connection.registerTableFunction(scan);
  } finally {
    scan.destroySync();
  }
}
