import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildBinary, freshet, json, repository, sampleProject } from '../cli/binary.ts';
import { scratchDir } from '../cli/scratch.ts';

buildBinary();

test('the commands use functions in a project that has not installed the package, and exit', async () => {
  const dir = await sampleProject({
    'functions/text.ts': `import { defineFunction } from 'freshet-warehouse';
      export const initial = defineFunction({ args: ['text'], returns: 'text', run: (name) => name.slice(0, 1) });`,
    'functions/text.sql': 'create macro dotted(name) as initial(name) || chr(46);',
    'models/initials.sql':
      'select dotted(customer) as who, exact_avg(amount, 2), avg(amount) as mean from orders group by 1',
  });
  expect(await json(dir, 'check')).toContainEqual(
    expect.objectContaining({ level: 'warning', subject: 'model initials', hint: expect.stringMatching('exact_avg') }),
  );
  expect((await freshet(['run', '--once', '--project', dir])).status).toBe(0);
  expect(await json(dir, 'verify', 'initials')).toMatchObject([{ result: 'match' }]);
  expect(await json(dir, 'query', `select dotted('Zoe') as who, parse_money('RM39.99') as price`)).toEqual([
    { who: 'Z.', price: '39.99' },
  ]);
});

test('the declared SQL types drive the TypeScript types', () => {
  const dir = scratchDir();
  writeFileSync(
    join(dir, 'f.mts'),
    `import { defineFunction } from ${JSON.stringify(join(repository, 'src/functions/define.ts'))};
    defineFunction({ args: ['bigint', 'decimal', 'text?'], returns: 'decimal(9, 2)', run: (a, b, c) => b.trim() + (a + 1n) + c?.trim() });
    defineFunction({ args: ['text?'], returns: 'text', run: (a) => a.trim() });
    defineFunction({ args: ['bigint'], returns: 'integer', run: (a) => a });
    defineFunction({ args: ['money'], returns: 'text', run: () => null });`,
  );
  const options = ['--noEmit', '--strict', '--allowImportingTsExtensions', '--module', 'nodenext'];
  const { stdout } = spawnSync(join(repository, 'node_modules/.bin/tsc'), [...options, 'f.mts'], { cwd: dir });
  expect(Array.from(String(stdout).matchAll(/^f\.mts\((\d+)/gm), ([, line]) => line)).toEqual(['3', '4', '5']);
});
