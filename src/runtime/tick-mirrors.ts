import { applyEvents, loadFault, loadRows, refuseRepeatedKeys } from '../mirror/apply.ts';
import { heldEvents, heldName, holdEvents } from '../mirror/held.ts';
import { hidesMore } from '../mirror/history/layout.ts';
import type { Batch } from '../mirror/inbox.ts';
import { keepsHistory, type Mirror } from '../mirror/mirror.ts';
import { createTableSql, relationLabel } from '../sql/table.ts';
import { requestErasure } from '../store/erasure.ts';
import { plainMessage } from '../store/failing-row.ts';
import type { Entry } from './catalog.ts';
import type { Tick } from './tick.ts';
import { describeHistory, retire, tickHistory } from './tick-history.ts';

function currentEntry(source: string, { relation, source: { privacy } }: Mirror): Entry {
  return { source, relation, tables: [relation.table.name], privacy };
}

/** A paused table keeps the rows that it had, unless its shape has changed too. */
async function ensureTable(tick: Tick, label: string, { relation: { table } }: Mirror): Promise<void> {
  if (tick.entries.get(label)?.relation?.table.name === table.name) return;
  await tick.session.run(createTableSql(table));
  tick.record(label, table, { added: 0, removed: 0, isReplaced: true });
}

async function hold(tick: Tick, source: string, mirror: Mirror, batch: Batch | undefined): Promise<void> {
  const label = relationLabel(mirror.relation);
  const { table } = mirror.relation;
  await ensureTable(tick, label, mirror);
  await holdEvents(tick.session, mirror, batch?.events.get(mirror), batch?.isCopy === true);
  const failure = tick.start.failures.get(label);
  const problem = failure ? { message: plainMessage(failure) } : tick.entries.get(label)?.halt?.problem;
  const halt = { cause: 'rows', state: 'paused', problem, positions: tick.positionsOf(label) } as const;
  await tick.save(label, { ...currentEntry(source, mirror), tables: [table.name, heldName(table)], halt });
  if (batch?.isCopy || batch?.events.has(mirror)) tick.touched.add(label);
}

async function copy(tick: Tick, source: string, mirror: Mirror, batch: Batch): Promise<void> {
  const label = relationLabel(mirror.relation);
  const { table } = mirror.relation;
  const { problem } = mirror.source;
  if (problem) {
    await ensureTable(tick, label, mirror);
    const halt = { cause: 'definition', state: 'paused', problem, positions: tick.positionsOf(label) } as const;
    return tick.save(label, { ...currentEntry(source, mirror), halt });
  }
  if (tick.start.failures.has(label)) return hold(tick, source, mirror, batch);
  const file = batch.files.get(mirror);
  const names = table.columns.map(({ name }) => name);
  const text = file ? `(${file.select})` : `(select ${names.map(() => 'null::varchar').join(', ')} where false)`;
  await tick.as(label, async () => {
    const rows = batch.events.get(mirror)?.from ?? `${text} t(${names.join(', ')})`;
    const loading = loadRows(tick.session, mirror, rows, tick.rowCount(table));
    tick.record(label, table, await loading.catch((error) => Promise.reject(file ? loadFault(mirror, error) : error)));
    if (file) await refuseRepeatedKeys(tick.session, mirror);
  });
  await tick.save(label, currentEntry(source, mirror));
}

async function follow(tick: Tick, source: string, mirror: Mirror, batch: Batch | undefined): Promise<void> {
  const { session } = tick;
  const label = relationLabel(mirror.relation);
  const { table } = mirror.relation;
  const isHolding = tick.entries.get(label)?.halt?.cause === 'rows';
  const hasFailed = tick.start.failures.has(label);
  const resumes = isHolding && !hasFailed && tick.start.resuming.has(label);
  const arrived = batch?.events.get(mirror);
  if (hasFailed || (isHolding && arrived)) await hold(tick, source, mirror, batch);
  const events = resumes ? await heldEvents(session, mirror) : arrived;
  const isPaused = hasFailed || (isHolding && !resumes) || mirror.source.problem !== undefined;
  if (mirror.history) await tickHistory(tick, mirror, batch, isPaused ? 'paused' : events);
  if (!events || isPaused) return;
  await tick.as(label, async () =>
    tick.record(label, table, await applyEvents(session, mirror, events, tick.columnsRead(table))),
  );
  if (resumes) await tick.save(label, currentEntry(source, mirror));
}

/** Whether the store holds values of these tables that are now to be hidden. */
export function holdsValuesToHide(entries: ReadonlyMap<string, Entry>, mirrors: readonly Mirror[]): boolean {
  const wanted = new Map(mirrors.map(({ relation, source }) => [relationLabel(relation), source.privacy ?? []]));
  return [...entries].some(([label, { history, privacy = [] }]) =>
    hidesMore(wanted.get(history?.layout.of ?? label) ?? [], history?.layout.privacy ?? privacy),
  );
}

/** Such values may be in any model, even one that can no longer be built, and in the file's free blocks. */
async function eraseDerivedValues(tick: Tick): Promise<void> {
  for (const [label, { source }] of [...tick.entries]) if (source === undefined) await tick.save(label, undefined);
  await requestErasure(tick.session);
}

/** Brings one source's tables to the end of its batch, if it has one. */
export async function tickMirrors(
  tick: Tick,
  source: string,
  mirrors: readonly Mirror[],
  batch: Batch | undefined,
): Promise<void> {
  if (!batch?.isSnapshot) {
    for (const mirror of mirrors) await follow(tick, source, mirror, batch);
    return;
  }
  if (holdsValuesToHide(tick.entries, mirrors)) await eraseDerivedValues(tick);
  const tables = mirrors.map(({ relation }) => relationLabel(relation));
  const histories = mirrors.filter(keepsHistory).map(({ relation }) => relationLabel(relation));
  for (const [label, entry] of [...tick.entries]) {
    const isWanted = entry.history ? histories.includes(entry.history.layout.of) : tables.includes(label);
    if (entry.source === source && !isWanted) await retire(tick, label);
  }
  for (const mirror of mirrors) {
    if (batch.isCopy) await copy(tick, source, mirror, batch);
    await describeHistory(tick, source, mirror, batch);
    await tickHistory(tick, mirror, batch, tick.entries.get(mirror.relation.table.label)?.halt && 'paused');
  }
}
