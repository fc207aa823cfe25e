import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { ChangesSettings } from '../../project/sources/changes.ts';
import { FreshetError } from '../../support/errors.ts';
import type { FileLog } from '../deployments.ts';
import { fileUrl, type Target } from '../target.ts';
import type { EventSource, Log } from './event-log.ts';
import { addEvents } from './events.ts';
import type { TableView } from './table.ts';

export function startingRowsFolder(folder: string, id: string, source: string): string {
  return join(folder, id, 'start', source);
}

export function addChangeFiles(
  target: Target,
  source: EventSource & { settings: ChangesSettings },
  tables: readonly TableView[],
): FileLog[] {
  const { name, settings } = source;
  const path = resolve(target.project.dir, settings.path);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats)
    throw new FreshetError(`There is no ${settings.path}.`, {
      place: `source ${name}`,
      hint: 'Create it, empty if need be.',
    });
  if (!stats.isDirectory())
    target.notices.push(
      `Flink reads ${settings.path} once, and then its job ends. To follow changes, give ${name} a folder, and move whole files into it.`,
    );
  const json = { connector: 'filesystem', format: 'json' };
  const following = stats.isDirectory() && {
    'source.path.regex-pattern': '.*/[^/]*\\.jsonl',
    'source.monitor-interval': '250 ms',
  };
  const { format = 'debezium' } = settings;
  const startOf: Log['startOf'] = (table) => ({
    options: {
      ...json,
      path: fileUrl(join(startingRowsFolder(target.folder, target.id, name), `${tables.indexOf(table)}`)),
    },
    note: `freshet flink deploy writes its rows of ${settings.snapshot} there, as events`,
  });
  const log: Log = {
    name: `${name}_log`,
    format,
    options: { ...json, path: fileUrl(path), ...following },
    table: format === 'json' ? tables[0] : undefined,
    startOf: settings.snapshot === undefined ? undefined : startOf,
  };
  return [{ table: addEvents(target, source, log, tables), path }];
}
