import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { openWarehouse } from '../../src/index.ts';
import { eventually } from './database.ts';

/** A project with one source, `shop`, and the given models. */
export function createProject(url: string, models: Record<string, string> = {}, settings = {}): string {
  const dir = mkdtempSync(join(tmpdir(), 'freshet-project-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const config = { name: 'test', sources: { shop: { type: 'postgres', url, ...settings } } };
  writeFileSync(join(dir, 'freshet.yaml'), JSON.stringify(config));
  mkdirSync(join(dir, 'models'));
  for (const [name, sql] of Object.entries(models)) writeFileSync(join(dir, 'models', `${name}.sql`), sql);
  return dir;
}

export async function open(dir: string) {
  const messages: string[] = [];
  const note = (message: string) => void messages.push(message);
  let copies = 0;
  const progress = ({ task, finished }: { task: string; finished: boolean }) => {
    if (finished && task.startsWith('copying')) copies++;
  };
  const warehouse = await openWarehouse(dir, { reporter: { info: note, warn: note, progress } });
  onTestFinished(() => warehouse.close());
  const rows = async (sql: string) => (await warehouse.query(sql)).rows.map((row) => Object.values(row));
  return {
    warehouse,
    messages,
    rows,
    /** How many times a table has been copied. */
    copies: () => copies,
    catchUp: () => warehouse.run({ once: true }),
    /** Runs until the test ends. */
    start() {
      const running = warehouse.run();
      onTestFinished(() => warehouse.close().then(() => running));
    },
    shows: (sql: string, expected: unknown[][]) => eventually(async () => expect(await rows(sql)).toEqual(expected)),
    table: async (name: string) => (await warehouse.status()).tables.find((table) => table.name === name),
    async expectModelsToVerify() {
      const results = await warehouse.verify();
      expect(results.length).toBeGreaterThan(0);
      expect(results.filter(({ result }) => result !== 'match')).toEqual([]);
    },
  };
}
