import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { checkProject, defineJob, identifier, openWarehouse, runJob, sql } from '../../src/index.ts';
import { targetsFor } from '../../src/jobs/connections.ts';
import { readJob } from '../../src/jobs/job.ts';
import { Journal } from '../../src/jobs/journal.ts';
import { execute } from '../../src/jobs/run.ts';
import { buildBinary, eventually, freshet, start } from '../cli/binary.ts';
import { folderOf } from '../project/folder.ts';
import { sharedServers } from './servers.ts';

buildBinary();
const servers = sharedServers();
let jobs = 0;

function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open: () => open() };
}

describe.each(servers)('$name', (server) => {
  const it = test.skipIf(server.isMissing);
  const { isPostgres } = server;
  const column = async (query) => (await server.run(query)).flat();
  const [activity, text] = isPostgres ? ['pg_stat_activity', 'query'] : ['information_schema.processlist', 'info'];
  const named = () => `job${++jobs}`;
  const run = (definition, options = {}) =>
    runJob(defineJob({ retryDelay: '1ms', ...definition }), { name: named(), connection: server.url, ...options });

  /** A table with no key, so that a window that is repeated shows, and a step that notes its window there. */
  async function notebook() {
    const name = named();
    await server.run(`create table ${name} (n bigint)`);
    const note = (db, n) => db.query`insert into ${identifier(name)} values (${n})`;
    return { name, note, read: async () => (await column(`select n from ${name} order by n`)).map(Number) };
  }

  it('runs its steps in order, evaluates each bound once, and logs statements without their values', async () => {
    const calls = [];
    const said = (name, value) => () => calls.push(name) && value;
    const { log, ...result } = await run({
      ensureDestination: (db) => calls.push('ensure') && db.query`create table ordered (n int, secret text)`,
      before: { description: 'warm up', run: said('before') },
      start: said('start', 1),
      step: said('step', 10),
      stop: (db) => calls.push('stop') && db.value`select ${25}`,
      run: (db, { lower, upper }) =>
        calls.push([lower, upper]) && db.query`insert into ordered values (${lower}, ${'hunter2'})`,
      after: (_, { start, stop }) => calls.push(`after ${start} ${stop}`),
    });
    expect(calls).toEqual(['ensure', 'before', 'start', 'stop', 'step', [1, 11], [11, 21], [21, 26], 'after 1 25']);
    expect(result).toMatchObject({ windows: 3, windowsDone: 3, rows: 3, start: '1', stop: '25' });
    expect(result.queries.at(-1)).toMatchObject({ sql: 'insert into ordered values (?, ?)', calls: 3, rows: 3 });
    expect(log.map(({ text }) => text)).toContain('before (warm up)');
    expect(JSON.stringify([log, result])).not.toContain('hunter2');
    expect(await column('select count(*) from _freshet_job_windows')).toEqual(['0']);
  });

  it('has no work for an empty source', async () => {
    const { name } = await notebook();
    const stop = (db) => db.value`select max(n) from ${identifier(name)}`;
    expect(await run({ start: 1, step: 10, stop, run: () => expect.unreachable() })).toMatchObject({ windows: 0 });
  });

  const [local, instant] = isPostgres ? ['timestamp', 'timestamptz'] : ['datetime', 'timestamp'];
  it.each([
    ['bigint', 2, ['9223372036854775803', '9223372036854775804', '9223372036854775805', '9223372036854775807']],
    ['int', 1_000_000_000, ['-5', '0', '2147483647']],
    ['date', '1 month', ['2024-01-31', '2024-02-28', '2024-02-29', '2024-03-31', '2024-04-30']],
    [
      `${local}(0)`,
      '30 minutes',
      ['2024-03-10 01:15:00', '2024-03-10 02:15:00', '2024-03-10 03:00:00', '2024-03-10 04:00:00'],
    ],
    [`${local}(6)`, '2 microseconds', ['1', '2', '3', '6'].map((digit) => `2024-01-01 23:59:59.99999${digit}`)],
    [
      `${instant}(6)`,
      '1 hour',
      ['04:30:00.000001', '05:30:00', '06:30:00', '07:30:00.000001'].map((it) => `2024-11-03 ${it}`),
    ],
  ])('copies each %s once, by %s', async (type, step, values) => {
    const [from, to] = [named(), named()];
    const offset = isPostgres && type.startsWith(instant) ? '+00' : '';
    await server.run(`create table ${from} (v ${type} primary key); create table ${to} (v ${type} null);
      insert into ${from} values ${values.map((value) => `('${value}${offset}')`)}`);
    const bound = (extreme) => (db) => db.value`select ${sql.raw(extreme)}(v) from ${identifier(from)}`;
    const { windows } = await run({
      timeZone: 'America/New_York',
      start: bound('min'),
      step,
      stop: bound('max'),
      run: (db, { lower, upper }) =>
        db.query`insert into ${identifier(to)} select v from ${identifier(from)} where v >= ${lower} and v < ${upper}`,
    });
    expect(windows).toBeGreaterThan(2);
    expect(await column(`select v from ${to} order by v`)).toEqual(await column(`select v from ${from} order by v`));
  });

  it('reads a local time among instants as its database does', async () => {
    const table = named();
    await server.run(`create table ${table} (v ${local}); insert into ${table} values ('2024-01-01 01:00:00')`);
    const found = [];
    await run({
      timeZone: 'America/New_York',
      start: (db) => db.value`select min(v) from ${identifier(table)}`,
      step: '1 day',
      stop: new Date('2024-01-01T12:00:00Z'),
      run: async (db, { lower, upper }) =>
        found.push(await db.value`select count(*) from ${identifier(table)} where v >= ${lower} and v < ${upper}`),
    });
    expect(found).toEqual([1]);
  });

  it('neither rounds a float that it reads, nor cuts a time that it loads', async () => {
    const table = named();
    await server.run(`create table ${table} (f float(24), day date, at time(0));
      insert into ${table} (f) values (0.1), (1234567.5)`);
    let floats: unknown;
    await run({ run: async (db) => (floats = await db.rows`select f from ${identifier(table)} order by f`) });
    expect(floats).toEqual([{ f: 0.1 }, { f: 1234567.5 }]);
    const load = (row) => run({ run: (db) => db.load(table, [row]) });
    await expect(load({ day: '2024-01-01 10:00:00' })).rejects.toThrow(/keeps dates|would not hold/);
    await expect(load({ at: '10:00:00.5' })).rejects.toThrow('keeps 0 decimals');
    await expect(load({ at: `10:00:00.${'5'.repeat(90)}` })).rejects.toThrow('keeps 0 decimals');
    expect(await load({ day: '2024-01-01', at: '10:00:00.000' })).toMatchObject({ rows: 1 });
  });

  it('skips no window of a job that had none when it failed', async () => {
    const { name, note, read } = await notebook();
    const after = () => Promise.reject(new Error('no'));
    await expect(run({ run: (db) => note(db, 0), after, retries: 0 }, { name })).rejects.toThrow('after failed');
    await run({ start: 1, step: 1, stop: 2, run: (db, { lower }) => note(db, lower) }, { name });
    expect(await read()).toEqual([0, 1, 2]);
  });

  it('resumes after a failure with its stored bounds, and repeats neither `before` nor a window', async () => {
    const { name, note, read } = await notebook();
    let [stop, failsAt, tries] = [5, 3, 0];
    const job = {
      before: (db) => note(db, -1),
      start: 1,
      step: 1,
      stop: () => stop,
      retries: 2,
      async run(db, { lower }) {
        await note(db, lower);
        if (lower === failsAt) throw new Error(`not now ${++tries}`);
      },
      after: [(db) => note(db, 100), () => failsAt === 0 || Promise.reject(new Error('nor now'))],
    };
    await expect(run(job, { name })).rejects.toThrow('run [3, 4) failed: not now 3');
    expect(await read()).toEqual([-1, 1, 2]);
    [stop, failsAt] = [9, 9];
    await expect(run(job, { name, from: '2' })).rejects.toThrow('unfinished run, from 1 to 5');
    await expect(run(job, { name })).rejects.toThrow('after failed: nor now');
    failsAt = 0;
    expect(await run(job, { name })).toMatchObject({ isResumed: true, windows: 5, windowsDone: 5 });
    expect(await read()).toEqual([-1, 1, 2, 3, 4, 5, 100]);
    expect(await run(job, { name, from: '7', to: '8' })).toMatchObject({ isResumed: false, windows: 2 });
  });

  it('fails a window whose statement failed, though that was caught or not awaited, and hides the value', async () => {
    const { name, note, read } = await notebook();
    const bad = (db) => db.query`insert into ${identifier(name)} values (${'hunter2'})`;
    for (const spoil of [(db) => bad(db).catch(() => {}), (db) => void bad(db).catch(() => {})]) {
      const error = await run({ run: (db) => note(db, 1).then(() => spoil(db)), retries: 0 }).catch((error) => error);
      expect(error.message).toMatch(/integer|bigint/);
      expect(error.message).not.toContain('hunter2');
    }
    expect(await read()).toEqual([]);
  });

  it('does not repeat a window whose commit went unanswered', async () => {
    const { note, read } = await notebook();
    const { hostname, port } = new URL(server.url);
    let isLosingAnswer = false;
    const proxy = createServer((near) => {
      const far = connect(Number(port), hostname);
      for (const socket of [near, far])
        socket.on('error', () => {}).on('close', () => [near, far].map((it) => it.destroy()));
      near.pipe(far);
      far.on('data', (bytes) => {
        if (isLosingAnswer) near.destroy();
        else near.write(bytes);
        isLosingAnswer = false;
      });
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void proxy.close());
    await new Promise((resolve) => proxy.once('listening', resolve));
    const connection = server.url.replace(`:${port}`, `:${proxy.address().port}`);
    const work = async (db, { lower }) => {
      await note(db, lower);
      isLosingAnswer = lower === 2;
    };
    expect(await run({ start: 1, step: 1, stop: 3, run: work }, { connection })).toMatchObject({ rows: 3 });
    expect(await read()).toEqual([1, 2, 3]);
  });

  it('runs windows at once, and on resuming fills only the gap', async () => {
    const { name, note, read } = await notebook();
    const lastDone = gate();
    let isBroken = true;
    const job = {
      ...{ start: 1, step: 1, stop: 8, parallel: 3, retries: 0 },
      async run(db, { lower }) {
        await note(db, lower);
        if (lower === 8) lastDone.open();
        if (lower === 2 && isBroken) await lastDone.opened.then(() => Promise.reject(new Error('late')));
      },
    };
    await expect(run(job, { name })).rejects.toThrow('late');
    expect(await read()).toEqual([1, 3, 4, 5, 6, 7, 8]);
    isBroken = false;
    expect(await run(job, { name })).toMatchObject({ rows: 1, windowsDone: 8 });
    expect(await read()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  });

  it('refuses a second run, unless its store has a higher epoch, which shuts the first out', async () => {
    const { name, note, read } = await notebook();
    const [reached, resumed] = [gate(), gate()];
    const runAs = async (epoch, pause) => {
      const work = async (db, { lower }) => {
        await note(db, lower);
        if (lower === 2) await pause?.();
      };
      const job = readJob(
        { connection: 'db', start: 1, step: 1, stop: 3, run: work },
        { name, place: name, timeZone: 'UTC' },
      );
      const targets = await targetsFor({ db: { url: server.url } }, '.');
      return execute(job, {
        targets,
        journal: new Journal(),
        signal: new AbortController().signal,
        fence: { store: 's', epoch },
      });
    };
    const first = runAs(0, () => reached.open() ?? resumed.opened);
    await reached.opened;
    await expect(runAs(0)).rejects.toThrow('already running');
    await runAs(1);
    resumed.open();
    await expect(first).rejects.toThrow('has taken the job');
    await expect(runAs(0)).rejects.toThrow('has taken over');
    expect(await read()).toEqual([1, 2, 3]);
  });

  it('changes nothing in a dry run', async () => {
    const { name, note, read } = await notebook();
    const job = {
      ensureDestination: (db) => db.query`create table dry (n int)`,
      before: (db) => db.query`drop table ${identifier(name)}`,
      ...{ start: 1, step: 2, stop: (db) => db.value`select 3` },
      run: (db, { lower }) => note(db, lower),
    };
    const { log } = await run(job, { dryRun: true });
    expect(log.map(({ text }) => text).join('\n')).toMatch(/would run: drop.*window 2: \[3, 4\).*would run: insert/s);
    expect(await read()).toEqual([]);
    await expect(server.run('select * from dry')).rejects.toThrow(/exist/);
  });

  it('runs outside a transaction what must, and warns where MySQL commits by itself', async () => {
    const { name } = await notebook();
    const index = (db) =>
      db.query`create index ${sql.raw(isPostgres ? 'concurrently' : '')} by_n on ${identifier(name)} (n)`;
    const { log } = await run({ start: 1, step: 1, stop: 1, run: { transaction: !isPostgres, run: index } });
    expect(log.some(({ text }) => text.includes('MySQL commits'))).toBe(!isPostgres);
  });

  it('loses and repeats no window when it is killed inside a statement, inside a window or between two', async () => {
    const { name, read } = await notebook();
    const dir = folderOf({
      'freshet.yaml': JSON.stringify({ connections: { app: { url: server.url } } }),
      'jobs/crash.ts': `import { defineJob } from 'freshet-warehouse';
        const [when, at] = (process.env.DIE ?? '').split(' ');
        const die = () => process.kill(process.pid, 'SIGKILL');
        export default defineJob({
          connection: 'app', start: 1, step: 1, stop: Number(process.env.STOP),
          before: (db) => db.query\`insert into ${name} values (0)\`,
          async run(db, { lower }) {
            if (lower > at) await new Promise(() => {});
            if (lower == at && when === 'between') die();
            await db.query\`insert into ${name} values (\${lower})\`;
            if (lower == at && when === 'inside') die();
            if (lower == at && when === 'committing') setImmediate(die);
            if (lower == at && when === 'statement') await db.query\`select ${isPostgres ? 'pg_sleep' : 'sleep'}(600) as stalled\`;
          },
        });`,
    });
    const command = ['job', 'run', 'crash', '--project', dir];
    for (const [index, DIE] of ['between 5', 'inside 10', 'committing 15'].entries()) {
      const env = { DIE, STOP: String(30 + index) };
      expect(await freshet([...command, '--parallel', String(index + 1)], { env })).toMatchObject({ status: null });
    }
    const stalled = start(command, { env: { DIE: 'statement 25', STOP: '1' } });
    await eventually(async () =>
      expect(await column(`select 1 from ${activity} where ${text} like '%as stalled'`)).toHaveLength(1),
    );
    stalled.child.kill('SIGKILL');
    await stalled.ended;
    const warehouse = await openWarehouse(dir);
    onTestFinished(() => warehouse.close());
    expect(await warehouse.runJob('crash')).toMatchObject([{ state: 'succeeded', isResumed: true, stop: '30' }]);
    expect(await read()).toEqual(Array.from({ length: 31 }, (_, index) => index));
    expect(
      (await warehouse.query('select state, count(*) as runs from _freshet.job_runs group by 1 order by 1')).rows,
    ).toEqual([
      { state: 'interrupted', runs: 4 },
      { state: 'succeeded', runs: 1 },
    ]);
  });

  it('has the server end a statement when it is cancelled', async () => {
    const cancel = new AbortController();
    const running = () => column(`select 1 from ${activity} where ${text} like '%as cancelled'`);
    const stall = (db) => db.query`select ${sql.raw(isPostgres ? 'pg_sleep' : 'sleep')}(600) as cancelled`;
    const ended = run({ run: stall }, { signal: cancel.signal }).catch((error) => error.name);
    await eventually(async () => expect(await running()).toHaveLength(1));
    cancel.abort();
    expect(await ended).toBe('AbortError');
    await eventually(async () => expect(await running()).toEqual([]));
  });

  it('is checked for its rights, and told what to grant', async () => {
    await server.run(
      isPostgres
        ? 'create role weak login; create schema kept'
        : 'create user weak; create database kept; grant select on test.* to weak',
    );
    const weak = Object.assign(new URL(server.url), { username: 'weak' }).href;
    const dir = folderOf({
      'freshet.yaml': JSON.stringify({
        connections: { app: { url: server.url, schema: 'kept' }, weak: { url: weak, schema: 'kept' } },
      }),
      'jobs/a.sql': '-- @connection app',
      'jobs/b.sql': '-- @connection weak',
      'jobs/c.sql': '-- @connection ap',
    });
    const findings = async () =>
      Object.fromEntries((await checkProject(dir)).map((finding) => [finding.subject, finding]));
    const found = await findings();
    expect(found).toMatchObject({
      'connection app': { level: 'ok' },
      'connection weak': { level: 'error' },
      'job a': { level: 'ok' },
      'job c': { level: 'error', hint: 'Did you mean "app"?' },
    });
    const [, ...remedy] = found['connection weak'].hint.replaceAll('USER_NAME', 'weak').split('\n');
    await server.run(remedy.join('\n'));
    expect((await findings())['connection weak']).toMatchObject({ level: 'ok' });
    await run({ run: () => {} }, { connection: undefined, connections: { default: { url: weak, schema: 'kept' } } });
  });
});

test.skipIf(servers.some(({ isMissing }) => isMissing))(
  'rows stream from PostgreSQL through MySQL and the warehouse, and come back whole',
  async () => {
    const [postgres, mysql] = servers;
    const columns = (bytes, local, instant) =>
      `(id bigint primary key, amount decimal(30, 10), ratio double precision, note text, raw ${bytes}, ok boolean, day date, seen ${local}, paid ${instant} null)`;
    await postgres.run(`create table origin ${columns('bytea', 'timestamp', 'timestamptz')}; create table returned (like origin);
    insert into origin values (9223372036854775807, 12345678901234567890.0123456789, 0.1, e'tab\\t "q" \\\\N \\n 😀 NULL', '\\x00ff5c27', true,
      '2024-02-29', '2024-03-10 02:30:00.000001', '2024-11-03 05:30:00.999999+00'), (0, null, 1e-300, '', '', false, null, null, null);
    insert into origin (id, note) select n, n from generate_series(1, 10500) n`);
    await mysql.run(`create table passed ${columns('blob', 'datetime(6)', 'timestamp(6)')}`);
    const hop = (connection, table, source, from, more = '') =>
      `-- @connection ${connection}\n-- @time_zone America/New_York\n${more}\n-- @run\n-- @load ${table} from ${source}\nselect * from ${from}`;
    const dir = folderOf({
      'freshet.yaml': JSON.stringify({ connections: { pg: { url: postgres.url }, my: { url: mysql.url } } }),
      'jobs/first.sql': hop(
        'my',
        'passed',
        'pg',
        'origin where id >= :lower and id < :upper',
        '-- @start 0\n-- @step 5000000000000000000\n-- @stop 9223372036854775807',
      ),
      'jobs/second.sql': hop(
        'warehouse',
        'kept',
        'my',
        'passed',
        `-- @depends_on first\n-- @before\ncreate table kept ${columns('blob', 'timestamp', 'timestamptz')}`,
      ),
      'jobs/third.sql': hop('pg', 'returned', 'warehouse', 'kept', '-- @depends_on second'),
      'jobs/lossy.sql': hop('my', 'passed', 'pg', '(select -1 as id, 0.00000000001 as amount) t'),
    });
    const warehouse = await openWarehouse(dir);
    onTestFinished(() => warehouse.close());
    const runs = await warehouse.runJob('third');
    expect(runs.map(({ rows, problem }) => problem ?? rows)).toEqual([10_502, 10_502, 10_502]);
    expect(
      await postgres.run('(table origin except table returned) union all (table returned except table origin)'),
    ).toEqual([]);
    expect(await mysql.run('select paid from passed where paid is not null')).toEqual([['2024-11-03 05:30:00.999999']]);
    expect((await warehouse.runJob('lossy'))[0].problem.message).toContain('keeps 10 decimals');
  },
);
