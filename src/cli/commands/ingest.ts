import { createReadStream, createWriteStream, existsSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { checkIngestName } from '../../project/documents.ts';
import { enclosingProject, SETTINGS_FILE } from '../../project/find.ts';
import type { Ingested } from '../../runtime/warehouse.ts';
import { describeProblem, FreshetError } from '../../support/errors.ts';
import { EXIT, type ExitStatus, type PrintingOptions } from '../command.ts';
import { numberColumns, textColumns } from '../output/grid.ts';
import { clearProgress, log } from '../output/log.ts';
import { printResults } from '../output/print.ts';
import { counted, grouped } from '../output/words.ts';
import { refuseUsage } from '../usage.ts';
import { withWarehouse } from '../with-warehouse.ts';

export interface IngestCommandOptions extends PrintingOptions {
  readonly into: string;
  readonly endpoint?: string;
  readonly key?: string;
  readonly records?: string;
  readonly replace?: boolean;
  readonly drop?: boolean;
}

const COLUMNS = [...textColumns('table'), ...numberColumns('rows')];

/** A folder within a project is more likely a slip than the place for another. */
async function ensureProject(dir: string, into: string): Promise<void> {
  if (enclosingProject(dir) !== undefined || existsSync(join(dir, 'freshet.yml'))) return;
  await mkdir(dir, { recursive: true });
  const settings = `# How what \`freshet ingest\` loads becomes tables: key, threshold, pins and so on.\ningest:\n  ${JSON.stringify(into)}: {}\n`;
  await writeFile(join(dir, SETTINGS_FILE), settings);
  log.info(`Created ${SETTINGS_FILE} in ${dir}. The data goes to .freshet/ beside it.`);
}

/** Another process may do the loading, and there these paths would lead elsewhere. */
function isStream(path: string): boolean {
  // Without `bigint`, a look at a pipe keeps Node's next imports from following links.
  return (
    path === '-' ||
    /^\/(dev\/(stdin$|fd\/)|proc\/self\/)/.test(resolve(path)) ||
    statSync(path, { bigint: true }).isFIFO()
  );
}

/** Standard input and pipes go through files, which `aliases` give their names. */
async function withFiles<T>(
  paths: readonly string[],
  use: (files: string[], aliases: Record<string, string>) => Promise<T>,
): Promise<T> {
  const files: string[] = [];
  const aliases: Record<string, string> = {};
  let folder: string | undefined;
  try {
    for (const path of new Set(paths.map((it) => (it === '/dev/stdin' ? '-' : it)))) {
      if (!isStream(path)) {
        files.push(resolve(path));
        continue;
      }
      folder ??= await mkdtemp(join(tmpdir(), 'freshet-'));
      const file = join(folder, String(files.length));
      await pipeline(path === '-' ? process.stdin : createReadStream(path), createWriteStream(file));
      files.push(file);
      aliases[file] = path === '-' ? 'stdin' : path;
    }
    return await use(files, aliases);
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

function report({ files, added, rejected, unfit, problems, problem, notices }: Ingested, into: string): void {
  for (const each of problems) log.warn(describeProblem(each));
  for (const notice of notices) log.warn(notice);
  log.info(`Read ${counted(files, 'file')}, with ${counted(added, 'new document')}.`);
  if (rejected > 0) log.warn(`Set aside ${counted(rejected, 'malformed document')}: see ${into}._rejected.`);
  if (unfit > 0) log.warn(`Stored ${counted(unfit, 'document')} that no table takes: see ${into}._unfit.`);
  if (problem) log.warn(`The documents are stored, but their tables are paused: ${describeProblem(problem)}`);
}

export async function ingest(paths: readonly string[], options: IngestCommandOptions): Promise<ExitStatus> {
  const { into, endpoint, records, replace, drop } = options;
  if ((paths.length === 0) !== (drop === true))
    refuseUsage('Name files, folders or - for standard input; or give --drop alone');
  if (drop) return withWarehouse(options, (warehouse) => warehouse.dropIngested(into)).then(() => EXIT.done);
  checkIngestName(into);
  const missing = paths.find((path) => path !== '-' && !existsSync(path));
  if (missing !== undefined)
    throw new FreshetError('No such file or folder', { place: missing, hint: 'Correct the path.' });
  await ensureProject(resolve(options.project ?? '.'), into);
  const key = options.key?.split(',').flatMap((field) => field.trim() || []);
  const result = await withFiles(paths, (files, aliases) => {
    const settings = { into, endpoint, records, replace, key, aliases };
    return withWarehouse(options, (warehouse) => warehouse.ingest(files, settings).finally(clearProgress));
  });
  const rows = result.tables.map(({ name, rows: count }) => ({ table: `${into}.${name}`, rows: count }));
  await printResults(options.format, {
    json: result,
    csv: { columns: COLUMNS, rows },
    table: [{ columns: COLUMNS, rows: rows.map((row) => ({ ...row, rows: grouped(row.rows) })) }],
  });
  report(result, into);
  return result.rejected + result.unfit > 0 || result.problem ? EXIT.failed : EXIT.done;
}
