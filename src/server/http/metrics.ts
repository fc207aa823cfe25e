import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Status } from '../../runtime/warehouse.ts';
import { memoryLimit } from '../../support/memory.ts';
import type { Context } from './context.ts';

const BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

const SOURCE_STATES = ['stopped', 'copying', 'following', 'retrying'];
const RELATION_STATES = ['current', 'lagged', 'paused', 'pending'];
const DELIVERY_STATES = ['pending', 'loading', 'resyncing', 'behind', 'current', 'retrying'];

type Labels = Readonly<Record<string, string>>;

/** One scrape's samples. Made anew each time, so that what has been removed from the project leaves no series. */
class Samples {
  readonly registry = new Registry();

  /** A name that ends in `_total` is a counter. A value that is not known has no sample. */
  add(suffix: string, help: string, value: number | boolean | null | undefined, labels: Labels = {}): void {
    if (value === null || value === undefined) return;
    const name = `freshet_${suffix}`;
    const Kind = name.endsWith('_total') ? Counter : Gauge;
    const metric =
      (this.registry.getSingleMetric(name) as Counter | undefined) ??
      new Kind({ name, help, labelNames: Object.keys(labels), registers: [this.registry] });
    metric.inc(labels, Number(value));
  }

  addState(suffix: string, states: readonly string[], actual: string, labels: Labels): void {
    for (const state of states)
      this.add(suffix, '1 for the state that it is in.', state === actual, { ...labels, state });
  }
}

function seconds(ms: number | null): number | null {
  return ms === null ? null : ms / 1000;
}

function addParts(samples: Samples, { tick, sources, tables, models, tests, sinks }: Status): void {
  samples.add('tick', 'The number of the last tick.', tick);
  for (const { name: source, state, lagMs, retainedBytes } of sources) {
    samples.addState('source_state', SOURCE_STATES, state, { source });
    samples.add('source_lag_seconds', 'From commit until visible, in its last tick.', seconds(lagMs), { source });
    samples.add('source_retained_bytes', 'The log that its server keeps for Freshet.', retainedBytes, { source });
  }
  for (const { name: relation, state, rows, lastCheck } of [...tables, ...models]) {
    samples.addState('relation_state', RELATION_STATES, state, { relation });
    samples.add('relation_rows', 'The rows that it stores.', rows, { relation });
    if (!lastCheck) continue;
    samples.add('check_mismatch', '1 if its last check left a difference.', lastCheck.result === 'mismatch', {
      relation,
    });
    samples.add('check_timestamp_seconds', 'When it was last checked.', Date.parse(lastCheck.at) / 1000, { relation });
  }
  for (const { name: test, severity, result } of tests)
    samples.add('test_failing', '1 if it warns or fails.', result && result !== 'pass', { test, severity });
  for (const { name: sink, relations } of sinks) {
    for (const { name: relation, state, lagMs } of relations) {
      samples.addState('sink_state', DELIVERY_STATES, state, { sink, relation });
      samples.add('sink_lag_seconds', 'Since it was last known to be current.', seconds(lagMs), { sink, relation });
    }
  }
}

function addAlerts(samples: Samples, { alerts }: Status): void {
  samples.add('alerts_firing', 'How many alerts fire.', alerts?.firing.length);
  samples.add('alerts_unsent', 'Changes of alerts that the webhook has yet to take.', alerts?.unsent);
  for (const { kind, part, name } of alerts?.firing ?? [])
    samples.add('alert', '1 while it fires.', 1, { kind, part, name });
}

function addWork(samples: Samples, { tables, models, tests }: Status, { activity, serving }: Context): void {
  samples.add('ticks_total', 'Ticks that changed something.', activity.totals.ticks);
  samples.add('changes_total', 'Row changes applied.', activity.totals.changes);
  const present = new Set([...tables, ...models, ...tests].map(({ name }) => name));
  for (const [relation, { added, removed, totalMs }] of activity.relations) {
    if (!present.has(relation)) continue;
    samples.add('relation_rows_added_total', 'Rows that came. An updated row goes and comes.', added, { relation });
    samples.add('relation_rows_removed_total', 'Rows that went.', removed, { relation });
    samples.add('relation_work_seconds_total', 'The time that ticks spent on it.', totalMs / 1000, { relation });
  }
  const { sessions, subscribers, queries, lookUps, lookUpMisses } = serving.counters();
  samples.add('sessions', "Readers' open sessions.", sessions);
  samples.add('subscribers', 'Open subscriptions.', subscribers);
  samples.add('queries_total', "Readers' statements.", queries);
  samples.add('look_ups_total', 'Look-ups by key.', lookUps);
  samples.add('look_up_misses_total', 'Look-ups that were not answered from memory.', lookUpMisses);
  samples.add('resident_memory_bytes', "The process's memory.", process.memoryUsage.rss());
  samples.add('memory_limit_bytes', 'The most that it is to have.', memoryLimit());
  const { user, system } = process.cpuUsage();
  samples.add('cpu_seconds_total', "The process's CPU time.", (user + system) / 1e6);
}

/** The histograms count from the first scrape. */
export function createScraper(context: Context, status: () => Promise<Status>): () => Promise<string> {
  const histogram = (name: string, help: string): Histogram =>
    new Histogram({ name, help, buckets: BUCKETS, registers: [] });
  const durations = histogram('freshet_tick_duration_seconds', 'How long ticks take.');
  const lags = histogram('freshet_tick_lag_seconds', "From the commit of a tick's oldest change until it is visible.");
  context.activity.listeners.add(({ durationMs, lagMs }) => {
    durations.observe(durationMs / 1000);
    lags.observe(lagMs / 1000);
  });
  return async () => {
    const samples = new Samples();
    const current = await status();
    addParts(samples, current);
    addAlerts(samples, current);
    addWork(samples, current, context);
    for (const metric of [durations, lags]) samples.registry.registerMetric(metric);
    return samples.registry.metrics();
  };
}
