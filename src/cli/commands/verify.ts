import type { Row, Verification } from '../../index.ts';
import { EXIT, type ExitStatus, type Format, type PrintingOptions } from '../command.ts';
import { colors } from '../output/colors.ts';
import { numberColumns, textColumns } from '../output/grid.ts';
import { harmless, harmlessLines } from '../output/harmless.ts';
import { type Block, printResults } from '../output/print.ts';
import { counted, grouped } from '../output/words.ts';
import { withWarehouse } from '../with-warehouse.ts';

const SUMMARY_COLUMNS = [...textColumns('model', 'result'), ...numberColumns('rows', 'missing', 'extra')];

export async function verify(models: readonly string[], options: PrintingOptions): Promise<ExitStatus> {
  const chosen = models.length > 0 ? models : undefined;
  return printVerifications(await withWarehouse(options, (warehouse) => warehouse.verify(chosen)), options.format);
}

export async function printVerifications(verifications: readonly Verification[], format: Format): Promise<ExitStatus> {
  const summaries = verifications.map(({ model, result, rows, missing, extra }) => ({
    model,
    result,
    rows: grouped(rows),
    missing: grouped(missing),
    extra: grouped(extra),
  }));
  await printResults(format, {
    json: verifications,
    csv: {
      columns: [...SUMMARY_COLUMNS, ...textColumns('note', 'difference', 'row')],
      rows: verifications.flatMap(differenceRows),
    },
    table: [{ columns: SUMMARY_COLUMNS, rows: summaries }, ...verifications.flatMap(details)],
  });
  return verifications.some(({ result }) => result === 'mismatch') ? EXIT.failed : EXIT.done;
}

function details({ model, missing, extra, differences, note }: Verification): Block[] {
  const notes = note ? ['', harmlessLines(`${model}: ${note}`)] : [];
  const [first] = differences;
  if (!first) return notes;
  const cut = differences.length < missing + extra ? ` The first ${differences.length}:` : '';
  const names = Object.keys(first.row);
  // The heading of the added column must not be one of the model's own.
  let label = 'difference';
  while (names.includes(label)) label += '_';
  return [
    ...notes,
    '',
    colors.red(`${harmless(model)} lacks ${counted(missing, 'row')} and has ${grouped(extra)} too many.${cut}`),
    { columns: textColumns(label, ...names), rows: differences.map(({ kind, row }) => ({ ...row, [label]: kind })) },
  ];
}

function differenceRows({ differences, ...summary }: Verification): Row[] {
  if (differences.length === 0) return [summary];
  return differences.map(({ kind, row }) => ({ ...summary, difference: kind, row }));
}
