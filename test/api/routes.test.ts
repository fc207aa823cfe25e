import { rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Validator } from '@seriousme/openapi-schema-validator';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { insert, remove, until } from '../support/live-project.ts';
import { ServedProject, SHOP } from './served.ts';

const APP = 'https://app.example.com';
const project = new ServedProject({
  ...SHOP,
  settings: `serve: { http: 0, origins: [${APP}] }`,
  files: {
    'models/keyed.sql': `select '{{ env_var("API_TEST_SECRET") }}' is null as is_missing`,
    'tests/positive.sql': 'select * from totals where total < 0',
    'page/index.html': '<!doctype html><title>Console</title>',
    'page/assets/app-1a2b.js': 'export {};',
    'jobs/copy.ts': `import { defineJob } from 'freshet-warehouse';
      export default defineJob({ run: (db, { log }) => db.query\`select 'for admins'\`.then(() => log('for admins')) });`,
  },
});
let merchantToken: string;
let lastId = 100;
const order = (merchant: number) => insert('orders', { id: ++lastId, merchant, amount: '1.00' });

beforeAll(async () => {
  vi.stubEnv('API_TEST_SECRET', 'hunter2');
  vi.stubEnv('FRESHET_CONSOLE_DIR', join(project.dir, 'page'));
  await project.start();
  await project.commit(
    insert('orders', { id: 1, merchant: 7, note: 'mine', amount: '10.50' }),
    insert('orders', { id: 2, merchant: 8, note: 'theirs', amount: '3.00' }),
    insert('orders', { id: 3, merchant: null, amount: '1.00' }),
    insert('payroll', { id: 1, salary: 5 }),
  );
  const body = { name: 'seven', models: ['totals'], rows: { merchant: '7' } };
  merchantToken = (await project.call('/v1/tokens', { token: project.admin, body })).json.secret;
});

afterAll(() => project.dispose());

describe('look-ups and subscriptions', () => {
  test('rows are found by key, and are never staler than the last tick', async () => {
    const path = '/v1/relations/totals/rows?merchant=30';
    expect((await project.call(path)).json).toEqual({ rows: [], notices: [] });
    await project.commit(order(30));
    expect((await project.call(path)).json.rows).toEqual([{ merchant: 30, orders: 1, total: '1.00' }]);
    const nulls = await project.call('/v1/relations/totals/look-up', { body: { key: { merchant: null } } });
    expect(nulls.json.rows).toMatchObject([{ merchant: null }]);
  });

  test.each([
    ['nothing/rows?id=1', 404],
    ['nothing/changes', 404],
    ['totals/rows?nothing=1', 400],
    ['totals/rows?merchant=1&merchant=2', 400],
    ['totals/rows?merchant=seven', 400],
    ['%E0%A4%A/rows', 400],
  ])('%s gives %i', async (path, status) => {
    expect(await project.call(`/v1/relations/${path}`)).toMatchObject({ status, json: { error: {} } });
  });

  test('a subscription sends the rows and then the changes, and resumes from its last id', async () => {
    const path = '/v1/relations/shop.payroll/changes';
    const first = await project.events(path);
    expect(await first.until('ready')).toMatchObject([
      { event: 'reset', id: '-', data: { key: ['id'] } },
      { event: 'rows', data: { rows: [{ id: 1, salary: 5 }] } },
      { event: 'ready' },
    ]);
    await project.commit(insert('payroll', { id: 2, salary: 6 }));
    const [change] = await first.until('changes');
    expect(change?.data).toMatchObject({ added: [{ id: 2 }], removed: [], position: change?.id });
    await first.close();

    await project.commit(remove('payroll', { id: 2 }));
    const second = await project.events(path, { 'last-event-id': change?.id as string });
    const resumed = await second.until('changes');
    expect(resumed.map(({ event }) => event)).not.toContain('reset');
    expect(resumed.at(-1)?.data).toMatchObject({ added: [], removed: [{ id: 2, salary: 6 }] });
    await second.close();
  });

  test('subscriptions that wait behind another on one connection end with it', async () => {
    const subscribers = (count: number) =>
      until(async () => (await project.call('/metrics')).text.includes(`\nfreshet_subscribers ${count}\n`));
    const socket = connect(Number(new URL(String(project.addresses.http)).port), '127.0.0.1').resume();
    socket.write('GET /v1/relations/wages/changes HTTP/1.1\r\nHost: localhost\r\n\r\n'.repeat(3));
    await subscribers(3);
    socket.destroy();
    await subscribers(0);
  });

  test('revoking a token ends its subscription', async () => {
    const { secret } = (await project.call('/v1/tokens', { token: project.admin, body: { name: 'brief' } })).json;
    const events = await project.events(`/v1/relations/wages/changes?access_token=${secret}`);
    await events.until('ready');
    expect((await project.call('/v1/tokens/brief', { method: 'DELETE', token: project.admin })).status).toBe(204);
    expect((await events.until('failure')).at(-1)?.data.error.message).toContain('revoked');
    expect(await project.call('/v1/session', { token: secret })).toMatchObject({ status: 401 });
  });
});

