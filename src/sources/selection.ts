import { isReservedSchema } from '../project/reserved.ts';
import type { SourceSettings, TableOptions } from '../project/sources/common.ts';
import { FreshetError } from '../support/errors.ts';
import { globExpression } from '../support/glob.ts';

/** A test of a table, by its names at the source. */
export type Selector = (schema: string, table: string) => boolean;

/** Whole names are looked up, since a project may list every one of its tables and a catalog is read each second. */
function matcherOf(patterns: readonly string[]): Selector {
  const names = new Set(patterns);
  const globs = patterns
    .filter((pattern) => pattern.includes('*'))
    .map((pattern) => ({ isQualified: pattern.includes('.'), expression: globExpression(pattern) }));
  return (schema, table) => {
    const qualified = `${schema}.${table}`;
    if (names.has(table) || names.has(qualified)) return true;
    return globs.some(({ isQualified, expression }) => expression.test(isQualified ? qualified : table));
  };
}

/**
 * Which tables `tables` and `exclude` let into the warehouse. `database` is that of a MySQL URL: a pattern chooses from
 * another only if it names one.
 */
export function selectorOf({ tables, exclude = [] }: Omit<SourceSettings, 'options'>, database?: string): Selector {
  const isListed = tables ? matcherOf(tables) : () => true;
  const isListedInFull = database === undefined ? isListed : matcherOf(tables?.filter((it) => it.includes('.')) ?? []);
  const isExcluded = matcherOf(exclude);
  return (schema, table) =>
    // These hold the checkpoints of jobs.
    !table.startsWith('_freshet_job') &&
    (schema === database ? isListed : isListedInFull)(schema, table) &&
    !isExcluded(schema, table);
}

/** For one table. To test many, use `selectorOf`. */
export function isSelected(settings: SourceSettings, schema: string, table: string): boolean {
  return selectorOf(settings)(schema, table);
}

/** The patterns that choose none of these tables. `database` is as for `selectorOf`. */
export function unmatchedPatterns(
  patterns: readonly string[] | undefined,
  tables: readonly { readonly schema: string; readonly name: string }[],
  database?: string,
): string[] {
  const names = new Set(
    tables.flatMap(({ schema, name }) => [`${schema}.${name}`, ...((database ?? schema) === schema ? [name] : [])]),
  );
  return (patterns ?? []).filter((pattern) => {
    if (!pattern.includes('*')) return !names.has(pattern);
    const selects = selectorOf({ tables: [pattern] }, database);
    return !tables.some(({ schema, name }) => selects(schema, name));
  });
}

/** A table's options. Those under `schema.table` win over those under `table`, but never uncover a column. */
export function optionsFor<Options extends TableOptions>(
  { options }: SourceSettings<Options>,
  schema: string,
  table: string,
): Partial<Options> {
  const under = (name: string): Options | undefined => (Object.hasOwn(options, name) ? options[name] : undefined);
  const [general, own] = [under(table), under(`${schema}.${table}`)];
  if (!general || !own || hiddenColumns(general).length === 0) return { ...general, ...own } as Partial<Options>;
  const excluded = [...(general.exclude_columns ?? []), ...(own.exclude_columns ?? [])];
  return { ...general, ...own, exclude_columns: excluded, mask: { ...general.mask, ...own.mask } };
}

/** The columns whose values must be neither stored nor shown. */
export function hiddenColumns({ exclude_columns: excluded = [], mask = {} }: TableOptions): string[] {
  return [...excluded, ...Object.keys(mask)];
}

/** The warehouse schema that holds the tables of a source's `schema`. */
export function warehouseSchema(sourceName: string, schema: string): string {
  const name = schema === 'public' ? sourceName : `${sourceName}_${schema}`;
  if (!isReservedSchema(name)) return name;
  throw new FreshetError(`The tables of schema "${schema}" would appear in "${name}", which is reserved`, {
    place: `source ${sourceName}`,
    hint: `Rename the source in freshet.yaml, or exclude ${schema}.*.`,
  });
}

/** The reverse of `warehouseSchema`. */
export function sourceSchema(sourceName: string, schema: string): string {
  return schema === sourceName ? 'public' : schema.slice(sourceName.length + 1);
}
