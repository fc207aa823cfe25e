import type { SqlFunction } from '../../functions/function.ts';
import type { FunctionLibrary } from '../../functions/library.ts';
import type { ModelFile } from '../../project/project.ts';
import { tablesNamed } from '../../sql/parse/syntax.ts';
import { relationLabel } from '../../sql/table.ts';
import { keepIntervalsApart } from '../../sql/twins/keep-apart.ts';
import { mentionsInterval } from '../../sql/twins/literals.ts';
import { present } from '../../support/errors.ts';
import type { Named, Names } from '../names.ts';
import type { Binder } from './binder.ts';
import { stampOf } from './cache.ts';
import { namesIn, type Outline, outlineOf, type Path, readText, type Text } from './read.ts';
import type { Needs, Readable, Scope } from './scope.ts';

/** A source's table, or a model. */
export type Input = Named & { readonly file?: ModelFile };

export type Remember = <T>(facts: unknown, make: () => Promise<T>, isLasting?: (value: T) => boolean) => Promise<T>;

/** A query in DuckDB's SQL, once all that it reads is compiled. */
export interface Resolved extends Outline, Needs {
  readonly labels: readonly string[];
  /** Undefined if more than the project may decide what it means. */
  readonly stamp: string | undefined;
  text(): Promise<Text>;
  binder(): Promise<Binder>;
}

export interface Surroundings {
  readonly scope: Scope;
  readonly names: Names<Input>;
  readonly library: FunctionLibrary;
  readonly remember: Remember;
  /** Compiles a model that is read. Throws if it cannot be read. */
  readonly reach: (input: ModelFile) => Promise<void>;
}

export function versionsOf(functions: readonly SqlFunction[]): string[] {
  return functions.map(({ name, version }) => `${name} ${version}`).sort();
}

function stampOfNeeds(sql: string, { inputs, functions }: Needs): string {
  return stampOf(
    sql,
    inputs.map(({ stamp }) => stamp),
    versionsOf(functions),
  );
}

/** Finds what one model's queries read and call. */
export class Resolver {
  /** The labels of all that they have named. */
  readonly inputs = new Set<string>();
  readonly #file: ModelFile;
  readonly #around: Surroundings;

  constructor(file: ModelFile, around: Surroundings) {
    this.#file = file;
    this.#around = around;
  }

  /** `text` is in the model's dialect. `home` is as for `Names`. */
  async resolve(text: string, home?: string): Promise<Resolved> {
    const own = this.#file.dialect === 'postgres' ? await this.#translate(text, home) : text;
    const query = await this.#resolveOwn(own, home);
    const apart = await this.#withIntervalsApart(query);
    return apart === query.sql ? query : this.#resolveOwn(apart, home);
  }

  async #withIntervalsApart({ sql, stamp, functions, binder }: Resolved): Promise<string> {
    if (![sql, ...functions.map(({ definition }) => definition)].some(mentionsInterval)) return sql;
    const rewrite = async (): Promise<string> => keepIntervalsApart(sql, (await binder()).session);
    return this.#around.remember(['intervals apart', stamp ?? sql], rewrite, () => stamp !== undefined);
  }

  async #resolveOwn(own: string, home: string | undefined): Promise<Resolved> {
    const { scope, library, remember } = this.#around;
    let reading: Promise<Text> | undefined;
    const read = (): Promise<Text> => (reading ??= scope.binder().then(({ session }) => readText(own, session)));
    const outline = await remember(['outline', own], async () =>
      outlineOf(await read(), (await scope.binder()).session),
    );
    const { sql, names } = outline;
    const functions = names ? library.needed(names.functions) : library.neededBy(sql);
    const { named, isCertain, takesTableNames } = this.#namedBy(outline, functions, home);
    const binder = (): Promise<Binder> =>
      isCertain ? scope.binder({ inputs, functions }) : scope.binderWithAll(functions);
    const inputs = await this.reach(named);
    if (takesTableNames) {
      // Only binding tells which tables a computed name stands for.
      const bound = await (await binder()).bind(sql);
      const more = this.#lookUp(bound ? tablesNamed(bound) : []).filter((input) => !named.includes(input));
      named.push(...more);
      inputs.push(...(await this.reach(more)));
    }
    const stamp = isCertain ? stampOfNeeds(sql, { inputs, functions }) : undefined;
    return { ...outline, inputs, functions, labels: named.map(relationLabel), stamp, text: read, binder };
  }

  /** Makes them inputs of the model. */
  async reach(named: readonly Input[]): Promise<Readable[]> {
    const { scope, reach } = this.#around;
    for (const input of named) this.inputs.add(relationLabel(input));
    for (const { file } of named) if (file) await reach(file);
    return named.map((input) => present(scope.get(relationLabel(input)), 'an input'));
  }

  async #translate(text: string, home: string | undefined): Promise<string> {
    const { scope, library, remember } = this.#around;
    const dialect = (): Promise<typeof import('../../sql/postgres/index.ts')> => import('../../sql/postgres/index.ts');
    const names = await remember(['names in PostgreSQL', text], async () => (await dialect()).namesInPostgres(text));
    const functions = library.needed(names.functions);
    const { named, isCertain } = this.#namedBy({ sql: text, names: { ...names, passed: [] } }, functions, home);
    const needs = { inputs: await this.reach(named), functions };
    const translate = async (): Promise<string> => {
      const { session } = await (isCertain ? scope.binder(needs) : scope.binderWithAll(functions));
      return (await dialect()).fromPostgres(text, session);
    };
    return remember(['from PostgreSQL', stampOfNeeds(text, needs)], translate, () => isCertain);
  }

  /** A table comes as often as it is named. It `isCertain` if the query can read nothing else by name. */
  #namedBy(
    { sql, names }: Pick<Outline, 'sql' | 'names'>,
    functions: readonly SqlFunction[],
    home: string | undefined,
  ): { named: Input[]; isCertain: boolean; takesTableNames: boolean } {
    const bodies = functions.flatMap(({ bodies = [] }) => bodies.flatMap((body) => (body ? namesIn(body) : [])));
    const trees = names ? [names, ...bodies] : bodies;
    const paths = trees.flatMap(({ tables }) => tables);
    const named = this.#lookUp(paths, home);
    const calls = [names?.functions, ...functions.map(({ calls }) => calls)];
    const takesTableNames = calls.some((called) => called?.includes('query_table'));
    const passed = takesTableNames ? this.#lookUp(trees.flatMap(({ passed }) => passed)) : [];
    // Without a tree, any word may be a table's name. An input too many costs only a needless refresh.
    const macros = functions.flatMap(({ bodies, definition }) => (bodies?.includes(undefined) ? definition : []));
    const text = [names ? '' : sql, ...macros].join('\n').toLowerCase();
    const mentioned = text ? this.#around.names.all.filter(({ name }) => text.includes(name.toLowerCase())) : [];
    const guessed = [...mentioned, ...passed].filter(({ file }) => file?.name !== this.#file.name && !file?.test);
    const isCertain = !text && !takesTableNames && named.length === paths.length;
    return { named: [...named, ...guessed], isCertain, takesTableNames };
  }

  #lookUp(paths: readonly Path[], home?: string): Input[] {
    return paths.flatMap((path) => this.#around.names.resolve(path, home) ?? []);
  }
}
