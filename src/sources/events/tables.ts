import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { EventSettings } from '../../project/sources/events.ts';
import type { Problem } from '../../support/errors.ts';
import { hiddenColumns, isSelected, warehouseSchema } from '../selection.ts';
import { type KnownTable, type SourceContext, type SourceTable, TablesChanged } from '../source.ts';
import type { EventTable, Origin } from './event.ts';
import { labelOf } from './labels.ts';
import { rejectsTable } from './rejects.ts';
import { toEventTable } from './schema/event-table.ts';
import { type DeclaredTable, readSchemaFile } from './schema/schema-file.ts';
import { type Shape, sameName } from './schema/shape.ts';

/** Why a table waits at an unreadable event. */
interface Pause {
  readonly problem: Problem;
  /** Whether the event may have been corrected. */
  readonly isOutdated?: () => boolean;
}

/** What decoding needs of them. */
export type TablesInView = Pick<EventTables, 'settings' | 'declared' | 'selected' | 'shapeOf' | 'learn'> & {
  readonly context: Pick<SourceContext, 'reporter'>;
};

/** The tables of a source of events: those that its schema file declares, and those that its events have described. */
export class EventTables {
  readonly settings: EventSettings;
  readonly context: SourceContext;
  declared: readonly DeclaredTable[] = [];
  /** By their labels in the warehouse. These are newer than what the store has, until it has taken them. */
  readonly #shapes = new Map<string, Shape>();
  /** By label. They last only as long as the process, so every start tries the event again. */
  readonly pauses = new Map<string, Pause>();
  #schemaStamp = '';

  constructor(settings: EventSettings, context: SourceContext) {
    this.settings = settings;
    this.context = context;
  }

  async refresh(known: readonly KnownTable[]): Promise<void> {
    const { schema } = this.settings;
    if (this.#mayBeCured) this.pauses.clear();
    this.#schemaStamp = this.#stamp();
    this.declared = schema === undefined ? [] : await readSchemaFile(schema, this.context);
    for (const table of known) {
      if (table.memo && !this.#shapes.has(labelOf(table))) this.#shapes.set(labelOf(table), JSON.parse(table.memo));
    }
    for (const [label, { schema, name, isOfDatabase }] of this.#shapes) {
      const isDeclared = this.declared.some(
        (table) =>
          sameName(table.name, name) && (sameName(table.schema, schema) || (isOfDatabase && table.schema === 'public')),
      );
      if (isDeclared) this.#shapes.delete(label);
    }
  }

  /** Following starts again without the tables' events, so that none is left with a part of a transaction. */
  pause(paused: readonly EventTable[], pause: Pause): never {
    for (const { table } of paused) this.pauses.set(labelOf(table), pause);
    throw new TablesChanged(pause.problem.message);
  }

  /** Starts again if a paused table's event, or the schema file, has been edited. */
  retryIfCured(): void {
    if (this.pauses.size > 0 && this.#mayBeCured) throw new TablesChanged('A paused table may be readable');
  }

  get #mayBeCured(): boolean {
    return this.#stamp() !== this.#schemaStamp || [...this.pauses.values()].some(({ isOutdated }) => isOutdated?.());
  }

  #stamp(): string {
    if (this.settings.schema === undefined) return '';
    const stats = statSync(resolve(this.context.projectDir, this.settings.schema), { throwIfNoEntry: false });
    return `${stats?.size} ${stats?.mtimeMs}`;
  }

  /** Whether the events of a table that was once left out would now be learned from. */
  lacks({ schema, name }: Origin): boolean {
    const isKnown = [...this.#shapes.values()].some(
      (shape) => sameName(shape.schema, schema) && sameName(shape.name, name),
    );
    return this.settings.schema === undefined && !isKnown && isSelected(this.settings, schema, name);
  }

  shapeOf({ table }: EventTable): Shape | undefined {
    return this.#shapes.get(labelOf(table));
  }

  learn(shape: Shape): void {
    const label = labelOf({ schema: warehouseSchema(this.context.name, shape.schema), name: shape.name });
    this.#shapes.set(label, shape);
    this.pauses.delete(label);
  }

  get selected(): EventTable[] {
    const convert = (table: DeclaredTable): EventTable => toEventTable(table, this.settings, this.context.name);
    const isChosen = ({ schema, name }: DeclaredTable): boolean => isSelected(this.settings, schema, name);
    const learned = [...this.#shapes.values()].filter(isChosen).map((shape) => {
      const own = convert(shape);
      return { ...own, table: { ...own.table, memo: JSON.stringify(shape) } };
    });
    return [...this.declared.filter(isChosen).map(convert), ...learned];
  }

  describe(): SourceTable[] {
    const rejects = this.settings.unreadable === 'reject' ? [rejectsTable(this.context.name, this.settings)] : [];
    return [...this.selected.map(({ table }) => table), ...rejects];
  }

  /** Whether the options name a table or column that no event has described, so that the runtime would refuse them. */
  get isAwaiting(): boolean {
    const known = [...this.declared, ...this.#shapes.values()];
    return Object.entries(this.settings.options).some(([label, options]) => {
      const hidden = hiddenColumns(options);
      const named = known.filter((table) => table.name === label || labelOf(table) === label);
      if (named.length === 0) return options.history || options.deletes === 'keep' || hidden.length > 0;
      const learned = named.filter((table) => !this.declared.includes(table));
      return learned.some(({ columns }) => !hidden.every((name) => columns.some((column) => column.name === name)));
    });
  }

  /** Those of `wanted` that can be followed, each holding the caller's own object, by which writers know it. */
  among(wanted: readonly SourceTable[]): EventTable[] {
    const byLabel = new Map(wanted.map((table) => [labelOf(table), table]));
    return this.selected.flatMap((own) => {
      const table = byLabel.get(labelOf(own.table));
      return table && !table.problem ? { ...own, table } : [];
    });
  }
}
