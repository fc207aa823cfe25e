import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Problem } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { Survey } from '../events/survey.ts';
import type { EventTables } from '../events/tables.ts';
import type { EventFiles } from './event-files.ts';
import { LineParcel } from './line-parcel.ts';
import { readBlock } from './lines.ts';

interface Sample {
  readonly files: EventFiles;
  readonly tables: EventTables;
  /** Of events that name none. */
  readonly table: string | undefined;
  /** Given how much has been read. */
  readonly isDone: (megabytes: number) => boolean;
  readonly reporter: Reporter;
}

/** Learns the tables that the first events describe. Gives the first unreadable one. */
export async function readSample({ files, tables, table, isDone, reporter }: Sample): Promise<Problem | undefined> {
  const survey = new Survey(tables, reporter);
  const parcel = new LineParcel(tables, table);
  let read = 0;
  let first: Problem | undefined;
  for (const { name } of files.list()) {
    for (let [offset, line] = [0, 0]; !isDone(read / 2 ** 20); await nextTurn()) {
      const { bytes, isWhole } = readBlock(files.pathOf(name), offset);
      if (!isWhole) break;
      const text = parcel.open(bytes);
      for (let start = 0; start < text.length; ) {
        start = parcel.take(text, start);
        line++;
        const event = survey.decode(parcel);
        if (event.kind === 'change' && event.fault)
          first ??= { ...event.fault, place: `${files.placeOf(name)}:${line}` };
      }
      offset += bytes.length;
      read += bytes.length;
    }
  }
  return first;
}
