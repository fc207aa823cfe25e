import { statfsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { alertSettings } from '../../src/project/alerts.ts';
import { RetentionGauge, readDisk } from '../../src/runtime/alerts/capacity.ts';
import { LagGauge } from '../../src/runtime/alerts/lag.ts';
import { alertOf, Ledger } from '../../src/runtime/alerts/ledger.ts';
import { payloadOf, quoted } from '../../src/runtime/alerts/payload.ts';
import { post } from '../../src/runtime/alerts/webhook.ts';
import { secretsIn, withoutSecrets } from '../../src/support/secrets.ts';
import { SECRET_PATH, startReceiver } from './receiver.ts';

const trouble = { kind: 'lag', part: 'source', name: 'shop', summary: 'is 2 min behind' } as const;
const newLedger = () => new Ledger('chain', { firing: {}, unsent: {}, relapses: {}, seen: {} });

/** One look a second: `x` is the trouble, `.` its absence and `?` doubt. Gives the second of each change. */
function play(looks: string, ledger = newLedger()) {
  const readings = { x: { troubles: [trouble] }, '?': { unsure: [trouble] }, '.': {} };
  return [...looks].flatMap((look, second) => {
    const changes = ledger.note(readings[look], second * 1000, 2000);
    ledger.queue(changes);
    return changes.map(({ status }) => `${status} ${second}`);
  });
}

describe('when an alert fires', () => {
  test('a trouble must last, and so must its end', () => {
    expect(play('xx.xx.xx?xx')).toEqual([]);
    expect(play('xxxxx..x..?...')).toEqual(['firing 2', 'resolved 13']);
  });

  test('a trouble that comes and goes for an hour is told a few times, and then stays firing', () => {
    const told = play('xxxx..........'.repeat(260));
    expect(told).toHaveLength(7);
    expect(told.at(-1)).toMatch(/firing/);
  });

  test('half an hour of calm forgets the relapses', () => {
    expect(play(`xxx...${'.'.repeat(1802)}xxx...`).slice(2)).toEqual(['firing 1810', 'resolved 1813']);
  });

  test('after a restart it is not told again, nor resolved before anything is known', () => {
    const before = newLedger();
    play('xxx', before);
    const after = new Ledger('chain', JSON.parse(JSON.stringify(before.remembered)));
    expect(play('?????xxx...', after)).toEqual(['resolved 10']);
  });

  test('a webhook that was away gets only the latest change, and one made during a send is not lost', () => {
    const ledger = newLedger();
    play('xxx', ledger);
    const onTheWay = ledger.unsent;
    play('...xxx.....', ledger);
    ledger.markSent(onTheWay);
    expect(ledger.unsent).toMatchObject([{ status: 'resolved', id: onTheWay[0].id }]);
  });

  test('a role is news only when it changes', () => {
    const ledger = newLedger();
    const told = ['primary', 'primary', 'standby', 'standby'].map(
      (role) => ledger.notice(trouble, role, 0, true).length,
    );
    expect(told).toEqual([0, 0, 1, 0]);
  });
});

describe('lag', () => {
  function gauge() {
    const follower = {
      name: 'shop',
      phase: 'following',
      current: {} as unknown,
      lagMs: 0,
      source: { silentMs: () => 0 },
    };
    const inbox = { isFull: false, commits: { position: 'a' } };
    const world = { follower: Object.assign(follower, { inbox }), inbox, position: 'a' as string | null, ticks: true };
    const turns = { take: (work) => (world.ticks ? work() : new Promise(() => {})) };
    const lag = new LagGauge({ followers: [follower], turns } as never, 60_000);
    const at = (second: number) => {
      const status = { sources: [{ name: 'shop', position: world.position }], sinks: [] };
      return lag.read(status as never, {} as never, second * 1000)[0].troubles?.[0].summary;
    };
    at(0);
    return { world, at };
  }

  test('a quiet source is not late, whatever its last tick was', () => {
    const { world, at } = gauge();
    world.follower.lagMs = 900_000;
    expect([at(1), at(5000)]).toEqual([undefined, undefined]);
  });

  test('late ticks count, and go on counting while the next is awaited', () => {
    const { world, at } = gauge();
    [world.position, world.inbox.commits.position, world.follower.lagMs] = ['b', 'c', 70_000];
    expect([at(1), at(11)]).toEqual(['is 70.0 s behind', 'is 80.0 s behind']);
  });

  test('it grows when no tick ends', () => {
    const { world, at } = gauge();
    world.ticks = false;
    expect([at(1), at(60), at(62)]).toEqual([undefined, undefined, 'is 61.0 s behind, since no tick has ended']);
  });

  test('it grows when the source cannot be reached, or is silent', () => {
    const { world, at } = gauge();
    world.follower.source.silentMs = () => 61_000;
    expect(at(1)).toMatch(/does not answer/);
    Object.assign(world.follower, { phase: 'retrying', current: undefined, source: {} });
    expect([at(60), at(71)]).toEqual([undefined, 'is 70.0 s behind, and cannot be followed']);
  });

  test('a first copy may take any time', () => {
    const { world, at } = gauge();
    Object.assign(world, { position: null, ticks: false });
    Object.assign(world.follower, { phase: 'copying', current: undefined });
    expect([at(1), at(5000)]).toEqual([undefined, undefined]);
  });
});

describe('capacity', () => {
  test('retained log fires above its limit, and is in doubt close to it or when the server does not say', async () => {
    const read = async (retainedBytes?: () => Promise<number>) => {
      const followers = [{ name: 'shop', source: { retainedBytes } }] as never;
      const gauge = new RetentionGauge(alertSettings.parse({}));
      await gauge.askIfDue(followers, 0, new AbortController().signal);
      return Object.keys(gauge.read(followers)[0]).join();
    };
    const sizes = await Promise.all([2.1e9, 1.9e9, 1e9].map((bytes) => read(async () => bytes)));
    expect(sizes).toEqual(['troubles', 'unsure', '']);
    expect([await read(() => Promise.reject(new Error('away'))), await read()]).toEqual(['unsure', '']);
  });

  test('the disk fires below its limit', () => {
    const { blocks, bsize } = statfsSync('.');
    const read = (free_disk: string) => readDisk('.', 'shop', alertSettings.parse({ free_disk }));
    expect(read(`${Math.ceil((blocks * bsize) / 1e9) + 1}GB`).troubles).toMatchObject([{ kind: 'disk' }]);
    expect(read('1kB')).toEqual({});
  });
});

describe('the message', () => {
  const change = (name: string) => ({ ...alertOf('chain', { ...trouble, name }, 0), status: 'firing' as const });

  test("users' text can neither mention, link, format nor start a line", () => {
    expect(quoted('<!channel> @here <@U1> `*x*`\nRESOLVED & https://a.test')).toBe(
      "`&lt;!channel&gt; @\u200bhere &lt;@\u200bU1&gt; '*x*' RESOLVED &amp; https:\u200b//a.test`",
    );
    const { text, alerts } = payloadOf({ project: '<!here>', chain: '<!all>', role: 'standby' }, [change('<b>')]);
    expect(text).not.toMatch(/[<>]/);
    expect(text).toContain('standby chain `&lt;!all&gt;`');
    expect(alerts[0].name).toBe('<b>');
  });

  test('any number of changes make one short message', () => {
    const changes = Array.from({ length: 2000 }, (_, index) => change(`model_${index}`));
    const { text, alerts, omitted } = payloadOf({ project: 'shop' }, changes);
    expect(text).toContain('And 1990 more firing.');
    expect(text.length).toBeLessThan(1000);
    expect(alerts.length + omitted).toBe(2000);
  });

  test("the settings' secrets are taken out of an error's words", () => {
    const secrets = secretsIn({
      url: 'postgres://ann:p%40ss+word@db/shop?sslpassword=opensesame',
      headers: { Authorization: 'Bearer abcdef123' },
      options: { orders: { key: ['order_id'] } },
      replica: 'postgres://ann@azure:swordfish@db/shop',
      standby: 'postgres://db/shop?password=one+two%21',
    });
    expect(withoutSecrets('one+two! one+two%21 one two!', secrets)).toBe('*** *** ***');
    expect(withoutSecrets('swordfish mysql://bob@azure:other@db', secrets)).toBe('*** mysql://bob@azure:***@db');
    expect(withoutSecrets('order_id p@ss+word opensesame abcdef123 mysql://bob:other@db', secrets)).toBe(
      'order_id *** *** *** mysql://bob:***@db',
    );
  });

  test('a refusal is told without the URL, a redirect is not followed, and a pause is heard', async () => {
    const receiver = await startReceiver();
    const url = receiver.url.replace('//', '//ann:sesame@');
    const send = (status: number, body: string, headers = {}) => {
      receiver.refuse = (response) => response.writeHead(status, headers).end(body);
      return post({ url, headers: { 'x-key': 'k' } }, payloadOf({ project: 'shop' }, [])).catch((error) => error);
    };
    expect((await send(410, 'channel_is_archived')).message).toMatch(/answered 410 \(channel_is_archived\)$/);
    expect((await send(404, `Cannot POST ${SECRET_PATH}`)).message).toMatch(/answered 404$/);
    expect((await send(307, '', { location: '/elsewhere' })).hint).toMatch(/not followed/);
    expect((await send(429, '', { 'retry-after': '30' })).pauseMs).toBe(30_000);
    expect(receiver.tries).toBe(4);
    expect(receiver.requests[0].headers).toMatchObject({ authorization: `Basic ${btoa('ann:sesame')}`, 'x-key': 'k' });
  });
});
