import type { KafkaSettings } from '../../project/sources/kafka.ts';
import { globExpression } from '../../support/glob.ts';
import { type Destination, destination } from '../events/decoder.ts';
import type { EventTable, Origin } from '../events/event.ts';
import { sameName } from '../events/schema/shape.ts';

function matcherOf(pattern: string): (topic: string) => boolean {
  const expression = globExpression(pattern);
  // The registry's log and the like are taken only by name.
  return (topic) => (!topic.startsWith('_') || pattern.startsWith('_')) && expression.test(topic);
}

/** Which topics the settings choose, and whose rows they hold. */
export class TopicChoice {
  /** With a map of topics, each names its table. */
  readonly #patterns: readonly { readonly table?: string; readonly matches: (topic: string) => boolean }[];
  readonly #settings: KafkaSettings;

  constructor(settings: KafkaSettings) {
    const { topics } = settings;
    this.#settings = settings;
    this.#patterns = Object.entries(topics).map(([table, pattern]) => ({
      table: Array.isArray(topics) ? undefined : table,
      matches: matcherOf(pattern),
    }));
  }

  readonly has = (topic: string): boolean => this.#patterns.some(({ matches }) => matches(topic));

  /** The table that a map of topics gives it. */
  tableOf(topic: string): string | undefined {
    return this.#patterns.find(({ matches }) => matches(topic))?.table;
  }

  /** Undefined where each event names its table. */
  destinationOf(topic: string): Destination | undefined {
    const { format } = this.#settings;
    const table = this.tableOf(topic);
    if (table !== undefined) return destination(table, true);
    return format === 'json' ? destination(topic.replace(/[.-]/g, '_'), true) : undefined;
  }

  transactionTopicOf(connector: string): string {
    return this.#settings.transaction_topic ?? `${connector}.transaction`;
  }
}

/** Whether events from any of `origins` may be the table's. */
export function feeds(origins: readonly Origin[], { schema, table }: EventTable): boolean {
  return origins.some(
    (origin) => sameName(origin.name, table.name) && (schema === 'public' || sameName(origin.schema, schema)),
  );
}
