import { appendFileSync, cpSync, linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quoteText } from '../src/sql/quote.ts';
import { scratchQuery } from '../src/store/engine.ts';
import { present } from '../src/support/errors.ts';
import {
  inScratchFolder,
  percentile,
  rebuildSeconds,
  report,
  seconds,
  whileRunning,
  withWarehouse,
} from './measure.ts';
import { type Shape, shapes, shapeTables } from './shape-queries.ts';

const warmUpTicks = 2;
const timedTicks = 9;

/** One transaction. `rows` selects each row's `id`, its `op` and its new version `v`; all start at version 0. */
interface Step {
  readonly label: string;
  readonly table: string;
  readonly rows: string;
}

/** Each touches rows that no other does, scattered through the table, and none of those in the 30%. */
function smallStep(table: string, orders: number, tick: number): Step {
  const nth = `(${tick * 100} + range)`;
  const existing = `(${nth} * 7919 % ${Math.floor(orders / 10)}) * 10 + 9`;
  const rows = `select ['u', 'd', 'c'][1 + range % 3] as op, if(op = 'c', ${orders} + ${nth}, ${existing}) as id, 1 as v
    from range(100)`;
  return { label: `small${tick}`, table, rows };
}

function stepsOf({ input: table = 'orders', updatesAll, readsRate }: Omit<Shape, 'sql'>, orders: number): Step[] {
  const updates = (version: number): string => `select 'u' as op, range as id, ${version} as v from range(${orders})`;
  return [
    ...Array.from({ length: warmUpTicks + timedTicks }, (_, tick) => smallStep(table, orders, tick)),
    { label: 'bulk30', table, rows: `${updates(1)} where id % 10 < 3` },
    ...(readsRate ? [{ label: 'rate', table: 'currencies', rows: "select 'u' as op, 0 as id, 1 as v" }] : []),
    ...(updatesAll ? [{ label: 'all', table, rows: updates(2) }] : []),
  ];
}

/** A loaded store with no models, and the files of changes that its copies follow. */
class Workbench {
  readonly #dir: string;
  readonly #orders: number;
  readonly #changeCounts = new Map<string, number>();

  constructor(dir: string, orders: number) {
    this.#dir = dir;
    this.#orders = orders;
  }