describe('watching', () => {
  test('ticks are streamed, summed up, and counted towards the cost of a model', async () => {
    const ticks = await project.events('/v1/ticks');
    await project.commit(order(40));
    const [tick] = await ticks.until('tick');
    expect(tick?.data).toMatchObject({ changes: 1, relations: { totals: { added: 1, removed: 0 } } });
    await ticks.close();
    expect((await project.call('/v1/activity')).json.seconds.at(-1).tick).toBe(tick?.data.tick);
    expect((await project.call('/v1/models/totals')).json).toMatchObject({
      text: SHOP.models.totals,
      explanation: { strategy: 'incremental' },
      cost: { lastMs: tick?.data.relations.totals.durationMs },
    });
  });

  test('metrics name states, lag, tests and checks', async () => {
    const verified = await project.call('/v1/verify', { token: project.admin, body: { models: ['totals'] } });
    expect(verified.json).toMatchObject([{ model: 'totals', result: 'match' }]);
    const lines = (await project.call('/metrics')).text.split('\n');
    expect(lines).toEqual(
      expect.arrayContaining([
        '# TYPE freshet_changes_total counter',
        '# TYPE freshet_tick_duration_seconds histogram',
        'freshet_source_state{source="shop",state="following"} 1',
        'freshet_relation_state{relation="totals",state="paused"} 0',
        'freshet_relation_rows{relation="wages"} 1',
        'freshet_check_mismatch{relation="totals"} 0',
        'freshet_test_failing{test="positive",severity="error"} 0',
        expect.stringMatching(/^freshet_source_lag_seconds\{source="shop"\} \d/),
      ]),
    );
  });

  test('a model that has been removed leaves no series', async () => {
    project.write('models/brief.sql', 'select count(*) as orders from shop.orders');
    await project.warehouse.apply();
    await project.commit(order(41));
    const series = 'freshet_relation_rows_added_total{relation="brief"}';
    expect((await project.call('/metrics')).text).toContain(series);
    rmSync(join(project.dir, 'models/brief.sql'));
    await project.warehouse.apply();
    expect((await project.call('/metrics')).text).not.toContain(series);
  });

  test('the OpenAPI description is valid, and every GET answers as it says', async () => {
    const { json: api } = await project.call('/openapi.json');
    expect(await new Validator().validate(structuredClone(api))).toEqual({ valid: true });
    expect(api.paths['/v1/query'].post.requestBody.content['application/json'].schema.required).toEqual(['sql']);
    const described = Object.keys(api.paths).flatMap((path) => {
      const schema = api.paths[path].get?.responses[200].content['application/json']?.schema;
      return schema ? [{ path, schema }] : [];
    });
    expect(described.length).toBeGreaterThan(10);
    for (const { path, schema } of described) {
      const url = path.replace('{name}', 'totals').replace(/rows$/, 'rows?merchant=7');
      const { status, json } = await project.call(url, { token: project.admin });
      expect([path, status, z.fromJSONSchema(schema).safeParse(json).error]).toEqual([path, 200, undefined]);
    }
  });

  test('the console is served under a strict policy, and nothing beside it is', async () => {
    const page = await project.call('/', { headers: { 'sec-fetch-site': 'cross-site' } });
    expect(page).toMatchObject({ status: 200, headers: { 'cache-control': 'no-store' } });
    expect(page.headers['content-security-policy']).toContain("default-src 'none'; script-src 'self'");
    expect((await project.call('/assets/app-1a2b.js')).headers['cache-control']).toContain('immutable');
    for (const path of ['/assets/..%2F..%2Ffreshet.yaml', '/assets/none.js', '/freshet.yaml'])
      expect((await project.call(path)).status).toBe(404);
  });
});

