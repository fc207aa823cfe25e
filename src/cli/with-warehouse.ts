import { openWarehouse, type Warehouse } from '../index.ts';
import type { ProjectOptions } from './command.ts';
import { log } from './output/log.ts';

/** Closes the warehouse before returning, so that a slow reader of the results does not keep the store held. */
export async function withWarehouse<T>(options: ProjectOptions, use: (warehouse: Warehouse) => Promise<T>): Promise<T> {
  const warehouse = await openWarehouse(options.project ?? '.', { reporter: log });
  try {
    return await use(warehouse);
  } finally {
    await warehouse.close();
  }
}
