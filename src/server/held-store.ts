import type { RunOptions, Warehouse } from '../runtime/warehouse.ts';
import { toProblem } from '../support/errors.ts';
import type { Reporter } from '../support/reporter.ts';
import type { Listeners } from './listeners.ts';
import { forwardCalls, type Service } from './protocol.ts';
import { serve } from './serve.ts';

export interface HeldStore extends Service, Pick<Warehouse, 'run' | 'close'> {}

/** Opens the store in this process and serves it to others. Throws `StoreLocked` if it has a holder already. */
export async function holdStore(projectDir: string, reporter: Reporter): Promise<HeldStore> {
  // Loaded late, so that a process that only reads through another never loads DuckDB.
  const { openOwnWarehouse } = await import('../runtime/copies/kept-warehouse.ts');
  const { readSettings } = await import('../project/settings-file.ts');
  const { name: projectName, serve: settings } = await readSettings(projectDir, true);
  const local = await openOwnWarehouse(projectDir, { reporter });
  let runs = 0;
  let isClosed = false;
  let listeners: Listeners | undefined;
  const service: Service = {
    holder: async () => ({ pid: process.pid, running: runs > 0, addresses: listeners?.addresses }),
    ...forwardCalls((call, args) => Reflect.apply(local[call], local, args)),
    stream: (...args) => local.stream(...args),
    subscribe: (...args) => local.subscribe(...args),
  };
  // Some file systems cannot hold a socket, which is no reason to leave the sources unfollowed.
  const socketServer = await serve(projectDir, service).catch((error: unknown) => {
    reporter.warn(`Other processes cannot read the warehouse while this one has it open: ${toProblem(error).message}`);
  });
  const runAndListen = async (options: RunOptions): Promise<void> => {
    const protocols = (['http', 'postgres'] as const).filter((protocol) => {
      const address = settings[protocol];
      return address && (options.serve ?? !address.isDefault);
    });
    // A second run is about to be refused.
    if (options.once || protocols.length === 0 || runs > 1) return local.run(options);
    const { startListeners } = await import('./listeners.ts');
    if (isClosed) return;
    const premises = { projectDir, projectName, settings, serving: await local.serving(), calls: local, reporter };
    // First, so that no token is honoured which the pair has since revoked.
    await premises.serving.pair?.join();
    listeners = await startListeners(protocols, premises);
    try {
      if (isClosed) return;
      options.onListening?.(listeners.addresses);
      await local.run(options);
    } finally {
      await listeners.stop();
      listeners = undefined;
    }
  };
  return {
    ...service,
    async run(options: RunOptions = {}): Promise<void> {
      runs++;
      try {
        await runAndListen(options);
      } finally {
        runs--;
      }
    },
    async close(): Promise<void> {
      isClosed = true;
      // The socket goes first: once the store is released, the path belongs to its next holder.
      try {
        await Promise.all([socketServer?.stop(), listeners?.stop()]);
      } finally {
        await local.close();
      }
    },
  };
}