describe('documents and jobs', () => {
  const body = JSON.stringify([{ vin: 'a', readings: [{ km: 1 }, { km: 2 }] }]);

  test('a preview stores nothing, and an admin can load and remove the same file', async () => {
    const { json: preview } = await project.call('/v1/documents/preview?file=../cars.json', { body });
    expect(preview.ingested.tables.map(({ rows }: { rows: number }) => rows)).toEqual([1, 2]);
    expect(preview.samples.cars).toMatchObject([{ vin: 'a' }]);
    expect((await project.call('/v1/schemas')).json).toEqual([]);

    const token = project.admin;
    expect((await project.call('/v1/lineage')).text).not.toContain('fleet.cars');
    await project.call('/v1/schemas/fleet/documents?file=cars.json', { body, token });
    expect((await project.call('/v1/lineage')).text).toContain('fleet.cars');
    expect((await project.call('/v1/schemas')).json[0].tables).toEqual(preview.schemas[0].tables);
    expect((await project.call('/v1/schemas/fleet', { method: 'DELETE', token })).status).toBe(204);
    expect((await project.call('/v1/schemas')).json).toEqual([]);
  });

  test('a malformed file is explained, and a large one refused', async () => {
    const path = '/v1/documents/preview?file=bad.xml';
    const { json } = await project.call(path, {
      body: gzipSync('<a><b></a>'),
      headers: { 'content-type': 'text/xml' },
    });
    expect(json.ingested.problems).toMatchObject([{ place: expect.stringContaining('bad.xml:1') }]);
    expect((await project.call(path, { body: '<', headers: { 'content-length': '9000000' } })).status).toBe(413);
    expect((await project.call(path, { body: gzipSync(' '.repeat(9_000_000)) })).status).toBe(413);
  });

  test('an admin starts a job, and readers follow it', async () => {
    const start = (name: string) => project.call(`/v1/jobs/${name}/runs`, { token: project.admin, body: {} });
    expect((await start('nothing')).status).toBe(400);
    const { status, json } = await start('copy');
    expect(status).toBe(202);
    const runs = async () => (await project.call(`/v1/job-runs?pipeline=${json.pipeline}`)).json;
    await until(async () => (await runs())[0].endedAt);
    expect(await runs()).toMatchObject([{ job: 'copy', state: 'succeeded', log: [], queries: [] }]);
    expect((await project.call('/v1/job-runs', { token: project.admin })).text).toContain("select 'for admins'");
  });
});

