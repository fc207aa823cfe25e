// A masked clone keeps only what is known to be safe: the sources' tables and histories, under their masks.

import { randomBytes } from 'node:crypto';
import { holdsDocuments } from '../../documents/raw.ts';
import type { HistoryLayout } from '../../mirror/history/layout.ts';
import { suggest } from '../../project/nearest.ts';
import type { Project } from '../../project/project.ts';
import type { MaskSetting } from '../../project/sources/common.ts';
import { REJECTS } from '../../sources/events/rejects.ts';
import { revealingColumns } from '../../sources/privacy/generated.ts';
import { Screen } from '../../sources/privacy/screen.ts';
import type { SourceColumn } from '../../sources/source.ts';
import { quoteName } from '../../sql/quote.ts';
import { internalSchema, type Relation, storedName, visibleKey } from '../../sql/table.ts';
import type { Session } from '../../store/session.ts';
import { FreshetError } from '../../support/errors.ts';
import {
  createCatalog,
  type Entry,
  ingestedPosition,
  loadCatalog,
  saveEntries,
  saveProgress,
  showEntry,
  tablesInUse,
} from '../catalog.ts';
import { documentInputs } from '../documents/inputs.ts';

type Masks = NonNullable<Project['clone']>['mask'];
/** By stored column. One with no `mask` is emptied. */
type Rewrites = ReadonlyMap<string, Pick<SourceColumn, 'type' | 'mask'>>;

function refuse(message: string, hint: string): never {
  throw new FreshetError(message, { place: 'freshet.yaml', hint });
}

/** The table's masked columns, by name. */
function maskedColumns(
  entries: ReadonlyMap<string, Entry>,
  [label, mask]: [string, Masks[string]],
  project: Project,
  key: string,
): Map<string, SourceColumn> {
  const tables = [...entries].flatMap(([name, { shape }]) => (shape ? name : []));
  const { relation, shape } = entries.get(label) ?? {};
  if (!relation || !shape)
    refuse(
      `clone.mask names ${label}, which is not a stored table of a source.`,
      suggest(label, tables, 'Name the table that the values come from. Its history and models are masked with it.'),
    );
  const columns = relation.columns.slice(0, shape.columns.length);
  if (documentInputs(project, entries).some((input) => input.label === label))
    refuse(`Tables are derived from the documents in ${label}, and a clone cannot mask those.`, 'Remove that mask.');
  const keyNames = visibleKey(relation);
  // Emptied rather than left out, so that models still compile.
  const generated = [...revealingColumns(shape.columns, { mask }).keys()].map((name): [string, MaskSetting] => [
    name,
    keyNames.includes(name) ? 'pseudonym' : null,
  ]);
  const screen = new Screen(
    { ...relation, columns, key: keyNames },
    { mask: { ...mask, ...Object.fromEntries(generated) } },
    key,
  );
  return new Map(screen.table.columns.flatMap((column) => (column.mask ? [[column.name, column]] : [])));
}

/** A column that the table no longer has may be a masked one under an earlier name or type. */
function historyRewrites(layout: HistoryLayout, table: Relation, masked: Map<string, SourceColumn>): Rewrites {
  const names = layout.columns.map(({ name }) => name);
  return new Map(
    layout.columns.flatMap(({ name, type }, index) => {
      const isCurrent = names.indexOf(name) === index && table.columns.some((column) => column.name === name);
      const rewrite = isCurrent ? masked.get(name) : { type };
      return rewrite ? [[`c${index}`, rewrite]] : [];
    }),
  );
}

function tableRewrites({ columns }: Relation, masked: Map<string, SourceColumn>): Rewrites {
  return new Map(
    columns.flatMap(({ name, stored }) => {
      const column = masked.get(name);
      return column ? [[stored, column]] : [];
    }),
  );
}

/** A message that was rejected is whole, and may be of any of its source's tables. */
function rejectsRewrites({ columns }: Relation): Rewrites {
  return new Map(columns.flatMap(({ name, stored, type }) => (name === 'message' ? [[stored, { type }]] : [])));
}

