import { expect, onTestFinished, test } from 'vitest';
import { checkProject } from '../../src/index.ts';
import { insert, LiveProject, update } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = 'create table users (id int primary key, name text);';
const header = `import { defineFunction } from 'freshet-warehouse';\n`;
const define = (name: string, args: string[], returns: string, run: string, more = '') =>
  `export const ${name} = defineFunction({ args: ${JSON.stringify(args)}, returns: '${returns}', run: ${run}, ${more} });\n`;

test('carries every type both ways without loss, and refuses a result that would be altered', async () => {
  const values = {
    boolean: ['true', 'true'],
    integer: ['-2147483648', '-2147483648'],
    bigint: ['9223372036854775807', '9223372036854775807n'],
    hugeint: [`-${'9'.repeat(38)}`, `-${'9'.repeat(38)}n`],
    double: ['0.1::double', '0.1'],
    text: [`chr(65279) || 'Zoë 😀'`, `'\ufeffZoë 😀'`],
    blob: [`'\\x00\\xFF'::blob`, '0,255'],
    date: [`date '2024-02-29'`, `'2024-02-29'`],
    timestamp: [`timestamp '2024-02-29 01:02:03.000004'`, `'2024-02-29T01:02:03.000004'`],
    timestamptz: [`timestamptz '2024-02-29 01:02:03+02'`, `'2024-02-28T23:02:03.000000Z'`],
    decimal: [`-0.${'7'.repeat(30)}::decimal(30, 30)`, `'-0.${'7'.repeat(30)}'`],
  };
  const show = `(it) => typeof it === 'string' ? "'" + it + "'" : typeof it === 'bigint' ? it + 'n' : it.join?.() ?? String(it)`;
  const functions = Object.keys(values).flatMap((type) => [
    define(`same_${type}`, [type], type === 'decimal' ? 'decimal(38, 30)' : type, '(it) => it'),
    define(`show_${type}`, [type], 'text', show),
  ]);
  const more = [
    define('or_none', ['text?', 'text'], 'text', `(a, b) => (a ?? 'none') + b`),
    define('as_cents', ['text'], 'decimal(4,2)', '(it) => it'),
    define('as_integer', ['double'], 'integer', '(it) => it'),
    define('as_date', ['text'], 'date', '(it) => it'),
    define('forgets', [], 'text', '() => {}'),
    define('waits', [], 'text', `async () => { throw new Error('late'); }`),
  ];
  const { warehouse } = await startProject({
    schema,
    settings: 'time_zone: Asia/Tokyo',
    files: { 'functions/all.ts': [header, ...functions, ...more].join('') },
  });
  const row = async (list: string) => Object.values((await warehouse.query(`select ${list}`)).rows[0]);
  for (const [type, [sql, seen]] of Object.entries(values))
    expect(await row(`show_${type}(${sql}), same_${type}(${sql}) = ${sql}, same_${type}(null)`)).toEqual([
      seen,
      true,
      null,
    ]);
  expect(await row(`or_none(null, '!'), or_none('a', null), as_cents('1.500')`)).toEqual(['none!', null, '1.50']);
  await expect(row(`as_cents('1.005')`)).rejects.toThrow(`as_cents() in functions/all.ts failed: it returned '1.005'`);
  await expect(row(`as_cents('100')`)).rejects.toThrow('at most 2 digits before');
  await expect(row('as_integer(1.5)')).rejects.toThrow('a whole number');
  await expect(row(`as_date('2024-01-01T10:00')`)).rejects.toThrow('text such as');
  await expect(row('forgets()')).rejects.toThrow('returned undefined');
  await expect(row('waits()')).rejects.toThrow('returned a promise');
  await expect(row('same_integer(1.5)')).rejects.toThrow('same_integer');
  await expect(row(`same_decimal('abc')`)).rejects.toThrow('takes a decimal');
  expect(
    await row('sum(same_bigint(range)), count(same_text(if(range % 2, null, range::text))) from range(300000)'),
  ).toEqual([44999850000, 150000]);
});

