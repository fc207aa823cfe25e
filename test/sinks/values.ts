import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { insert, type LiveProject, remove, until, update } from '../support/live-project.ts';
import { type Destination, delivered, startWithSink } from './conformance.ts';

const awkward = String.raw`'"a", \N \\ ''b'' ' || chr(9) || chr(13) || chr(10) || '\.' || chr(10) || chr(26) || ' é😀 ),( ? '`;

/** By type: values that every database can hold, as DuckDB's SQL. */
const usualValues: Record<string, string[]> = {
  boolean: ['true', 'false'],
  tinyint: ['-128', '127'],
  utinyint: ['255'],
  smallint: ['-32768'],
  usmallint: ['65535'],
  integer: ['-2147483648'],
  uinteger: ['4294967295'],
  bigint: ["'-9223372036854775808'", '9223372036854775807'],
  ubigint: ["'18446744073709551615'"],
  hugeint: ["'-170141183460469231731687303715884105728'", "'170141183460469231731687303715884105727'"],
  uhugeint: ["'340282366920938463463374607431768211455'"],
  bignum: [`'-${'9'.repeat(80)}'`],
  float: ["'3.4028235e38'", "'1e-45'", '0.1', "'-0.0'", "'7.038531e-26'"],
  double: ["'1.7976931348623157e308'", "'5e-324'", "'0.30000000000000004'", "'-0.0'"],
  'decimal(4,1)': ['-999.9', '0'],
  'decimal(18,6)': ["'999999999999.999999'"],
  'decimal(38,0)': [`'-${'9'.repeat(38)}'`],
  'decimal(38,10)': [`'${'9'.repeat(28)}.0123456789'`],
  'decimal(38,38)': ["'0.5'"],
  varchar: [
    "''",
    "'NULL'",
    String.raw`'\N'`,
    String.raw`'\.'`,
    awkward,
    "' a '",
    "repeat('é', 1500000)",
    "chr(65279) || 'a'",
  ],
  blob: ["''", String.raw`'\x00\xFF\x22\x0A\x5C'`],
  uuid: ["'00112233-4455-6677-8899-aabbccddeeff'", "'ffffffff-ffff-ffff-ffff-ffffffffffff'"],
  date: ["'1900-01-01'", "'2299-12-31'"],
  timestamp: ["'1900-01-01 00:00:00.000001'", "'2299-12-31 23:59:59.999999'"],
  timestamp_s: ["'1969-12-31 23:59:59'"],
  timestamp_ms: ["'2026-03-01 01:02:03.456'"],
  timestamp_ns: ["'2026-03-01 01:02:03.123456789'"],
  timestamptz: ["'2026-03-01 01:02:03.456789+05:30'", "'1901-01-01 00:00:00+00'"],
  time: ["'24:00:00'", "'00:00:00.000001'"],
  time_ns: ["'01:02:03.123456789'"],
  timetz: ["'01:02:03.4-15:59:59'"],
  interval: ["'1 month'", "'30 days'", "'-14 months 3 days -100:00:00.000001'", "'-1 day 02:00:00'", "'0 days'"],
  json: [`'{"b": 1.10,  "a": [1e400, "nan, ]"], "b": 2}'`, "'null'", `'"x"'`, String.raw`'"\u0000"'`],
  bit: ["'0101'"],
  geometry: ["'POINT (0.1 0.30000000000000004)'"],
  "enum('a''b', 'NULL')": ["'a''b'", "'NULL'"],
  'integer[]': ['[]', '[1, null]'],
  'integer[2]': ['[1, 2]'],
  'boolean[]': ['[true, false]'],
  'varchar[]': [`['', 'NULL', null, '{', ${awkward}]`],
  'double[]': ["['nan', '-inf', '-0.0', '0.1']", '[0.1]'],
  'float[]': ['[0.1]'],
  'decimal(38,10)[]': [`['${'9'.repeat(28)}.0123456789']`],
  'blob[]': [String.raw`['\x00\x22', '']`],
  'json[]': [`['{"a":  1}', '"x"', 'null', null]`],
  'date[]': ["['0044-03-15 (BC)', 'infinity']"],
  'timestamptz[]': ["['0044-03-15 (BC) 01:00:00+00', '-infinity', null]"],
  'interval[]': ["['-1 day 02:00:00']"],
  'integer[][]': ['[[1], [], null, [2, 3]]'],
  'struct("a b" varchar, "c""" hugeint, d date[])': [`row(${awkward}, 1, ['2026-03-01'])`, 'row(null, null, null)'],
  'map(varchar, double)': ["map {'z': 1, '': null}", 'map {}'],
  'map(integer, varchar)': ["map {2: 'a', 1: 'b'}"],
  'tuple(integer, varchar)': ["row(1, 'a')"],
  'union(n integer, t date)': ['union_value(n := 1)', "union_value(t := date '2026-03-01')"],
};

export const schema = 'create table items (id int primary key, n int, word text)';

export async function expectVerified(project: LiveProject) {
  await delivered(project);
  const results = await project.warehouse.verifySinks();
  expect(results.length).toBeGreaterThan(0);
  expect(results.filter(({ result }) => result !== 'match')).toEqual([]);
}

/** Waits until the relation is held up by a problem whose message matches. */
export async function problemOf(project: LiveProject, label: string, message = /./) {
  const find = async () =>
    (await project.warehouse.status()).sinks[0]?.relations.find(({ name }) => name === label)?.problem;
  let problem = await find();
  await until(async () => {
    problem = await find();
    return problem && message.test(problem.message);
  }, `a problem with ${label}`);
  return problem;
}

