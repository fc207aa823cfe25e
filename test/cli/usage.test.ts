import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadProject } from '../../src/project/load.ts';
import { buildBinary, freshet } from './binary.ts';
import { scratchDir } from './scratch.ts';

buildBinary();

test('help and the version go to stdout', async () => {
  const help = await freshet(['--help']);
  expect(help).toMatchObject({ status: 0, stderr: '' });
  for (const command of ['demo', 'init', 'check', 'run', 'query', 'status', 'explain', 'verify']) {
    expect(help.stdout).toMatch(new RegExp(`^  ${command} `, 'm'));
  }
  expect((await freshet(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+/);
});

test.each([
  [[], 'Usage: freshet'],
  [['stats'], 'Did you mean status?'],
  [['query'], "missing required argument 'sql'"],
  [['query', 'select', '1'], 'too many arguments'],
  [['status', '--format', 'xml'], 'table, json, csv'],
  [['run', '--twice'], "unknown option '--twice'"],
  [['demo', '--rate', 'fast'], 'Give a number'],
  [['demo', '--postgres', 'localhost'], 'takes a PostgreSQL URL'],
])('wrong usage exits 2: %j', async (args, message) => {
  expect(await freshet(args)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
});

test('a folder with no project fails with the remedy, and is left as it was', async () => {
  const cwd = scratchDir();
  const outcome = await freshet(['query', 'select 1'], { cwd });
  expect(outcome).toEqual({ status: 1, stdout: '', stderr: expect.stringMatching(/no freshet.yaml.*freshet init/s) });
  expect(readdirSync(cwd)).toEqual([]);
});

describe('init', () => {
  test('writes nothing if it would overwrite anything', async () => {
    const cwd = scratchDir();
    writeFileSync(join(cwd, 'schema.sql'), 'mine');
    expect(await freshet(['init'], { cwd })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('schema.sql'),
    });
    expect(readdirSync(cwd)).toEqual(['schema.sql']);
    expect(readFileSync(join(cwd, 'schema.sql'), 'utf8')).toBe('mine');
  });

  test('keeps a .gitignore that is there', async () => {
    const cwd = scratchDir();
    writeFileSync(join(cwd, '.gitignore'), 'mine');
    expect(await freshet(['init'], { cwd })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('Add .freshet/'),
    });
    expect(readFileSync(join(cwd, '.gitignore'), 'utf8')).toBe('mine');
  });

  test.each([
    'postgres://app:hunter2@127.0.0.1:5432/shop',
    'postgresql://app:x@y/#hunter2@127.0.0.1/shop',
    'postgres://app@127.0.0.1/shop?sslmode=require&password=hunter2',
  ])('neither writes nor prints the password in %s', async (url) => {
    const dir = scratchDir();
    const { status, stdout, stderr } = await freshet(['init', dir, '--from', url]);
    const settings = readFileSync(join(dir, 'freshet.yaml'), 'utf8');
    expect(status).toBe(0);
    expect(stdout + stderr + settings).not.toContain('hunter2');
    expect(settings).toMatch(/url: \$\{APP_DATABASE_URL\}/);
    expect(stderr).toMatch(/export APP_DATABASE_URL=.*127\.0\.0\.1/);
  });

  test('writes a URL with no password as it is, under a name taken from the folder', async () => {
    const dir = join(scratchDir(), 'Sales: 2025 #Europe');
    const url = 'postgres://app@127.0.0.1:5432/shop?sslmode=require';
    expect((await freshet(['init', '--project', dir, '--from', url])).status).toBe(0);
    expect(await loadProject(dir)).toMatchObject({ name: 'sales_europe', sources: { app: { type: 'postgres', url } } });
  });

  test('refuses another kind of URL without repeating it', async () => {
    const dir = join(scratchDir(), 'new');
    const { status, stderr } = await freshet(['init', dir, '--from', 'oracle://app:hunter2@127.0.0.1/shop']);
    expect(status).toBe(2);
    expect(stderr).not.toContain('hunter2');
    expect(existsSync(dir)).toBe(false);
  });
});
