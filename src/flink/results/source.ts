// The source of the type flink: the serving deployment's result files. Its tables have no key, because the writers commit
// apart, and so a row's new version may be seen before its old one's removal.

import { statSync } from 'node:fs';
import type { FlinkResultsSettings } from '../../project/flink.ts';
import { isSelected } from '../../sources/selection.ts';
import {
  type ChangeWriter,
  type Position,
  SnapshotNeeded,
  type Source,
  type SourceContext,
  type SourceTable,
} from '../../sources/source.ts';
import { rest } from '../../support/abort.ts';
import { FreshetError } from '../../support/errors.ts';
import { type Deployment, flinkFolder, type Results, readDeployments } from '../deployments.ts';
import { nettedSql, type Part, partsIn, resultsFolder } from './files.ts';

const pollMs = 500;
const bytesAtOnce = 32 << 20;
const rowsBetweenPauses = 500;

/** The deployment, and for each model the number of each writer's last file that was read. */
interface Progress {
  readonly id: string;
  readonly read: Record<string, Record<string, number>>;
}

function tableName({ model }: Results): string {
  return model.replaceAll('.', '_');
}

/** Oldest first, so that a job's rows come before their removal by the job that resumed it. */
function inBatches(parts: readonly Part[]): Part[][] {
  const stated = parts.map((part) => ({ part, stats: statSync(part.path) }));
  stated.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs || a.part.number - b.part.number);
  const batches: Part[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const { part, stats } of stated) {
    if (bytes > bytesAtOnce) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(part);
    bytes += stats.size;
  }
  return batches;
}

export function createResultsSource(
  settings: FlinkResultsSettings,
  { name, projectDir, scratchQuery }: SourceContext,
): Source {
  const folder = flinkFolder(projectDir, settings.folder);
  const chosen = (deployment: Deployment | undefined): Results[] =>
    (deployment?.resources ?? [])
      .filter((it) => it.kind === 'results')
      .filter((it) => isSelected({ ...settings, options: {} }, 'public', tableName(it)));
  let described: Deployment | undefined;

  /** Each table with its files that have not been read, which `progress` then counts as read. */
  const take = (tables: readonly SourceTable[], progress: Progress): { table: SourceTable; parts: Part[] }[] =>
    chosen(described).flatMap((results) => {
      const table = tables.find((it) => it.name === tableName(results));
      if (!table) return [];
      const read = { ...progress.read[results.model] };
      const parts = partsIn(resultsFolder(folder, progress.id, results.folder)).filter(
        ({ writer, number }) => number > (read[writer] ?? -1),
      );
      for (const { writer, number } of parts) read[writer] = Math.max(number, read[writer] ?? -1);
      progress.read[results.model] = read;
      return { table, parts };
    });

  const write = async (table: SourceTable, parts: readonly Part[], into: ChangeWriter): Promise<void> => {
    const writer = into.table(table);
    const rows = await scratchQuery(
      nettedSql(
        parts.map(({ path }) => path),
        table.columns,
      ),
    );
    for (const [index, row] of rows.entries()) {
      const weight = Number(row.pop());
      for (let left = Math.abs(weight); left > 0; left--) {
        if (weight > 0) writer.upsert();
        else writer.delete();
        for (const [column, text] of row.entries()) if (text !== null) writer.setText(column, text);
      }
      if (index % rowsBetweenPauses === 0) await into.room();
    }
  };

  return {
    replays: true,

    async check(): ReturnType<Source['check']> {
      const { serving } = readDeployments(folder);
      const subject = `source ${name}`;
      if (serving) return [{ level: 'ok', subject, message: `${chosen(serving).length} results of ${serving.id}` }];
      return [
        {
          level: 'warning',
          subject,
          place: folder,
          message: 'Nothing is deployed.',
          hint: 'Run `freshet flink deploy`, or correct `folder`.',
        },
      ];
    },

    async describe(known): Promise<SourceTable[]> {
      described = readDeployments(folder).serving;
      if (!described && known.length > 0)
        throw new FreshetError('Nothing is deployed any more.', {
          place: folder,
          hint: 'Mount the folder, deploy again, or remove the source.',
        });
      return chosen(described).map((results) => ({
        schema: name,
        name: tableName(results),
        columns: results.columns,
        key: [],
        version: described?.id,
      }));
    },

    async snapshot(tables, into): Promise<Position> {
      const progress: Progress = { id: described?.id ?? '', read: {} };
      for (const { table, parts } of take(tables, progress)) {
        const netted = nettedSql(
          parts.map(({ path }) => path),
          table.columns,
        );
        into.load(
          table,
          `select * exclude (w, copy) from (select *, unnest(range(w)) as copy from (${netted}))`,
          folder,
        );
      }
      return JSON.stringify(progress);
    },

    async follow(tables, from, into, signal): Promise<void> {
      const progress: Progress = JSON.parse(from);
      for (let isFirst = true; !signal.aborted; isFirst = false) {
        const id = readDeployments(folder).serving?.id ?? '';
        if (id !== progress.id) throw new SnapshotNeeded(`The cluster now serves ${id || 'nothing'}`);
        const news = take(tables, progress).filter(({ parts }) => parts.length > 0);
        if (news.length > 0) {
          into.begin(undefined);
          for (const { table, parts } of news) for (const batch of inBatches(parts)) await write(table, batch, into);
          into.commit(JSON.stringify(progress));
        }
        if (isFirst) into.caughtUp();
        await rest(pollMs, signal);
      }
    },

    // The files are the deployment's, and go with it.
    acknowledge: () => {},
  };
}
