import type { Row } from '../../index.ts';
import { colors } from '../output/colors.ts';
import { pad } from '../output/table.ts';

const ARROW_MS = 1500;
const NAME_WIDTH = 12;
const SCORE_WIDTH = 6;
const BOARD_WIDTH = '10 ▲ '.length + NAME_WIDTH + 1 + SCORE_WIDTH;
const GAP = '   ';

const compact = new Intl.NumberFormat('en', {
  notation: 'compact',
  minimumSignificantDigits: 4,
  maximumSignificantDigits: 4,
});

interface Entry {
  readonly name: string;
  readonly score: number;
  /** Its last change of rank. */
  readonly move?: { readonly up: boolean; readonly at: number };
}

/** Rankings side by side, with an arrow on whatever has just moved. */
export class Boards {
  #boards = new Map<string, Entry[]>();

  update(rows: readonly Row[]): void {
    const boards = new Map<string, Entry[]>();
    for (const row of rows) {
      const [title, name] = [String(row.board), String(row.name)];
      const entries = boards.get(title) ?? [];
      boards.set(title, entries);
      entries.push({ name, score: Number(row.score), move: this.#move(title, name, entries.length) });
    }
    this.#boards = boards;
  }

  lines(width: number): string[] {
    const fitting = Math.max(1, Math.floor((width + GAP.length) / (BOARD_WIDTH + GAP.length)));
    const columns = Array.from(this.#boards, ([title, entries]) => [
      colors.cyan(title),
      colors.dim('─'.repeat(BOARD_WIDTH)),
      ...entries.map(entryLine),
    ]).slice(0, fitting);
    const height = Math.max(0, ...columns.map((column) => column.length));
    return Array.from({ length: height }, (_, index) =>
      columns
        .map((column) => pad(column[index] ?? '', BOARD_WIDTH))
        .join(GAP)
        .trimEnd(),
    );
  }

  #move(title: string, name: string, rank: number): Entry['move'] {
    const before = this.#boards.get(title);
    if (!before) return undefined;
    const oldRank = before.findIndex((entry) => entry.name === name);
    return oldRank === rank ? before[rank]?.move : { up: oldRank < 0 || rank < oldRank, at: performance.now() };
  }
}

function entryLine({ name, score, move }: Entry, index: number): string {
  const moved = move !== undefined && performance.now() - move.at < ARROW_MS;
  const arrow = move?.up ? colors.green('▲') : colors.red('▼');
  const rank = colors.dim(String(index + 1).padStart(2));
  return `${rank} ${moved ? arrow : ' '} ${pad(name, NAME_WIDTH)} ${compact.format(score).padStart(SCORE_WIDTH)}`;
}