test('rebuilds the models that use a function when a file or package that it imports changes', async () => {
  const library = (version: string) => ({
    'node_modules/marks/package.json': JSON.stringify({ name: 'marks', version, main: 'index.js' }),
    'node_modules/marks/index.js': `exports.mark = '!';`,
  });
  const project = await startProject({
    schema,
    files: {
      ...library('1.0.0'),
      'functions/greet.ts': `${header}import { mark } from 'marks'; import { word } from '../lib/word.js';
        export default defineFunction({ args: ['text'], returns: 'text', run: (name: string) => word + name + mark });`,
      'functions/size.ts': `${header}import { Buffer } from 'node:buffer';${define('size_of', ['text'], 'integer', '(it) => Buffer.byteLength(it)')}`,
      'functions/loud.sql': 'create macro loud(x) as upper(greet(x));',
      'lib/word.ts': `import words from './words.json'; export const word: string = words.hello;`,
      'lib/words.json': '{ "hello": "Hi " }',
    },
    models: {
      greeted: 'select greet(name) from users',
      shouted: `{{ config(refresh='full') }} select loud(name) from users`,
      sized: 'select size_of(name) from users',
    },
  });
  const recomputed = () => Promise.all(['greeted', 'shouted', 'sized'].map((name) => project.recomputed(name)));
  await project.commit(insert('users', { id: 1, name: 'Al' }));
  await project.stop();
  await project.open();
  expect(await project.rows(`(select loud('x'))`)).toEqual([['HI X!']]);
  project.write('lib/words.json', '{ "hello": "Bye " }');
  await project.warehouse.run({ once: true });
  expect([await project.rows('greeted'), await project.rows('shouted')]).toEqual([[['Bye Al!']], [['BYE AL!']]]);
  expect(await recomputed()).toEqual([[1], [1], [0]]);

  await project.restart();
  await project.commit(insert('users', { id: 2, name: 'Bo' }));
  expect(await recomputed()).toEqual([[1], [2], [1]]);
  for (const [path, text] of Object.entries(library('1.0.1'))) project.write(path, text);
  await project.restart();
  expect(await recomputed()).toEqual([[2], [2], [0]]);
  expect(await project.unverified()).toEqual([]);
});

test('a throw pauses the model and names the row, and a volatile function is called for each row', async () => {
  const project = await startProject({
    schema,
    files: {
      'functions/f.ts': `${header}let calls = 0;
        ${define('checked', ['text'], 'text', `(it) => { if (!it) throw new Error('no name'); return it; }`)}
        ${define('next_number', [], 'integer', '() => ++calls', 'volatile: true')}`,
    },
    models: { named: 'select id, checked(name) from users', numbered: 'select next_number() from users' },
  });
  await project.commit(insert('users', { id: 1, name: 'Al' }), insert('users', { id: 2, name: '' }));
  await expect
    .poll(async () => (await project.model('named')).problem, { timeout: 20_000 })
    .toMatchObject({ message: 'checked() in functions/f.ts failed: no name', place: expect.stringMatching('id = 2') });
  await project.commit(update('users', { id: 2, name: 'Bo' }));
  await expect.poll(async () => (await project.model('named')).state, { timeout: 20_000 }).toBe('current');
  expect(new Set((await project.rows('numbered')).flat()).size).toBe(2);
  expect(await project.unverified()).toMatchObject([
    { model: 'numbered', result: 'volatile', note: expect.stringMatching('next_number') },
  ]);
});

test.each([
  ['\nconst = 1;', 'functions/f.ts:3', 'Expected identifier'],
  [`import './gone.ts';`, 'functions/f.ts:2', 'Could not resolve'],
  [`throw new Error('no settings');`, 'functions/f.ts', 'no settings'],
  [define('f', ['money'], 'text', '() => null'), 'functions/f.ts', 'cannot take the type money'],
  [define('f', [], 'decimal', '() => null'), 'functions/f.ts', 'cannot return the type decimal'],
  [define('lower', [], 'text', '() => null'), 'functions/f.ts', 'also defined by DuckDB'],
])('check names the fault in %j', async (text, place, message) => {
  const project = new LiveProject({ schema, files: { 'functions/f.ts': header + text } });
  onTestFinished(() => project.dispose());
  expect(await checkProject(project.dir)).toMatchObject([
    { level: 'error', place, message: expect.stringContaining(message) },
  ]);
});