  async load(): Promise<void> {
    const base = join(this.#dir, 'base');
    for (const folder of ['models', 'changes', '../rows']) mkdirSync(join(base, folder), { recursive: true });
    const source = '{ type: changes, path: changes, schema: schema.sql, snapshot: ../rows, decimals: string }';
    writeFileSync(join(base, 'freshet.yaml'), `name: shapes\nsources:\n  shop: ${source}\n`);
    for (const [name, { columns, rows }] of Object.entries(shapeTables)) {
      appendFileSync(join(base, 'schema.sql'), `create table ${name} (${columns});\n`);
      const ids = `select range as id, 0 as v from range(${rows(this.#orders)})`;
      await this.#run(`${this.#rowsSql('t', name, ids)}; copy t to ${this.#quotedPath(`rows/${name}.parquet`)}`);
    }
    await withWarehouse(base, (warehouse) => warehouse.run({ once: true }));
  }

  /** A new copy of the loaded project. */
  copy(): string {
    const dir = join(this.#dir, 'copy');
    rmSync(dir, { recursive: true, force: true });
    cpSync(join(this.#dir, 'base'), dir, { recursive: true });
    return dir;
  }

  /** The file that holds the step's events, and how many they are. */
  async events({ label, table, rows }: Step): Promise<{ readonly path: string; readonly count: number }> {
    const file = `${table}-${label}.jsonl`;
    const path = join(this.#dir, file);
    if (!this.#changeCounts.has(file)) {
      const hasKey = shapeTables[table]?.columns.includes('primary key');
      const [[count] = []] = await this.#run(`create table step as ${rows};
        ${this.#rowsSql('new_rows', table, 'from step')};
        ${this.#rowsSql('old_rows', table, 'select id, 0 as v from step')};
        copy (select op, if(${hasKey ? "op = 'd'" : "op <> 'c'"}, old_rows, null) as before, if(op <> 'd', new_rows, null) as after,
            {schema: 'public', "table": '${table}', txId: '${label}'} as source
          from step positional join old_rows positional join new_rows) to ${this.#quotedPath(file)} (format json);
        select count(*) from step`);
      appendFileSync(path, `{"status":"END","id":"${label}"}\n`);
      this.#changeCounts.set(file, Number(count));
    }
    return { path, count: present(this.#changeCounts.get(file), 'the count of events') };
  }

  #rowsSql(into: string, table: string, ids: string): string {
    const { columns, values } = present(shapeTables[table], `the table ${table}`);
    return `create table ${into} (${columns.replace(' primary key', '')});
      insert into ${into} select ${values(this.#orders)} from (${ids})`;
  }

  #quotedPath(file: string): string {
    return quoteText(join(this.#dir, file));
  }

  #run(sql: string): Promise<(string | null)[][]> {
    return scratchQuery({ dir: this.#dir, timeZone: 'UTC' }, sql);
  }
}

interface Timings {
  readonly strategy: string | undefined;
  /** Freshet building the model, durably. */
  readonly buildMs: number;
  /** By the step's label. */
  readonly tickMs: ReadonlyMap<string, number>;
}

async function timeSteps(workbench: Workbench, dir: string, steps: readonly Step[]): Promise<Timings> {
  const files: { readonly label: string; readonly path: string; readonly count: number }[] = [];
  for (const step of steps) files.push({ label: step.label, ...(await workbench.events(step)) });
  return withWarehouse(dir, async (warehouse) => {
    const runOnce = (): Promise<number> => seconds(() => warehouse.run({ once: true }));
    const [building, startUp] = [await runOnce(), await runOnce()];
    const tickMs = new Map<string, number>();
    await whileRunning(warehouse, async (visible, ticks) => {
      let changes = 0;
      for (const [index, { label, path, count }] of files.entries()) {
        linkSync(path, join(dir, 'changes', `${String(index).padStart(3, '0')}.jsonl`));
        changes += count;
        await visible(changes);
        tickMs.set(label, present(ticks.at(-1), 'a tick').durationMs);
      }
    });
    const [explanation] = await warehouse.explain();
    return { strategy: explanation?.strategy, buildMs: (building - startUp) * 1000, tickMs };
  });
}

function reportShape(name: string, model: Timings, mirror: Timings, plainMs: number): void {
  const ticks = [...model.tickMs];
  const small = ticks.filter(([label]) => label.startsWith('small')).map(([, ms]) => ms);
  const smallMs = percentile(small.slice(warmUpTicks), 0.5);
  const large = ticks.slice(small.length).map(([label, ms]) => [label, ms - (mirror.tickMs.get(label) ?? 0)] as const);
  const missesAgainst = (rebuildMs: number): string =>
    [
      ...(model.strategy === 'incremental' && rebuildMs > 500 && smallMs * 10 > rebuildMs ? ['10x:small'] : []),
      ...[['small', smallMs] as const, ...large].flatMap(([label, ms]) =>
        ms > rebuildMs * 2.5 + 100 ? [`2.5x:${label}`] : [],
      ),
    ].join() || 'none';
  report(name, {
    strategy: String(model.strategy),
    rebuild_ms: model.buildMs,
    plain_rebuild_ms: plainMs,
    small_ms: smallMs,
    ratio: model.buildMs / smallMs,
    ...Object.fromEntries(large.map(([label, ms]) => [`${label}_ms`, ms])),
    misses: missesAgainst(model.buildMs),
    plain_misses: missesAgainst(plainMs),
  });
}

/**
 * Each shape as a project's only model. `small_ms` is a whole tick of 100 changes; the times of large changes leave out
 * what a project with no models takes. Two limits are flagged, against each kind of rebuild: a small tick is 10 times
 * quicker than a rebuild of over half a second, and no tick takes over 2.5 rebuilds plus 100 ms.
 */
export function benchShapes(orders: number, only: readonly string[] = Object.keys(shapes)): Promise<void> {
  const chosen = only.map((name) => {
    const shape = shapes[name];
    if (!shape) throw new Error(`There is no shape ${name}. Choose from ${Object.keys(shapes).join(', ')}.`);
    return { name, ...shape };
  });
  return inScratchFolder(async (root) => {
    const workbench = new Workbench(root, orders);
    await workbench.load();
    const mirrors = new Map<string | undefined, Timings>();
    for (const { name, ...shape } of chosen) {
      const { input, sql } = shape;
      const updatesAll = chosen.some((it) => it.input === input && it.updatesAll);
      const everyStep = stepsOf({ input, updatesAll, readsRate: true }, orders);
      const mirror = mirrors.get(input) ?? (await timeSteps(workbench, workbench.copy(), everyStep));
      mirrors.set(input, mirror);

      const dir = workbench.copy();
      writeFileSync(join(dir, 'models/report.sql'), sql);
      const plain = present((await rebuildSeconds(dir)).get('report'), 'the time of a rebuild');
      reportShape(name, await timeSteps(workbench, dir, stepsOf(shape, orders)), mirror, plain * 1000);
    }
  });
}
