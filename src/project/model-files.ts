import { readdir } from 'node:fs/promises';
import { join, posix, sep } from 'node:path';
import { FreshetError } from '../support/errors.ts';
import type { ModelFile } from './project.ts';
import { isInternalName } from './reserved.ts';
import { renderModel } from './template.ts';
import { readTextFile, unreadable } from './text-file.ts';

const MODELS_DIR = 'models';

/** Reads and renders every model, in path order. */
export async function readModels(dir: string, sources: readonly string[]): Promise<ModelFile[]> {
  const paths = await listModelPaths(dir);
  checkNames(paths);
  const scope = { sources, models: paths.map(modelName) };
  const models: ModelFile[] = [];
  for (const path of paths) {
    const { sql, config } = await renderModel(path, await readTextFile(dir, path), scope);
    if (sql.trim() === '') {
      const hint = 'Write one SELECT in it, or delete the file.';
      throw new FreshetError('The model is empty', { place: `${path}:1`, hint });
    }
    const [layer] = path.split('/').slice(1, -1);
    models.push({ name: modelName(path), path, layer, sql, config });
  }
  return models;
}

async function listModelPaths(dir: string): Promise<string[]> {
  const entries = await readdir(join(dir, MODELS_DIR), { recursive: true }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    throw unreadable(MODELS_DIR, error);
  });
  const paths = entries.map((entry) => posix.join(MODELS_DIR, ...entry.split(sep)));
  // Hidden files are editors' locks and backups.
  return paths.filter((path) => /\.sql$/i.test(path) && !path.includes('/.')).sort();
}

function modelName(path: string): string {
  return posix.parse(path).name;
}

function checkNames(paths: readonly string[]): void {
  const firstPaths = new Map<string, string>();
  for (const path of paths) {
    const name = modelName(path);
    const place = `${path}:1`;
    if (isInternalName(name)) {
      throw new FreshetError('Names that start with _freshet are reserved', { place, hint: 'Rename the file.' });
    }
    if (name.includes('.')) {
      throw new FreshetError("A dot in a model's name would read as a schema", { place, hint: 'Rename the file.' });
    }
    const first = firstPaths.get(name.toLowerCase());
    if (first) {
      const hint = "Rename one of them: a model takes its file's name, whatever the folder or the case.";
      throw new FreshetError(`The model "${name}" is also defined by ${first}`, { place, hint });
    }
    firstPaths.set(name.toLowerCase(), path);
  }
}
