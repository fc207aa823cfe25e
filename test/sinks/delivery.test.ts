import { cpSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { Marker, Sink, SinkTable, Snapshot } from '../../src/sinks/sink.ts';
import { quoteText } from '../../src/sql/quote.ts';
import { Session } from '../../src/store/session.ts';
import { claimMemory } from '../../src/support/memory.ts';
import { Silence } from '../../src/support/silence.ts';
import { insert, type LiveProject, remove, truncate, until, update } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

// A destination with no transactions, which can be made to fail after its rows and before its marker.
const stores = new Map<string, { marker?: Marker; rows: Map<string, string> }>();
const sink = { isFailing: false, gate: Promise.resolve(), opening: Promise.resolve(), calls: [] as string[] };

function outlet(table: SinkTable, name: string): ReturnType<Sink['outlet']> {
  const place = `${name}/${table.label}`;
  const store = stores.get(place) ?? { rows: new Map() };
  stores.set(place, store);
  const pairs = async ({ session }: Snapshot, from: string) =>
    (await session.rows(`select to_json(row(${table.key}))::varchar, to_json(t)::varchar from ${from} t`)) as [
      string,
      string,
    ][];
  return {
    place,
    marker: () => sink.opening.then(() => store.marker),
    async load(shipment) {
      sink.calls.push(`load ${place}`);
      Object.assign(store, { rows: new Map(await pairs(shipment, shipment.all)), marker: shipment.marker });
    },
    async evolve(unsettled) {
      store.marker = unsettled;
      return true;
    },
    async send(changes) {
      if (name === 'slow') await sink.gate;
      sink.calls.push(`send ${place} ${changes.touchedCount}`);
      for (const [key] of await pairs(changes, changes.touched)) store.rows.delete(key);
      for (const [key, row] of await pairs(changes, changes.rows)) store.rows.set(key, row);
      if (sink.isFailing) throw new Error('cut off');
      store.marker = changes.marker;
    },
    async read() {
      const shape = JSON.stringify([Object.fromEntries(table.columns.map((column) => [column.name, column.type]))]);
      return `(select unnest(from_json(${quoteText(`[${[...store.rows.values()]}]`)}, ${quoteText(shape)}), recursive := true))`;
    },
  };
}

vi.mock('../../src/sinks/open.ts', () => ({
  createSink: async (_: unknown, { name }: { name: string }): Promise<Sink> => {
    if (name === 'broken') throw new Error('no driver');
    return { needsKey: true, outlet: (table) => outlet(table, name), check: async () => [], close: async () => {} };
  },
}));

beforeEach(() => {
  stores.clear();
  Object.assign(sink, { isFailing: false, gate: Promise.resolve(), opening: Promise.resolve(), calls: [] });
});

const relations = async (project: LiveProject, name = 'out') =>
  (await project.warehouse.status()).sinks.find((it) => it.name === name)?.relations ?? [];
const current = (project: LiveProject, name?: string) =>
  until(async () => (await relations(project, name)).every(({ state }) => state === 'current'));
const results = async (project: LiveProject) => (await project.warehouse.verifySinks()).map(({ result }) => result);

async function start(models: Record<string, string>, names = ['out'], wanted = Object.keys(models)) {
  const sinks = Object.fromEntries(
    names.map((name) => [name, { type: 'postgres', url: 'unused', flush: '1ms', models: wanted }]),
  );
  const schema = 'create table t (id int primary key, n int, other int)';
  const project = await startProject({ schema, models, settings: `sinks: ${JSON.stringify(sinks)}` });
  await project.commit(...[1, 2, 3].map((id) => insert('t', { id, n: 1 })));
  for (const name of names) await current(project, name);
  sink.calls.length = 0;
  return project;
}

test('a change that was applied in part and then undone is undone at the destination too', async () => {
  const project = await start({ keyed: 'select id, n from t', copies: 'select n from t' });
  sink.isFailing = true;
  await project.commit(update('t', { id: 1, n: 2 }), insert('t', { id: 4, n: 2 }), remove('t', { id: 2 }));
  await until(async () => (await relations(project)).every(({ problem }) => problem?.message === 'cut off'));
  await project.commit(update('t', { id: 1, n: 1 }), remove('t', { id: 4 }), insert('t', { id: 2, n: 1 }));
  sink.isFailing = false;
  await project.restart();
  await current(project);
  expect(await results(project)).toEqual(['match', 'match']);
  expect([...stores.values()].map(({ rows }) => rows.size)).toEqual([3, 3]);
  expect(sink.calls.join()).not.toContain('load');
});

test("a * leaves out Freshet's own records of a source, but no table of the user's", async () => {
  const sinks = Object.fromEntries(
    Object.entries({ all: '*', own: 'shop._*' }).map(([name, it]) => [
      name,
      { type: 'postgres', url: 'unused', models: [it] },
    ]),
  );
  const project = await startProject({
    schema: 'create table t (id int primary key, body json); create table "_PostToTag" (a int, b int)',
    sourceSettings: 'unreadable: reject\n    options: { t: { documents: { body: null } } }',
    settings: `sinks: ${JSON.stringify(sinks)}`,
  });
  await project.commit(insert('t', { id: 1, body: '{"kind": "visit"}' }));
  const names = async (sink: string) => (await relations(project, sink)).map(({ name }) => name).sort();
  expect(await names('all')).toEqual(['shop._PostToTag', 'shop.t', 'shop.t_body']);
  expect(await names('own')).toEqual(expect.arrayContaining(['shop._rejects', 'shop._t_body_patterns']));
});

test('only what changed is sent, after a swap too', async () => {
  const project = await start({ keyed: 'select id, n from t' });
  await project.commit(update('t', { id: 1, n: 5 }), update('t', { id: 2, n: 1, other: 9 }));
  await current(project);
  project.write('models/keyed.sql', 'select id, n, if(id = 2, 7, null) extra from t where id < 3');
  await project.warehouse.apply();
  await current(project);
  expect(sink.calls).toEqual(['send out/keyed 1', 'send out/keyed 2']);
  expect(await results(project)).toEqual(['match']);
});

test('a stuck sink holds up neither ticks nor another sink, and then catches up from the log', async () => {
  const project = await start({ keyed: 'select id, n from t' }, ['out', 'slow']);
  let open = () => {};
  sink.gate = new Promise((resolve) => (open = resolve));
  for (const n of [2, 3, 4]) await project.commit(update('t', { id: 1, n }));
  await current(project);
  expect(await relations(project, 'slow')).toMatchObject([{ state: 'behind' }]);
  open();
  await current(project, 'slow');
  expect(await results(project)).toEqual(['match', 'match']);
  expect(project.warnings.join()).not.toContain('Sink');
});

test('while memory is short, sinks compare one at a time, and a stuck one does not keep the turn', async () => {
  const project = await start({ keyed: 'select id, n from t' }, ['slow', 'out']);
  onTestFinished(claimMemory({ limit: 1e9, sources: 0 }));
  const { keep } = Session.prototype;
  let comparing = 0;
  const atOnce: number[] = [];
  const spy = vi.spyOn(Session.prototype, 'keep').mockImplementation(async function (this: Session, ...args) {
    if (!args[1].includes('from_json')) return keep.apply(this, args);
    atOnce.push(++comparing);
    await sleep(200);
    return keep.apply(this, args).finally(() => comparing--);
  });
  onTestFinished(() => spy.mockRestore());
  let open = () => {};
  sink.gate = new Promise((resolve) => (open = resolve));
  project.write('models/keyed.sql', 'select id, n from t where id < 3');
  await project.warehouse.apply();
  await until(async () => atOnce.length === 2 && sink.calls.includes('send out/keyed 1'));
  open();
  await current(project, 'slow');
  expect(atOnce).toEqual([1, 1]);
  expect(await results(project)).toEqual(['match', 'match']);
});

test('a run that is to end waits for a silent destination five times, and not for each relation', async () => {
  const project = await start({ a: 'from t', b: 'from t', c: 'from t', d: 'from t', e: 'from t', f: 'from t' });
  await project.stop();
  let waits = 0;
  const opening = vi.spyOn(sink, 'opening', 'get').mockImplementation(() => Promise.reject(new Silence(++waits)));
  onTestFinished(() => opening.mockRestore());
  await expect((await project.open()).warehouse.run({ once: true })).rejects.toThrow('has not answered');
  expect(waits).toBe(5);
});

test('a relation that always meets silence does not keep the later ones from their destination', async () => {
  const project = await start({ a: 'from t', b: 'from t' });
  await project.stop();
  project.append([insert('t', { id: 4, n: 1 })]);
  const silence = (): never => {
    throw new Silence(1);
  };
  Object.defineProperty(stores.get('out/a'), 'marker', { get: silence });
  await expect((await project.open()).warehouse.run({ once: true })).rejects.toThrow('out, a: The server has not');
  expect(stores.get('out/b')?.rows.size).toBe(4);
});

test('a sink that cannot be set up ends the run, though another is well', async () => {
  const project = await start({ keyed: 'select id from t' });
  await project.stop();
  const settings = readFileSync(join(project.dir, 'freshet.yaml'), 'utf8');
  const broken = '"broken":{"type":"postgres","url":"unused","models":["keyed"]}';
  project.write('freshet.yaml', settings.replace('"out":', `${broken},"out":`));
  await project.open();
  await expect(project.warehouse.run()).rejects.toThrow('no driver');
});

test('a sink whose log is gone is re-synced, and says so', async () => {
  const project = await start({}, ['out'], ['shop.t']);
  const stale = structuredClone(stores.get('out/shop.t'));
  await project.commit(truncate('t'), insert('t', { id: 1, n: 1 }));
  await project.stop();
  await project.open();
  await project.warehouse.run({ once: true });
  stores.set('out/shop.t', stale ?? { rows: new Map() });
  await project.warehouse.run({ once: true });
  expect(project.warnings.at(-1)).toMatch(/further behind than the change log reaches, so shop.t is being re-synced/);
  expect(stores.get('out/shop.t')?.rows.size).toBe(1);
});

test('a unique_key that the rows break pauses its relation alone, until they no longer do', async () => {
  const project = await start({
    sums: "{{ config(unique_key='m') }} select id + n m, id from t",
    keyed: 'select id from t',
  });
  await project.commit(insert('t', { id: 0, n: 2 }));
  await until(async () => (await relations(project)).map(({ state }) => state).join() === 'current,retrying');
  expect((await relations(project))[1]?.problem?.place).toBe('the rows with m = 2');
  await project.commit(remove('t', { id: 1 }));
  await current(project);
  expect(await results(project)).toEqual(['match', 'match']);
});

test('a store that was put back from its files does not take the ticks that it lost for its own', async () => {
  const project = await start({ keyed: 'select id, n from t' });
  const [store, changes] = [join(project.dir, '.freshet'), readFileSync(join(project.dir, 'changes.jsonl'), 'utf8')];
  const runOnce = async () => {
    await project.stop();
    await (await project.open()).warehouse.run({ once: true });
  };
  await runOnce();
  await project.stop();
  cpSync(store, `${store}-saved`, { recursive: true });
  project.append([update('t', { id: 1, n: 2 })]);
  await runOnce();
  await project.stop();
  rmSync(store, { recursive: true });
  renameSync(`${store}-saved`, store);
  project.write('changes.jsonl', changes);
  // It comes to the destination only when it has passed that tick again.
  let open = () => {};
  sink.opening = new Promise((resolve) => (open = resolve));
  await project.start();
  const lost = stores.get('out/keyed')?.marker?.tick ?? 0;
  for (let n = 2; (await project.warehouse.status()).tick <= lost; n++) await project.commit(update('t', { id: 2, n }));
  open();
  await current(project);
  expect(await results(project)).toEqual(['match']);
  expect(project.warnings.at(-1)).toContain('another copy');
});

test('one row keeps its key, and a row with none gets an id that never changes', async () => {
  const values = "id % 1 as a, 'é' as b, null::date as c, 1.50 as d, -0.0::double as e, timestamp '2026-01-01' as f";
  await start({ one: 'select id, n from t where id = 2', none: `select ${values} from t where id < 3` });
  expect([...(stores.get('out/one')?.rows.values() ?? [])]).toEqual(['{"id":2,"n":1}']);
  // Destinations hold these ids, so an engine that gives others would leave each changed row there twice.
  const ids = [...(stores.get('out/none')?.rows.values() ?? [])].map((row) => /"_freshet_id":"(.*?)"/.exec(row)?.[1]);
  expect(ids.sort()).toEqual([1, 2].map((copy) => `0e170ba4d1889bc1e24dcfccd5384a08-${copy}`));
});

test('rows with no key that SQL takes for equal get different ids', async () => {
  const alike = `select if(id = 1, 0.0::double, -0.0::double) as zero, if(id = 3, interval '1 month', interval '30 days') as span from t`;
  await start({ alike });
  const ids = [...(stores.get('out/alike')?.rows.keys() ?? [])];
  expect(ids.map((id) => /-(\d)"/.exec(id)?.[1])).toEqual(['1', '1', '1']);
});
