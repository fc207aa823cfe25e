import type { TableWriter } from '../sources/source.ts';
import { CellGrid } from '../store/cell-grid.ts';
import { numberColumns, operations } from './events.ts';

/** What all the tables of one source count together. */
export interface EventCounter {
  seq: number;
  bytes: number;
}

export interface BufferedEvents {
  readonly grid: CellGrid;
  readonly firstSeq: number;
  count: number;
  mayTruncate: boolean;
  readonly mayLack: Set<number>;
}

/** Gathers one table's events in memory, laid out as a table of events. */
export class EventBuffer implements TableWriter {
  readonly #counter: EventCounter;
  readonly #columns: number;
  #events: BufferedEvents | undefined;
  #grid!: CellGrid;
  #unchanged = '';

  constructor(counter: EventCounter, columns: number) {
    this.#counter = counter;
    this.#columns = columns;
  }

  /** Hands over what it holds, and starts empty. */
  take(): BufferedEvents | undefined {
    this.#finishEvent();
    const events = this.#events;
    this.#events = undefined;
    return events;
  }

  #finishEvent(): void {
    if (this.#unchanged === '') return;
    this.#grid.setText(0, `,${this.#unchanged}`);
    this.#unchanged = '';
  }

  #start(operation: number): BufferedEvents {
    this.#finishEvent();
    const seq = ++this.#counter.seq;
    if (!this.#events) {
      this.#grid = new CellGrid(numberColumns.length, 1 + this.#columns);
      this.#events = { grid: this.#grid, firstSeq: seq, count: 0, mayTruncate: false, mayLack: new Set() };
    }
    this.#events.count++;
    this.#counter.bytes += this.#grid.addRow();
    this.#grid.setNumber(0, seq);
    this.#grid.setNumber(1, operation);
    return this.#events;
  }

  upsert(): void {
    this.#start(operations.upsert);
  }

  delete(): void {
    this.#start(operations.delete);
  }

  move(): void {
    this.#start(operations.move);
  }

  truncate(): void {
    this.#start(operations.truncate).mayTruncate = true;
  }

  setText(column: number, text: string): void {
    this.#counter.bytes += text.length;
    this.#grid.setText(1 + column, text);
  }

  setBytes(column: number, bytes: Buffer, start: number, end: number): void {
    this.#counter.bytes += end - start;
    this.#grid.setBytes(1 + column, bytes, start, end);
  }

  setUnchanged(column: number): void {
    this.#unchanged += `${column},`;
    this.#events?.mayLack.add(column);
  }
}