async function rewrite(session: Session, relation: Relation, rewrites: Rewrites): Promise<Relation> {
  if (rewrites.size === 0) return relation;
  const { table } = relation;
  const values = [...rewrites].map(
    ([name, { type, mask }]) => `cast(${mask?.sql(`${name}::varchar`) ?? 'null'} as ${type}) as ${name}`,
  );
  const stored = storedName(table);
  await session.run(`create or replace table ${stored} as select * replace (${values.join(', ')}) from ${stored}`);
  const retyped = <T extends { type: string }>(column: T, name: string): T => ({
    ...column,
    type: rewrites.get(name)?.type ?? column.type,
  });
  return {
    ...relation,
    table: { ...table, columns: table.columns.map((column) => retyped(column, column.name)) },
    columns: relation.columns.map((column) => retyped(column, column.stored)),
  };
}

/** Problems quote rows, held events are rows, and a memo or a position may be a row's cursor. */
function bare({ source, known, relation, shape, history, derived, tables, halt }: Entry): Entry {
  const problem = { message: 'It was not current when it was cloned.' };
  return {
    source,
    known: known && { ...known, memo: holdsDocuments(known) ? known.memo : undefined },
    relation,
    shape,
    history: history && { layout: history.layout },
    derived,
    tables: derived || !relation ? tables : [relation.table.name],
    halt: halt && { cause: 'definition', state: halt.state, problem, positions: {} },
  };
}

/** Masks a store that nothing else has open, and drops its models. The old bytes stay in its free blocks. */
export async function maskStore(session: Session, project: Project): Promise<string[]> {
  const key = project.pseudonymKey ?? randomBytes(32).toString('hex');
  const rules = Object.entries(project.clone?.mask ?? {});
  const { entries: before, ...progress } = await loadCatalog(session);
  const masked = new Map(rules.map((rule) => [rule[0], maskedColumns(before, rule, project, key)]));
  const maskedSources = new Set(rules.map(([label]) => before.get(label)?.source));
  const rewritesOf = (label: string, { source, history }: Entry, relation: Relation): Rewrites => {
    if (label === `${source}.${REJECTS}` && maskedSources.has(source)) return rejectsRewrites(relation);
    const of = history?.layout.of ?? label;
    const [columns, table] = [masked.get(of), before.get(of)?.relation];
    if (!columns || !table) return new Map();
    return history ? historyRewrites(history.layout, table, columns) : tableRewrites(table, columns);
  };
  const entries = new Map<string, Entry>();
  for (const [label, old] of before) {
    // A job's table or a frozen copy was made from the raw values.
    const isKept = old.source !== undefined && !old.isOwn && (old.relation !== undefined || old.derived !== undefined);
    let entry = isKept ? bare(old) : undefined;
    if (entry?.relation)
      entry = { ...entry, relation: await rewrite(session, entry.relation, rewritesOf(label, old, entry.relation)) };
    await showEntry(session, entry, old, []);
    if (entry) entries.set(label, entry);
  }
  const kept = tablesInUse({ entries });
  const stored = await session.rows(
    `select table_name from duckdb_tables() where database_name = current_database() and schema_name = '${internalSchema}'`,
  );
  for (const name of stored.map(([name]) => String(name)))
    if (!kept.has(name)) await session.run(`drop table ${quoteName(internalSchema, name)}`);
  await createCatalog(session);
  await saveEntries(session, { entries }, [...entries.keys()]);
  const positions = Object.entries(progress.positions).map(([source, position]) => [
    source,
    position === ingestedPosition || source.startsWith('_') ? position : 'masked',
  ]);
  await saveProgress(session, { ...progress, positions: Object.fromEntries(positions), recomputed: {} });
  return [...masked].flatMap(([label, columns]) => [...columns.keys()].map((name) => `${label}.${name}`));
}
