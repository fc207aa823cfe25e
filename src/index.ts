import { findProjectDir } from './project/find.ts';
import type { Warehouse } from './runtime/warehouse.ts';
import { SharedWarehouse } from './server/shared-warehouse.ts';
import type { Finding } from './sources/source.ts';
import { type Reporter, silentReporter } from './support/reporter.ts';

export {
  type ArgumentType,
  defineFunction,
  type FunctionDefinition,
  type ResultType,
} from './functions/define.ts';
export type * from './runtime/warehouse.ts';
export type { Finding } from './sources/source.ts';
export { FreshetError, type Problem, StoreLocked } from './support/errors.ts';
export type { Progress, Reporter } from './support/reporter.ts';

export interface OpenOptions {
  /** Takes logs and progress. Without one, nothing is printed. */
  readonly reporter?: Reporter;
}

/**
 * Opens the project in `dir`. If another process holds its store, reads go through that process.
 *
 * @example
 * const warehouse = await openWarehouse('my-warehouse');
 * await warehouse.run({ once: true });
 * const { rows } = await warehouse.query('select * from customer_totals where customer = $1', ['Acme']);
 * await warehouse.close();
 */
export async function openWarehouse(dir: string, { reporter = silentReporter }: OpenOptions = {}): Promise<Warehouse> {
  return SharedWarehouse.open(findProjectDir(dir), reporter);
}

/** Tests a project's configuration, connections, rights and models, changing nothing. Works while it runs. */
export async function checkProject(dir: string, options: OpenOptions = {}): Promise<Finding[]> {
  // Loaded late, so that a program that only reads through another process never loads DuckDB.
  const runtime = await import('./runtime/check.ts');
  return runtime.checkProject(dir, options);
}
