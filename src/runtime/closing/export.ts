import { resolve, sep } from 'node:path';
import { layoutOf } from '../../exports/file-names.ts';
import { exportTable } from '../../exports/formats.ts';
import { type Destination, deliver, leftOver, type Part, writeDrafts } from '../../exports/write.ts';
import { functionsOf } from '../../functions/library.ts';
import { requireSetVariables } from '../../project/environment.ts';
import { quoteName } from '../../sql/quote.ts';
import { type Location, openLocation } from '../../storage/open.ts';
import { plainMessage } from '../../store/failing-row.ts';
import type { Field, Session } from '../../store/session.ts';
import { FreshetError } from '../../support/errors.ts';
import { loadCatalog } from '../catalog.ts';
import { loadSettings } from '../open-store.ts';
import type { Parts } from '../parts.ts';
import type { Grant, VisibleRelation } from '../serving/contract.ts';
import { checkStatement } from '../serving/statement.ts';
import { Visibilities, type Visibility } from '../serving/visibility.ts';
import type { Exported, ExportOptions } from './results.ts';

export type ExportParts = Pick<Parts, 'store' | 'state' | 'readers'>;

interface Request {
  readonly sql: string;
  readonly parameters: NonNullable<ExportOptions['parameters']>;
  readonly visibility: Visibility;
}

interface Snapshot extends Omit<Exported, 'files'> {
  readonly columns: readonly Field[];
}

async function openDestination(to: string, projectDir: string, storeDir: string): Promise<Location> {
  if (!to.includes('://')) {
    const path = resolve(projectDir, to);
    if ((path + sep).startsWith(storeDir + sep))
      throw new FreshetError('That folder holds the store.', { place: to, hint: 'Export to another.' });
    return openLocation(path, {}, projectDir);
  }
  const { storage = {} } = (await loadSettings(projectDir)).export ?? {};
  requireSetVariables([to, storage]);
  return openLocation(to, storage, projectDir);
}

/** A model's stored rows have no order of their own, and a report should not change by chance. */
function selectAllSql({ schema, name, key }: VisibleRelation): string {
  return `from ${quoteName(schema, name)} order by ${key.map((column) => quoteName(column)).join(', ') || 'all'}`;
}

/** The rows are copied aside, so that writing the files holds no snapshot. */
function takeSnapshot(session: Session, { readers, state }: ExportParts, request: Request): Promise<Snapshot> {
  const { sql, parameters, visibility } = request;
  return session.transaction(async () => {
    const { positions: position } = await loadCatalog(session, '');
    const functions = await functionsOf(readers.project);
    const checked = await checkStatement(sql, { session, visibility, functions, parameters });
    const { columns } = await session.read(`from (${checked.sql}) limit 0`, parameters);
    const slots = columns.map((_, at) => `c${at}`).join(', ');
    await session.read(`create or replace temp table ${exportTable} as from (${checked.sql}) t(${slots})`, parameters);
    return { columns, position, notices: visibility.notices(checked.reads, state.catalog) };
  }, 'read only');
}

export async function exportRows(
  parts: ExportParts,
  owner: Grant,
  modelOrSql: string,
  options: ExportOptions,
  cancel?: AbortSignal,
): Promise<Exported> {
  const { store, state, readers } = parts;
  const visibility = new Visibilities().of(owner, state.catalog, readers.project);
  const { to, splitBy, parameters = [] } = options;
  const relation = /\s|^\(/.test(modelOrSql) ? undefined : visibility.require(modelOrSql);
  const sql = relation ? selectAllSql(relation) : modelOrSql;
  const { storage, path } = await openDestination(to, readers.project.dir, store.dir);
  const signal = AbortSignal.any([readers.signal, ...(cancel ? [cancel] : [])]);
  const write = async (drafts: string): Promise<Exported> => {
    const layout = layoutOf(path, { ...options, name: relation?.label ?? 'export' });
    const destination: Destination = { storage, layout, splitBy, drafts, signal };
    const draft = async (session: Session): Promise<Snapshot & { written: Part[] }> => {
      const snapshot = await takeSnapshot(session, parts, { sql, parameters, visibility });
      return { ...snapshot, written: await writeDrafts(session, snapshot.columns, destination) };
    };
    // A slow destination must not keep a reader's turn from queries.
    const { written, position, notices } = await readers.calling('real', [sql], draft, signal);
    const files = await deliver(written, destination);
    const stale = splitBy === undefined ? [] : await leftOver(destination, files);
    const staleNotices = stale.map((file) => `${file} is from an earlier export: this one has no rows for it.`);
    const emptyNotices = files.length === 0 ? ['There are no rows, and so no files.'] : [];
    return { files, position, notices: [...notices, ...emptyNotices, ...staleNotices] };
  };
  try {
    return await readers.keepOpenFor(store.withDraftFolder(write));
  } catch (error) {
    if (error instanceof FreshetError) throw error;
    throw new FreshetError(`The export failed: ${plainMessage(error)}`, { cause: error });
  } finally {
    storage.close();
  }
}
