// biome-ignore-all lint/suspicious/noTemplateCurlyInString: freshet.yaml has references of the same form
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { findProjectDir, loadProject } from '../../src/project/load.ts';
import { settingsJsonSchema } from '../../src/project/settings-schema.ts';
import { describeProblem, FreshetError, toProblem } from '../../src/support/errors.ts';
import { folderOf } from './folder.ts';

const load = (yaml, options?) => loadProject(folderOf({ 'freshet.yaml': yaml }), options);
const shop = (...lines) => `sources:\n  shop:\n${lines.map((line) => `    ${line}\n`).join('')}`;
const postgres = (...lines) => shop('type: postgres', ...lines);

afterEach(() => vi.unstubAllEnvs());

test('an empty file is a project with defaults', async () => {
  expect(await load('')).toMatchObject({ name: 'warehouse', timeZone: 'UTC', sources: {}, models: [] });
  expect((await load('sources:\n  # none yet\n')).sources).toEqual({});
});

test('a file saved on Windows reads the same', async () => {
  const yaml = `name: café\ntime_zone: Asia/Singapore\n${postgres('url: x', 'options:', '  logs: { key: [a, b] }')}`;
  expect(await load(`\ufeff${yaml.replaceAll('\n', '\r\n')}`)).toMatchObject({
    name: 'café',
    timeZone: 'Asia/Singapore',
    sources: { shop: { type: 'postgres', url: 'x', options: { logs: { key: ['a', 'b'] } } } },
  });
});

test('variables are filled into values, and their text stays text', async () => {
  vi.stubEnv('AWKWARD', 'a: #b\n"$&${NOT_AGAIN}');
  vi.stubEnv('BLANK', '');
  const { sources } = await load(postgres('url: <${AWKWARD}|${BLANK:-x}|${UNSET_ONE:-}|$${kept}> # ${IN_COMMENT}'));
  expect(sources.shop.url).toBe('<a: #b\n"$&${NOT_AGAIN}|x||${kept}>');
});

test('reading commands need no secrets, but do need the time zone', async () => {
  const { sources } = await load(postgres('url: ${UNSET_ONE}'), { allowMissingEnv: true });
  expect(sources.shop.url).toBe('${UNSET_ONE}');
  await expect(load('time_zone: ${UNSET_ONE}', { allowMissingEnv: true })).rejects.toThrow('UNSET_ONE is not set');
});

test('reading commands need no variable for an address or a name, and name one that they do need', async () => {
  const kafka = shop('type: kafka', 'brokers: [a]', 'topics: [b]', 'registry: { url: "${UNSET_ONE}" }');
  const bigquery =
    'type: bigquery, models: [a], credentials: default, project: "${UNSET_ONE}", dataset: "${UNSET_TWO}"';
  const yaml = `${kafka}sinks: { bq: { ${bigquery} } }\nbackup: { storage: { endpoint: "\${UNSET_ONE}" } }`;
  expect((await load(yaml, { allowMissingEnv: true })).backup).toEqual({ storage: { endpoint: '${UNSET_ONE}' } });
  await expect(load('keep_replaced: ${UNSET_ONE}', { allowMissingEnv: true })).rejects.toThrow('UNSET_ONE is not set');
});

