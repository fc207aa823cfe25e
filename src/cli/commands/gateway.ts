import { once } from 'node:events';
import { type PromoteOptions, startGateway } from '../../index.ts';
import { EXIT, type ExitStatus, type ProjectOptions } from '../command.ts';
import { announce } from '../output/addresses.ts';
import { log } from '../output/log.ts';
import { exitSoon } from '../stop-deadline.ts';
import { withWarehouse } from '../with-warehouse.ts';

export async function gateway(options: ProjectOptions, signal: AbortSignal): Promise<ExitStatus> {
  const { addresses, close } = await startGateway(options.project ?? '.', { reporter: log });
  announce(addresses);
  if (!signal.aborted) await once(signal, 'abort');
  await close();
  exitSoon();
  return EXIT.done;
}

export async function promote(options: ProjectOptions & PromoteOptions): Promise<ExitStatus> {
  const { name } = await withWarehouse(options, (warehouse) => warehouse.promote({ force: options.force }));
  log.info(`${name} is the primary.`);
  return EXIT.done;
}