describe('who may do what', () => {
  test.each([
    [{ host: 'rebound.example.com' }, 403],
    [{ host: 'localhost.example.com:4080' }, 403],
    [{ host: '127.0.0.1.example.com' }, 403],
    [{ origin: 'https://other.example.com' }, 403],
    [{ origin: 'null' }, 403],
    [{ host: 'localhost:4080', origin: 'http://localhost:3000' }, 403],
    [{ 'sec-fetch-site': 'cross-site' }, 403],
    [{ 'sec-fetch-site': 'same-site' }, 403],
    [{ 'x-forwarded-for': '192.0.2.1' }, 401],
    [{ authorization: 'Bearer wrong' }, 401],
    [{ authorization: 'Basic d3Jvbmc=' }, 401],
    [{ 'content-type': 'text/plain' }, 415],
    [{ host: 'localhost:4080', origin: 'http://localhost:4080' }, 200],
    [{ host: '[::1]:4080', 'sec-fetch-site': 'same-origin' }, 200],
  ])('a query with %j gets %i', async (headers, status) => {
    const answer = await project.query('select 1', {}, { headers });
    expect([answer.status, answer.headers['access-control-allow-origin']]).toEqual([status, undefined]);
  });

  test('only a listed origin passes a preflight', async () => {
    const preflight = (origin: string) => project.call('/v1/query', { method: 'OPTIONS', headers: { origin } });
    expect(await preflight(APP)).toMatchObject({ status: 204, headers: { 'access-control-allow-origin': APP } });
    expect((await preflight(`${APP}.example.org`)).status).toBe(403);
    const { headers } = await project.query(
      'select 1',
      {},
      { headers: { origin: APP, 'sec-fetch-site': 'cross-site' } },
    );
    expect(headers['access-control-allow-origin']).toBe(APP);
  });

  test('each route is open to exactly those whom it should be', async () => {
    const { paths } = (await project.call('/openapi.json')).json;
    const allowed = async (token?: string) => {
      const names = [];
      for (const [path, operations] of Object.entries<Record<string, { operationId: string }>>(paths)) {
        for (const [method, { operationId }] of Object.entries(operations)) {
          const response = await project.send(path.replace('{name}', 'none'), { method, token });
          if (response.statusCode !== 403) names.push(operationId);
          response.destroy();
        }
      }
      return names.sort();
    };
    const limited = ['health', 'lookUp', 'query', 'ready', 'relations', 'rows', 'session', 'status', 'subscribe'];
    const watching = [
      'activity',
      'jobRuns',
      'jobs',
      'lineage',
      'metrics',
      'model',
      'previewDocuments',
      'schemas',
      'ticks',
    ];
    expect(await allowed(merchantToken)).toEqual(limited);
    expect(await allowed()).toEqual([...limited, ...watching].sort());
  });

  test('a limited token gets its own rows, and no word of the rest', async () => {
    const token = merchantToken;
    const mine = [{ merchant: 7, orders: 1, total: '10.50' }];
    expect((await project.query('from totals', {}, { token })).json.rows).toEqual(mine);
    expect((await project.query('from totals', { format: 'csv' }, { token })).text).toMatch(/total\n7,1,10.50\n$/);
    expect((await project.call('/v1/relations/totals/rows?merchant=8', { token })).json.rows).toEqual([]);
    expect((await project.call(`/v1/query?access_token=${token}`, { body: { sql: 'from wages' } })).status).toBe(401);
    const events = await project.events('/v1/relations/totals/changes', { authorization: `Bearer ${token}` });
    expect((await events.until('ready'))[1]?.data.rows).toEqual(mine);
    await events.close();

    const paths = ['status?askSources=true', 'relations', 'relations/wage/rows?a=1', 'relations/wage/changes'];
    const answers = await Promise.all([
      ...paths.map((path) => project.call(`/v1/${path}`, { token })),
      ...['from wage', 'from shop.payrol', 'select salar from totals'].map((sql) => project.query(sql, {}, { token })),
    ]);
    for (const { text } of answers) expect(text).not.toMatch(/wages|payroll|salary|shop\.orders/);
  });

  test('secrets reach neither readers nor the log', async () => {
    const asReader = await Promise.all(['/v1/models/keyed', '/v1/lineage', '/v1/status'].map((it) => project.call(it)));
    expect(asReader.map(({ text }) => text).join()).not.toContain('hunter2');
    expect((await project.call('/v1/models/keyed', { token: project.admin })).json.sql).toContain('hunter2');
    expect((await project.call(`/v1/relations/totals/changes?access_token=${project.admin}`)).status).toBe(403);
    const told = [
      await project.call('/v1/tokens', { token: project.admin }),
      await project.call(`/x?t=${merchantToken}`),
    ];
    expect([...told.map(({ text }) => text), ...project.logs].join()).not.toMatch(/freshet_[\w-]{40}/);
  });
});