test.each([
  [postgres('url: ${UNSET_ONE}'), 4, /UNSET_ONE is not set/],
  [postgres('url: ${hunter2'), 4, /Malformed/],
  [postgres('ulr: hunter2'), 4, /Unknown key "ulr".*Did you mean "url"/s],
  [postgres('url: hunter2', 'options:', '  a: { retain: 1d }'), 6, /Unknown key "retain".*are key/s],
  [postgres('url: x', 'options:', '  a: { history: yes }'), 6, /history must be true or false/],
  [postgres('url: x', 'options:', '  a: { mask: { b: hunter2 } }'), 6, /mask.b is not a known mask.*pseudonym/s],
  [postgres('url: x', 'options:', '  a: { mask: { b: { text: 7 } } }'), 6, /mask.b is not a known mask/],
  ['pseudonym_key: [hunter2]', 1, /pseudonym_key must be text/],
  ['name: a\nsource: {}', 2, /Did you mean "sources"/],
  [postgres(), 2, /sources.shop.url is missing.*connection URL/s],
  [postgres('url:'), 4, /url is empty/],
  [postgres('url: [hunter2]'), 4, /url must be text/],
  [postgres('url: x', 'tables: orders'), 5, /tables must be a list/],
  [postgres('url: x', 'tables:'), 5, /tables is empty/],
  [postgres('url: x', 'tables:', '  - a', '  - 7'), 7, /tables.1 must be text/],
  [postgres('url: x', 'tables: [*.orders]'), 5, /quote a value that starts with \*/],
  [shop('type: postgress', 'url: hunter2'), 3, /Did you mean "postgres"/],
  [shop('url: hunter2'), 2, /type is missing.*postgres, mysql/s],
  ['sources:\n  shop: postgres://u:hunter2@h', 2, /sources.shop must be a map/],
  ['sources:\n  shop: {type: postgres, url:postgres://u:hunter2@h}', 2, /Unknown key "url…"/],
  [postgres('url: "x" hunter2'), 4, /Invalid YAML/],
  [postgres('url: !hunter2 x'), 4, /Invalid YAML/],
  ['sources:\n\tshop: {}', 2, /Indent with spaces/],
  ['name: a\nname: b', 2, /unique/],
  ['ingest: { a: { threshold: 2 } }', 1, /threshold must be at most 1.*adjustment ratio/s],
  ['ingest: { a: { freeze: 3 } }', 1, /freeze must be true or false/],
  ['ingest: { a: { merge: [[x]] } }', 1, /merge.0 must have at least 2 items/],
  ['serve: { limits: { sessions: 0 } }', 1, /sessions must be above 0/],
  ['serve: { limits: { sessions: hunter2 } }', 1, /sessions must be a whole number/],
  ['serve: { origins: [hunter2] }', 1, /origins.0 must be like https/],
  ['flink: { url: hunter2 }', 1, /flink.url is not a URL/],
  ['sinks: { a: { type: lake } }', 1, /not a known type of sink/],
  ['- a', 1, /The file must be a map/],
  ['\ntime_zone: Mars/Olympus', 2, /not a known time zone/],
  ['time_zone: "+08:00"', 1, /not a known time zone/],
  ...['main', 'Temp', 'system', 'information_schema', 'pg_catalog', '_freshet_x'].map((name) => [
    postgres('url: x').replace('shop', name),
    2,
    /is reserved/,
  ]),
  [postgres('url: x').replace('shop', 'a.b'), 2, /not allowed/],
  [`${postgres('url: x')}  SHOP: { type: postgres, url: x }`, 5, /used twice/],
])('%j is refused at line %i, with a hint and no secret', async (yaml, line, expected) => {
  const error = await load(yaml).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(FreshetError);
  expect(error).toMatchObject({ place: `freshet.yaml:${line}`, hint: expect.any(String) });
  const shown = describeProblem(toProblem(error));
  expect(shown).toMatch(expected);
  expect(shown).not.toContain('hunter2');
});

test('a folder with no project says what to do', () => {
  const hintFor = (dir) => {
    try {
      return findProjectDir(dir);
    } catch (error) {
      return error.hint;
    }
  };
  const project = folderOf({ 'freshet.yaml': '' });
  expect(findProjectDir(project)).toBe(project);
  expect(hintFor(join(project, 'models'))).toContain(`There is one in ${project}`);
  expect(hintFor(folderOf({ 'freshet.yml': '' }))).toContain('Rename');
  expect(hintFor(folderOf({}))).toContain('freshet init');
});

test('freshet.schema.json is current (UPDATE_SCHEMA=1 rewrites it)', () => {
  const file = new URL('../../freshet.schema.json', import.meta.url);
  if (process.env.UPDATE_SCHEMA) writeFileSync(file, `${JSON.stringify(settingsJsonSchema(), null, 2)}\n`);
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual(settingsJsonSchema());
});
