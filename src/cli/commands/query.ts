import { text } from 'node:stream/consumers';
import { EXIT, type ExitStatus, type PrintingOptions } from '../command.ts';
import { resultGrid } from '../output/grid.ts';
import { log } from '../output/log.ts';
import { printResults } from '../output/print.ts';
import { counted } from '../output/words.ts';
import { withWarehouse } from '../with-warehouse.ts';

export async function query(argument: string, options: PrintingOptions): Promise<ExitStatus> {
  const sql = argument === '-' ? await text(process.stdin) : argument;
  const result = await withWarehouse(options, (warehouse) => warehouse.query(sql));
  const grid = resultGrid(result);
  await printResults(options.format, {
    json: result.rows,
    csv: grid,
    table: [grid, `(${counted(result.rows.length, 'row')})`],
  });
  for (const notice of result.notices) log.warn(notice);
  return EXIT.done;
}