function choice(type: string, values: string[]) {
  return `case n ${values.map((value, at) => `when ${at} then cast(${value} as ${type})`).join(' ')} end`;
}

export interface Range {
  /** By type: more values that it can hold. */
  holds: Record<string, string[]>;
  /** By type: how the destination itself prints one of its values. */
  prints: Record<string, string>;
  /** Types and values that it cannot hold. */
  refuses: [type: string, value: string][];
}

/** What a sink that has keys must do with values. */
export function keepsValues(create: () => Promise<Destination>, { holds, prints, refuses }: Range) {
  test('every type reads back as it was, after a load and after changes, also as a key', async () => {
    const destination = await create();
    const values = Object.entries(usualValues).map(([type, usual]) => choice(type, [...usual, ...(holds[type] ?? [])]));
    const types = Object.keys(usualValues);
    const list = (wanted: RegExp) =>
      values.flatMap((sql, at) => (wanted.test(types[at] ?? '') ? `${sql} as v${at}` : []));
    const keyed =
      /^(boolean|hugeint|double|decimal\(18,6\)|blob|uuid|date|timestamptz|interval|json|varchar\[\]|tuple.*)$/;
    const models = {
      typed: `select id, ${list(/./)} from items`,
      keyed: `select ${list(keyed)}, count(*) as n from items group by all`,
    };
    const project = await startWithSink(destination, { schema, models }, ['none']);
    const ids = Array.from({ length: 10 }, (_, id) => id);
    await project.commit(...ids.map((id) => insert('items', { id, n: id })));
    await deliver(project, destination, ['typed', 'keyed']);
    await expectVerified(project);
    for (const [type, text] of Object.entries(prints))
      expect((await destination.rows('typed', [`v${types.indexOf(type)}`])).flat(), type).toContain(text);
    await project.commit(...ids.map((id) => update('items', { id, n: Math.floor((id + 1) / 2) * 2 })));
    await expectVerified(project);
    await project.commit(...ids.map((id) => update('items', { id, n: 9 - id })));
    await expectVerified(project);
  });

  const ifItRefuses = test.runIf(refuses.length > 0);
  ifItRefuses(
    'a value that it cannot hold is named with its column and row, and delivery goes on without it',
    async () => {
      const destination = await create();
      const list = refuses.map(([type, value], at) => `case n when ${at} then cast(${value} as ${type}) end as v${at}`);
      const models = {
        odd: `select id, ${list} from items`,
        by_odd: `select ${list[0]}, count(*) n from items group by all`,
      };
      const project = await startWithSink(destination, { schema, models }, ['none']);
      await project.commit(insert('items', { id: 1, n: 0 }));
      await deliver(project, destination, ['odd', 'by_odd']);
      await problemOf(project, 'odd', /in the column v0/);
      await project.commit(update('items', { id: 1, n: -1 }));
      await recovered(project);
      for (const n of refuses.keys()) {
        await project.commit(insert('items', { id: 7, n }));
        const problem = await problemOf(project, 'odd', new RegExp(`cannot hold .*, in the column v${n}\\.`));
        expect(problem?.place).toBe('odd, the row with id = "7"');
        expect(await destination.rows('odd', ['id'])).toEqual([['1']]);
        await project.commit(remove('items', { id: 7 }));
        await recovered(project);
      }
      await expectVerified(project);
    },
  );

  test('keys that differ only in case, accents, spaces or their ends stay apart, and odd names stay names', async () => {
    const destination = await create();
    const name = String.raw`"a""b'c${'`'}d\; --?{x:y}$1%"`;
    const models = {
      words: `select word as ${name}, count(*) as "c0", sum(n)::int as "t.n" from items group by all`,
      "o'd d": 'select word as t from items',
    };
    const project = await startWithSink(destination, { schema, models }, Object.keys(models));
    const words = ['a', 'A', 'a ', 'á', '', null, 'NULL', '\\.', '\\N'];
    await project.commit(...words.map((word, id) => insert('items', { id, n: 1, word })));
    await expectVerified(project);
    await project.commit(remove('items', { id: 0 }), update('items', { id: 5, n: 2, word: null }));
    await expectVerified(project);
    // It does not compress.
    const long = Array.from({ length: 3000 }, (_, at) => ((at * at * 7919) % 65521).toString(36)).join('');
    await project.commit(...[20, 21].map((id) => insert('items', { id, n: 1, word: long + id })));
    await expectVerified(project);
    await project.commit(remove('items', { id: 20 }), remove('items', { id: 1 }), remove('items', { id: 5 }));
    await expectVerified(project);
    expect(await destination.rows('words', ['c0'])).toHaveLength(words.length - 2);
  });
}

export function recovered(project: LiveProject) {
  return until(async () => {
    const { sinks } = await project.warehouse.status();
    return sinks.every(({ relations }) => relations.every(({ state }) => state === 'current'));
  }, 'recovery');
}

/** Restarts the project with other settings for its sink. */
export async function deliver(project: LiveProject, { settings }: Pick<Destination, 'settings'>, models: string[]) {
  await project.stop();
  const sinks = `sinks: ${JSON.stringify({ out: { flush: '1ms', ...settings, models } })}`;
  const yaml = readFileSync(join(project.dir, 'freshet.yaml'), 'utf8');
  project.write(
    'freshet.yaml',
    yaml.replace(/^sinks: .*/m, () => sinks),
  );
  await project.start();
}
