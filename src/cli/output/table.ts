import stringWidth from 'string-width';
import type { Value } from '../../index.ts';
import { colors } from './colors.ts';
import { cellText, type Grid } from './grid.ts';
import { harmless } from './harmless.ts';

/** A wider cell is shown whole and pushes its own row aside, so that one long value does not pad every row. */
const MAX_ALIGNED_WIDTH = 60;
const GAP = '  ';

/** NULL is spelled out; a column that a row does not have is left blank. */
export function* tableLines({ columns, rows }: Grid): Generator<string> {
  const header = columns.map(({ name }) => harmless(name));
  const body = rows.map((row) => columns.map(({ name }) => show(row[name])));
  const widths = header.map((name, index) => {
    const widest = body.reduce((most, cells) => Math.max(most, stringWidth(cells[index] ?? '')), stringWidth(name));
    return Math.min(widest, MAX_ALIGNED_WIDTH);
  });
  const line = (cells: readonly string[]): string =>
    cells
      .map((cell, index) => pad(cell, widths[index] ?? 0, columns[index]?.numeric ? 'right' : 'left'))
      .join(GAP)
      .trimEnd();
  yield colors.bold(line(header));
  yield colors.dim(widths.map((width) => '─'.repeat(width)).join(GAP));
  for (const cells of body) yield line(cells);
}

export function pad(text: string, width: number, align: 'left' | 'right' = 'left'): string {
  const padding = ' '.repeat(Math.max(0, width - stringWidth(text)));
  return align === 'left' ? text + padding : padding + text;
}

function show(value: Value | undefined): string {
  if (value === undefined) return '';
  return value === null ? 'NULL' : harmless(cellText(value));
}
