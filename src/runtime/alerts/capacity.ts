import { statfsSync } from 'node:fs';
import type { AlertSettings } from '../../project/alerts.ts';
import { withDeadline } from '../../support/abort.ts';
import { size } from '../../support/words.ts';
import type { Follower } from '../sources/follower.ts';
import type { Reading } from './ledger.ts';

const defaultRetainedBytes = 2e9;
/** How far back from its limit a figure must go to count as over. */
const margin = 0.2;
const patienceMs = 10_000;

export function readDisk(storeDir: string, project: string, { free_disk: wanted }: AlertSettings): Reading {
  const { bavail, blocks, bsize } = statfsSync(storeDir);
  // Some network file systems have no size.
  if (blocks === 0) return {};
  const [free, least] = [bavail * bsize, wanted ?? Math.min(Math.max((blocks * bsize) / 10, 1e9), 10e9)];
  const subject = { kind: 'disk', part: 'warehouse', name: project } as const;
  if (free >= least) return free < least * (1 + margin) ? { unsure: [subject] } : {};
  return { troubles: [{ ...subject, summary: `has only ${size(free)} free on its disk`, value: free }] };
}

/** Asks the sources' servers how much log they keep, now and then, since each question takes a connection. */
export class RetentionGauge {
  readonly #settings: AlertSettings;
  /** Null for a source that keeps none. */
  readonly #bytes = new Map<string, number | null>();
  #askedAt = Number.NEGATIVE_INFINITY;
  #asking: Promise<unknown> | undefined;

  constructor(settings: AlertSettings) {
    this.#settings = settings;
  }

  /** Resolves once they have answered, or have been given up on. */
  askIfDue(followers: readonly Follower[], now: number, stop: AbortSignal): Promise<unknown> | undefined {
    const { after, ignore } = this.#settings;
    if (this.#asking || ignore.includes('wal') || now - this.#askedAt < Math.min(after * 4, 60_000))
      return this.#asking;
    this.#askedAt = now;
    const ask = async ({ name, source }: Follower, signal: AbortSignal): Promise<void> => {
      try {
        this.#bytes.set(name, (await source.retainedBytes?.(signal)) ?? null);
      } catch {
        this.#bytes.delete(name);
      }
    };
    const askAll = (signal: AbortSignal): Promise<unknown> => Promise.all(followers.map((it) => ask(it, signal)));
    this.#asking = withDeadline(patienceMs, stop, askAll).finally(() => {
      this.#asking = undefined;
    });
    return this.#asking;
  }

  read(followers: readonly Follower[]): Reading[] {
    const most = this.#settings.retained_wal ?? defaultRetainedBytes;
    return followers.map(({ name }) => {
      const [subject, bytes] = [{ kind: 'wal', part: 'source', name } as const, this.#bytes.get(name)];
      if (bytes === null) return {};
      if (bytes === undefined || bytes <= most)
        return (bytes ?? most) > most * (1 - margin) ? { unsure: [subject] } : {};
      return { troubles: [{ ...subject, summary: `keeps ${size(bytes)} of log on its server`, value: bytes }] };
    });
  }
}
