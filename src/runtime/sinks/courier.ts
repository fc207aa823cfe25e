import pLimit from 'p-limit';
import type { SinkSettings } from '../../project/sinks/index.ts';
import type { Sink } from '../../sinks/sink.ts';
import { Silence } from '../../support/silence.ts';
import type { Verification } from '../warehouse.ts';
import { type Chosen, chooseRelations } from './choose.ts';
import { verifyRelation } from './compare.ts';
import type { Route } from './route.ts';
import { Routes, type RoutesParts } from './routes.ts';
import { Setbacks } from './setbacks.ts';

export interface CourierParts extends RoutesParts {
  readonly settings: SinkSettings;
}

/** Takes one sink's relations in turn. One that fails is tried again later, and the others go on. */
export class Courier {
  readonly routes: Routes;
  readonly setbacks: Setbacks;
  readonly #parts: CourierParts;
  readonly #alone = pLimit(1);
  readonly #createdAt = Date.now();
  readonly #currentAt = new Map<string, number>();

  constructor(parts: CourierParts, sink: Sink) {
    this.routes = new Routes(parts, sink);
    this.setbacks = new Setbacks(parts.sink, parts.reporter);
    this.#parts = parts;
  }

  get name(): string {
    return this.#parts.sink;
  }

  /** When the destination was last known to have all of a relation's changes. */
  currentAt(label: string): number {
    return this.#currentAt.get(label) ?? this.#createdAt;
  }

  async #chosen(): Promise<Map<string, Chosen>> {
    const { settings, readers, state } = this.#parts;
    await readers.swaps.settled();
    return chooseRelations(settings, readers.project, state.catalog);
  }

  /** Delivers each relation that has changed and is not waiting to be tried again. */
  deliverAll(signal: AbortSignal): Promise<void> {
    const { routes, setbacks } = this;
    return this.#alone(async () => {
      const chosen = await this.#chosen();
      for (const known of [routes.byLabel, setbacks.byLabel])
        for (const label of known.keys()) if (!chosen.has(label)) known.delete(label);
      // All are fenced before any is re-synced, which may take long.
      if (this.#parts.rivalry)
        await this.#forEach(chosen, signal, async (_, route) => route && routes.fence(route, signal));
      await this.#forEach(chosen, signal, async (label, route) => {
        const startedAt = Date.now();
        if (route) await routes.deliver(route, signal);
        this.#currentAt.set(label, startedAt);
        setbacks.noteSuccess(label);
      });
    });
  }

  async #forEach(
    chosen: ReadonlyMap<string, Chosen>,
    signal: AbortSignal,
    work: (label: string, route: Route | undefined) => Promise<void>,
  ): Promise<void> {
    const { routes, setbacks } = this;
    // Silence ends a round, so one that keeps meeting it must not keep coming first.
    const failuresOf = (label: string): number => setbacks.byLabel.get(label)?.failures ?? 0;
    for (const [label, choice] of [...chosen].sort(([one], [other]) => failuresOf(one) - failuresOf(other))) {
      if (signal.aborted || setbacks.isWaiting(label)) continue;
      try {
        await work(label, await routes.open(label, choice, signal));
      } catch (error) {
        await routes.abandon(label);
        if (!signal.aborted) setbacks.noteFailure(label, error);
        // Each of the others would wait as long, to learn the same.
        if (error instanceof Silence) return;
      }
    }
  }

  async acknowledge(): Promise<void> {
    await this.routes.acknowledge(await this.#chosen());
  }

  /** Compares the chosen relations with their destinations, and with `repairs` sends what differs. */
  verify(isWanted: (label: string) => boolean, repairs: boolean, signal: AbortSignal): Promise<Verification[]> {
    return this.#alone(async () => {
      const results: Verification[] = [];
      for (const [label, choice] of await this.#chosen())
        if (isWanted(label)) results.push(await verifyRelation(this.routes, label, choice, repairs, signal));
      return results;
    });
  }
}
