import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { LiveProject, type ProjectFiles } from '../support/live-project.ts';

export const OFFERS = 'create table offers (id int primary key, price int, note text);';

/** A running project whose table `offers` has history, and starts with the row (1, 10, first). */
export async function startOffers(files: Partial<ProjectFiles> = {}) {
  const project = new LiveProject({
    schema: OFFERS,
    sourceSettings: 'snapshot: base\n    options: { offers: { history: true } }',
    files: { 'base/offers.csv': 'id,price,note\n1,10,first\n' },
    ...files,
  });
  onTestFinished(() => project.dispose());
  return project.start();
}

export const at = (milliseconds: number, ...changes) => ({ at: milliseconds, changes });

export async function apply(project: LiveProject, ...transactions) {
  project.append(...transactions);
  await project.caughtUp();
}

/** Each version as text, with its times in milliseconds. */
export async function versions(project: LiveProject, columns = 'id, price') {
  const time = (name: string) => `coalesce(printf('%.10g', epoch_us(${name}) / 1000), '')`;
  const { rows } = await project.warehouse.query(
    `select concat_ws(' ', ${columns}, operation, ${time('valid_from')} || '..' || ${time('valid_to')}) as version
    from shop.offers_history order by id, valid_from`,
  );
  return rows.map(({ version }) => version);
}

/** Stops the project, edits its files, and catches up. */
export async function edit(project: LiveProject, edits: Record<string, [string | RegExp, string]>) {
  await project.stop();
  for (const [path, [from, to]] of Object.entries(edits))
    project.write(path, readFileSync(join(project.dir, path), 'utf8').replace(from, to));
  await project.open();
  await project.warehouse.run({ once: true });
  await project.restart();
}
