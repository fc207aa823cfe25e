import type { ChangeWriter, SourceTable } from '../source.ts';
import {
  messageKind,
  readCommitEnd,
  readCommitTime,
  readRelation,
  readRelationOid,
  readRows,
  readTruncatedOids,
  Tuple,
} from './pgoutput.ts';
import { formatPosition, type Lineage, type Lsn } from './position.ts';
import { RowEvents } from './row-events.ts';
import type { SurveyedTable } from './table.ts';

export interface Span {
  readonly lineage: Lineage;
  readonly from: Lsn;
  /** Reaching this is being caught up. */
  readonly goal: Lsn;
}

/** Writes pgoutput's messages as whole transactions, each with the position after it. */
export class Transactions {
  readonly #into: ChangeWriter;
  readonly #lineage: Lineage;
  /** By oid. An administrator's publication may carry other tables, which are passed over. */
  readonly #tables = new Map<number, RowEvents>();
  readonly #oldRow = new Tuple();
  readonly #newRow = new Tuple();
  #position: Lsn;
  #goal: Lsn | undefined;
  #isOpen = false;

  constructor(tables: ReadonlyMap<SurveyedTable, SourceTable>, span: Span, into: ChangeWriter) {
    this.#into = into;
    this.#lineage = span.lineage;
    this.#position = span.from;
    this.#goal = span.goal;
    for (const [table, given] of tables)
      this.#tables.set(table.catalog.root.oid, new RowEvents(table, into.table(given)));
  }

  /** Everything before this has been written. */
  get position(): Lsn {
    return this.#position;
  }

  message(bytes: Buffer, at: number): void {
    const kind = bytes[at];
    switch (kind) {
      case messageKind.insert:
      case messageKind.update:
      case messageKind.delete:
        this.#row(kind, bytes, at);
        break;
      case messageKind.begin:
        this.#isOpen = true;
        this.#into.begin(readCommitTime(bytes, at));
        break;
      case messageKind.commit:
        this.#isOpen = false;
        this.#commit(readCommitEnd(bytes, at));
        break;
      case messageKind.relation:
        this.#tables.get(readRelationOid(bytes, at))?.requireShape(readRelation(bytes, at));
        break;
      case messageKind.truncate:
        for (const oid of readTruncatedOids(bytes, at)) this.#tables.get(oid)?.truncate();
        break;
      case messageKind.type:
      case messageKind.origin:
        break;
      default:
        throw new Error(`PostgreSQL sent a replication message of the unknown kind ${kind}`);
    }
  }

  /** The server has sent every transaction that committed before `lsn`. This is how an idle slot advances. */
  sentUpTo(lsn: Lsn): void {
    if (this.#isOpen) return;
    if (lsn > this.#position) this.#commit(lsn);
    else this.#noteGoal();
  }

  #row(kind: number, bytes: Buffer, at: number): void {
    const table = this.#tables.get(readRelationOid(bytes, at));
    if (!table) return;
    readRows(bytes, at, this.#oldRow, this.#newRow);
    if (kind === messageKind.insert) table.insert(bytes, this.#oldRow, this.#newRow);
    else if (kind === messageKind.update) table.update(bytes, this.#oldRow, this.#newRow);
    else table.delete(bytes, this.#oldRow);
  }

  #commit(lsn: Lsn): void {
    this.#position = lsn;
    this.#into.commit(formatPosition(lsn, this.#lineage));
    this.#noteGoal();
  }

  #noteGoal(): void {
    if (this.#goal === undefined || this.#position < this.#goal) return;
    this.#goal = undefined;
    this.#into.caughtUp();
  }
}
