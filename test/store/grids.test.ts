import { expect, onTestFinished, test } from 'vitest';
import { CellGrid } from '../../src/store/cell-grid.ts';
import { Engine } from '../../src/store/engine.ts';
import { Random } from '../support/random.ts';

async function connect() {
  const engine = await Engine.start({});
  onTestFinished(() => engine.close());
  return engine.connect({ dir: '.', timeZone: 'UTC' });
}

test('a grid gives the same texts scanned, scanned again, appended and read back', async () => {
  const random = new Random(1);
  const grid = new CellGrid(1, 2);
  const expected: (number | string | null)[][] = [];
  let text: string | null = null;
  for (let row = 0; row < 5000; row++) {
    const letters = random.pick([
      ['a', 'b'],
      ['a', 'é', '€', '😀', '\0'],
    ]);
    const length = random.pick([0, 1, 3, 4, 6, 11, 12, 13, 48, 49, 300]);
    if (random.chance(0.7))
      text = random.chance(0.1) ? null : random.times(length, () => random.pick(letters)).join('');
    grid.addRow();
    grid.setNumber(0, row);
    if (text !== null) grid.setText(0, text);
    if (text !== null) grid.setBytes(1, Buffer.from(`<${text}>`), 1, Buffer.byteLength(text) + 1);
    expected.push([row, text, text]);
  }
  const session = await connect();
  const from = session.show('rows', grid);
  for (const _ of [1, 2, 3]) expect(await session.rows(`from ${from}`)).toEqual(expected);
  await session.run('create temp table t (n0 double, t0 varchar, t1 varchar)');
  await session.append('t', grid);
  expect(await session.rows('from t')).toEqual(expected);
  // Equality goes by the bytes of a cell, its padding too.
  expect(await session.rows(`from ${from} join t using (n0) where t.t0 <> t.t1 or t.t0 <> t.t0 || ''`)).toEqual([]);
  expect(await session.rows(`from ${from} where t0 <> t1`)).toEqual([]);
  const read = grid.slabs.flatMap((slab) => Array.from({ length: slab.rows }, (_, row) => slab.text(1, row) ?? null));
  expect(read).toEqual(expected.map((row) => row[2]));
  session.hide('rows');
  await expect(session.rows(`from ${from}`)).rejects.toThrow('no longer in memory');
});

test('long bytes that are not UTF-8 do not reach DuckDB, or spoil their neighbours', async () => {
  const grid = new CellGrid(0, 1);
  for (const text of ['a long text before it', 'ends in half of \xc3', '\xa9 starts with the other', 'short']) {
    grid.addRow();
    grid.setBytes(0, Buffer.from(text, 'latin1'), 0, text.length);
  }
  const session = await connect();
  const rows = await session.withGrid(grid, (from) => session.rows(`from ${from}`));
  expect(rows.flat()).toEqual(['a long text before it', null, null, 'short']);
});

test('a few rows that recur are the same as when they are scanned, and need no table function', async () => {
  const texts = ['', null, '007', 'null', '1e400', '"\\\0\n', '\uFEFFé😀', '{"t0": 1}', 'a long text '.repeat(9)];
  const grid = new CellGrid(1, 1);
  for (let row = 0; row < 200; row++) {
    const text = texts[row % texts.length];
    grid.addRow();
    grid.setNumber(0, 2 ** 53 - row);
    if (typeof text === 'string') grid.setText(0, text);
  }
  const session = await connect();
  const [few, scanned] = [session.show('few', grid, true), session.show('scanned', grid)];
  expect(few).not.toContain('_freshet_grid(');
  expect(await session.describe(`from ${few}`)).toEqual(await session.describe(`from ${scanned}`));
  expect(await session.rows(`from ${few}`)).toEqual(await session.rows(`from ${scanned}`));
});

test('a few rows with bytes that are not UTF-8 are not given other characters in their place', async () => {
  const grid = new CellGrid(0, 1);
  grid.addRow();
  grid.setBytes(0, Buffer.from('a long text that ends in \xc3', 'latin1'), 0, 26);
  const session = await connect();
  expect(await session.rows(`from ${session.show('few', grid, true)}`)).toEqual([[null]]);
});
