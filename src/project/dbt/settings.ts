import { z } from 'zod';
import type { Problem } from '../../support/errors.ts';
import { text } from '../setting-types.ts';

export const ADAPTERS = ['duckdb', 'postgres'] as const;

/** The source that holds a dbt project's seeds. No user's source can have this name. */
export const SEEDS_SOURCE = '_seeds';

export const dbtSettings = z
  .strictObject({
    target: text.optional().describe("The profile's target to use, if not its default."),
    adapter: z.enum(ADAPTERS).optional().describe("Whose SQL the project is written in. The target's type if absent."),
    schema: text.optional().describe("The schema of models. The target's if absent."),
    vars: z.record(z.string(), z.unknown()).optional().describe("Values for var(), over the project's own."),
    sources: z
      .record(z.string(), text)
      .optional()
      .describe("By dbt source: the warehouse's schema that holds its tables, such as shop_raw, or else _seeds."),
    seeds: z
      .record(z.string(), text.regex(/^[^.]+\..+$/, 'must be a schema and a table, such as shop.orders'))
      .optional()
      .describe('By seed: the live table that takes its place, such as shop.orders.'),
    skip_hooks: z.boolean().optional().describe('Runs models without their hooks, instead of refusing them.'),
  })
  .describe('How the dbt project in this folder is run.');

export type DbtSettings = z.output<typeof dbtSettings>;

export interface Seed {
  readonly path: string;
  readonly schema: string;
  readonly name: string;
  readonly delimiter: string;
  /** By column, as the project's own database spells them. */
  readonly types: Readonly<Record<string, string>>;
  /** Where the types are set. */
  readonly typesPlace?: string;
  /** Why it cannot be loaded, whatever its file holds. */
  readonly problem?: Problem;
  /** Given by a snapshot of it. */
  readonly key?: readonly string[];
}

export interface SeedsSettings {
  readonly type: 'seeds';
  readonly adapter: (typeof ADAPTERS)[number];
  readonly seeds: readonly Seed[];
  readonly options: Readonly<Record<string, { readonly history?: boolean }>>;
}
