import type { MarketplaceOptions } from '../examples/marketplace/index.ts';
import { report } from './figures.ts';
import { type FlinkFigures, type FlinkJob, flinkJobs, timeFlink, writeEvents } from './flink-job.ts';
import { inScratchFolder } from './measure.ts';

/** The generated job against one written by hand, with the same options, and then as it is deployed. */
export function benchFlink(options: MarketplaceOptions, changes: number, only?: readonly string[]): Promise<void> {
  return inScratchFolder(async (dir) => {
    const events = await writeEvents(dir, options, changes);
    const results = new Map<FlinkJob, FlinkFigures>();
    for (const name of flinkJobs.filter((it) => only?.includes(it) ?? true)) {
      const figures = await timeFlink(name, events);
      report(`flink ${name}`, figures);
      results.set(name, figures);
    }
    const [generated, byHand] = [results.get('generated'), results.get('by-hand')];
    if (generated && byHand)
      report('flink generated/by-hand', {
        backfill: byHand.backfill_s / generated.backfill_s,
        changes: generated.changes_per_s / byHand.changes_per_s,
        changes_per_core: generated.changes_per_core_s / byHand.changes_per_core_s,
      });
    const deployed = results.get('rocksdb');
    // By the method of docs/flink.md.
    if (deployed?.state_bytes_per_order)
      report('flink billion', {
        cores_for_100k_changes: (2 * 100_000) / deployed.changes_per_core_s,
        disk_gb: 4 * deployed.state_bytes_per_order,
        load_core_hours: 1e9 / deployed.backfill_orders_per_core_s / 3600,
      });
  });
}
