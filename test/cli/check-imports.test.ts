import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir } from './scratch.ts';

function checkImports(files: Record<string, string>) {
  const root = scratchDir();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return spawnSync(process.execPath, ['--import', 'tsx', 'scripts/check-imports.ts', root], { encoding: 'utf8' });
}

const allowed = {
  'src/cli/main.ts': "import '../index.ts';",
  'src/store/store.ts': "import { DuckDBInstance } from '@duckdb/node-api';\nimport { q } from '../sql/quote.ts';",
};

test('imports that point down or sideways pass', () => {
  expect(checkImports(allowed)).toMatchObject({ status: 0, stderr: '' });
});

test('each wrong import fails, with its place', () => {
  const { status, stderr } = checkImports({
    ...allowed,
    'src/models/deep/a.ts': "\nimport type {\n  Row,\n} from '../../runtime/warehouse.ts';",
    'src/runtime/b.ts': "const engine = await import('@duckdb/node-api');",
    'src/runtime/c.ts': "export * from '../../examples/marketplace/index.ts';",
    'src/sql/d.ts': "import '../store/store.ts';",
    'src/stray/e.ts': "import '../support/errors.ts';",
  });
  expect(status).toBe(1);
  expect(stderr.trimEnd().split('\n').sort()).toEqual([
    'src/models/deep/a.ts:4: models imports runtime, which is above it',
    'src/runtime/b.ts:1: only store may import DuckDB',
    'src/runtime/c.ts:1: runtime imports examples, which is above it',
    'src/sql/d.ts:1: sql imports store, which leads back to it',
    'src/store/store.ts:2: store imports sql, which leads back to it',
    'src/stray/e.ts:1: stray is in no layer; add it to scripts/check-imports.ts',
  ]);
});
