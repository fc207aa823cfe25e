import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MARKETPLACE_DIR, Marketplace, type Row, TABLES, type Table } from '../../examples/marketplace/index.ts';
import { type Change, insert, remove, update } from '../support/live-project.ts';
import { Random } from '../support/random.ts';
import { startProject } from '../support/use-project.ts';

const read = (path: string) => readFileSync(join(MARKETPLACE_DIR, path), 'utf8');
const modelFiles = readdirSync(join(MARKETPLACE_DIR, 'models'));

async function startMarketplace(orders: number) {
  const models = Object.fromEntries(modelFiles.map((file) => [file.replace('.sql', ''), read(`models/${file}`)]));
  const project = await startProject({ schema: read('schema.sql'), models });
  const marketplace = new Marketplace({ orders });
  const rows = new Map(TABLES.map((table) => [table, [...marketplace.startingRows(table)]]));
  await project.commit(...[...rows].flatMap(([table, list]) => list.map((row) => insert(table, row))));
  return { project, rows };
}

/** Any row of any table may come, go, change its key, or take another row's value in any column. */
function randomChange(random: Random, rows: Map<Table, Row[]>, gone: Change[]): Change {
  const table = random.pick(random.chance(0.5) ? TABLES : (['orders', 'payments', 'cashbacks'] as const));
  const list = rows.get(table) ?? [];
  const index = random.below(list.length);
  const [row, other] = [list[index] as Row, random.pick(list)];
  const roll = random.below(10);
  if (roll < 2 && gone.length > 0) return gone.pop() as Change;
  if (roll < 3) return insert(table, { ...row, id: 1_000_000 + random.below(50) });
  if (roll < 5) {
    gone.push(insert(table, row));
    return roll < 4 ? remove(table, row) : update(table, { ...row, id: 2_000_000 + random.below(50) }, row);
  }
  // Prices stay with the country whose way of writing them they follow, or the model would rightly fail.
  const fixed = ['id', 'pricing', 'outlet_id', 'city_id', 'country_id', 'code'];
  const column = random.pick(Object.keys(row).filter((name) => !fixed.includes(name)));
  list[index] = { ...row, [column]: other[column] ?? null };
  return update(table, list[index], row);
}

test.each([1, 2])(
  'after every tick of random transactions each model equals its recomputation (seed %i)',
  async (seed) => {
    const { project, rows } = await startMarketplace(300);
    const random = new Random(seed);
    const gone: Change[] = [];
    const seen = new Set<string>();
    for (let tick = 0; tick < 40; tick++) {
      project.append(
        ...random.times(1 + random.below(3), () =>
          random.times(1 + random.below(6), () => randomChange(random, rows, gone)),
        ),
      );
      await project.caughtUp();
      expect(await project.unverified(), `tick ${tick}`).toEqual([]);
      seen.add(JSON.stringify(await project.rows('top_merchants')));
    }
    expect(seen.size).toBeGreaterThan(10);
    expect((await project.warehouse.explain()).map(({ strategy }) => strategy)).toEqual(
      modelFiles.map(() => 'incremental'),
    );
  },
);

test('a change recomputes only the rows that it reaches, and none if no model reads its column', async () => {
  const { project, rows } = await startMarketplace(2000);
  const everyStage = async () =>
    (await project.warehouse.status()).models.flatMap(({ stages }) => stages.map((it) => it.recomputed));
  const [user] = rows.get('users') ?? [];
  await project.commit(update('users', { ...user, last_seen_at: '2030-01-01T00:00:00Z' }));
  expect(Math.max(...(await everyStage()))).toBe(0);

  await project.commit(update('users', { ...user, tier: 'platinum' }));
  const orders = rows.get('orders')?.filter(({ user_id }) => user_id === user?.id) ?? [];
  expect(orders.length).toBeGreaterThan(0);
  expect((await project.recomputed('order_facts')).at(-1)).toBe(orders.length);
  expect(await project.recomputed('daily_sales')).toEqual([0]);
});
