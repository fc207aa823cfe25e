// What a pivot shows. It travels in the link, so it is checked like any input.
import * as z from 'zod/mini';
import { isNumber, isTime } from '../api/relations.ts';
import type { Relation } from '../api/types.ts';

const GRAINS = ['year', 'quarter', 'month', 'week', 'day', 'hour'] as const;
const SUMMARIES = ['sum', 'avg', 'min', 'max', 'distinct'] as const;
export const MOST = { levels: 8, measures: 12 };

/** A group's value as text, or null for NULL. */
const key = z.nullable(z.string());
const dimension = z.object({ column: z.string(), grain: z.optional(z.enum(GRAINS)) });
const measure = z.union([
  z.object({ summary: z.literal('count') }),
  z.object({ summary: z.enum(SUMMARIES), column: z.string() }),
]);
const slice = z.object({ dimension, keys: z.array(key).check(z.minLength(1)), isExcluding: z.optional(z.boolean()) });

const view = z.object({
  rows: z.array(dimension).check(z.maxLength(MOST.levels)),
  across: z.optional(dimension),
  measures: z.array(measure).check(z.minLength(1), z.maxLength(MOST.measures)),
  slices: z.array(slice),
  /** How many levels are shown for every group. */
  depth: z.int().check(z.minimum(1)),
  /** The groups that are open below that depth, or closed above it. */
  toggled: z.array(z.array(key).check(z.minLength(1))),
  /** By a measure's place, or else by the groups' own values. */
  sort: z.optional(z.object({ measure: z.optional(z.int().check(z.minimum(0))), isDescending: z.boolean() })),
});

export type Key = z.infer<typeof key>;
export type Dimension = z.infer<typeof dimension>;
export type Measure = z.infer<typeof measure>;
export type Slice = z.infer<typeof slice>;
export type View = z.infer<typeof view>;

export interface ViewProps {
  readonly relation: Relation;
  readonly view: View;
  readonly onChange: (view: View) => void;
}

export const isSame = (first: unknown, second: unknown): boolean => JSON.stringify(first) === JSON.stringify(second);

export function dimensionLabel({ column, grain }: Dimension): string {
  return grain ? `${column} by ${grain}` : column;
}

export function measureLabel(measure: Measure): string {
  if (measure.summary === 'count') return 'row count';
  return measure.summary === 'distinct' ? `distinct ${measure.column}` : `${measure.summary} of ${measure.column}`;
}

export function dimensionsOf({ name: column, type }: Relation['columns'][number]): Dimension[] {
  const grains = isTime(type) ? GRAINS.slice(0, type === 'DATE' ? GRAINS.indexOf('day') : undefined) : [];
  return [{ column }, ...grains.map((grain) => ({ column, grain }))];
}

export function measuresOf({ name: column, type }: Relation['columns'][number]): Measure[] {
  return SUMMARIES.slice(isNumber(type) ? 0 : SUMMARIES.indexOf(isTime(type) ? 'min' : 'distinct')).map((summary) => ({
    summary,
    column,
  }));
}

export function startingView({ columns }: Relation): View {
  const rows = columns
    .filter(({ type }) => type === 'VARCHAR')
    .slice(0, 2)
    .map(({ name }) => ({ column: name }));
  const sums = columns.filter(({ type }) => /^(DECIMAL\(.*\)|DOUBLE)$/.test(type)).slice(-2);
  const measures: Measure[] = [
    { summary: 'count' },
    ...sums.map(({ name }): Measure => ({ summary: 'sum', column: name })),
  ];
  return { rows, measures, slices: [], depth: 1, toggled: [] };
}

/** The view in a link, or why it cannot be shown. */
export function readView(text: string, { name, columns }: Relation): View | string {
  try {
    const read = view.parse(JSON.parse(text));
    const used = [...read.rows, read.across ?? {}, ...read.measures, ...read.slices.map((each) => each.dimension)];
    const names = used.flatMap((each) => ('column' in each ? [each.column] : []));
    const missing = names.find((column) => !columns.some((each) => each.name === column));
    return missing === undefined ? read : `The link uses the column "${missing}", which ${name} does not have.`;
  } catch {
    return 'The link is damaged. Part of it may have been cut off.';
  }
}

export function isOpen({ depth, toggled }: View, path: readonly Key[]): boolean {
  return path.length < depth !== toggled.some((each) => isSame(each, path));
}

export function toggle(from: View, path: readonly Key[]): View {
  const others = from.toggled.filter((each) => !isSame(each, path));
  return { ...from, toggled: others.length < from.toggled.length ? others : [...others, [...path]] };
}

/** In the place of any slices of the same dimensions. */
export function withSlices(from: View, added: readonly Slice[]): View {
  const kept = from.slices.filter((old) => !added.some((each) => isSame(each.dimension, old.dimension)));
  return { ...from, slices: [...kept, ...added.filter(({ keys }) => keys.length > 0)] };
}
