// No setting makes a DuckDB connection safe. So a statement's names are resolved here, among what its grant may read;
// the tree is printed; and the text that will run is parsed again and checked.

import { isDeepStrictEqual } from 'node:util';
import type { FunctionLibrary } from '../../functions/library.ts';
import { OpenPivots } from '../../sql/open-pivots.ts';
import { type Parsed, parseForPrinting, reprint } from '../../sql/parse/reprint.ts';
import { allSyntax, type Syntax, tablesNamed } from '../../sql/parse/syntax.ts';
import { tokensOf } from '../../sql/parse/tokens.ts';
import { quoteName } from '../../sql/quote.ts';
import { isRightAsof, rightAsofFault } from '../../sql/right-asof.ts';
import { keepIntervalsApart } from '../../sql/twins/keep-apart.ts';
import { mentionsInterval } from '../../sql/twins/literals.ts';
import { computesWithParameters } from '../../sql/twins/parameters.ts';
import type { Session } from '../../store/session.ts';
import { storeDatabase } from '../../store/store.ts';
import { FreshetError } from '../../support/errors.ts';
import { Refusal, type StatementOptions } from './contract.ts';
import { listings } from './listings.ts';
import { isTooDeep, mayCall, mayReadFrom, mostNesting, stackHazardIn } from './rules.ts';
import { type Renaming, renameTables, spellOutShow } from './table-names.ts';
import { pathSql, type Readable, type Visibility, whereSql } from './visibility.ts';

export interface Statement {
  /** One SELECT, which may stand in parentheses. */
  readonly sql: string;
  /** The labels of the relations that it reads. */
  readonly reads: readonly string[];
  /** It is sure to read a table, so DuckDB plans it anew even if it is kept prepared. */
  readonly isPlannedEachTime: boolean;
  /** It reads a view for a limited grant. The view's own SQL runs on rows that are not the reader's to see. */
  readonly isVeiled?: boolean;
  /** Whether it may be run again with these. Absent if it always may. */
  readonly holdsFor?: (parameters: NonNullable<Checking['parameters']>) => boolean;
}

export interface Checking {
  readonly session: Session;
  readonly visibility: Visibility;
  readonly functions: FunctionLibrary;
  readonly parameters?: StatementOptions['parameters'];
}

const plainNodes = ['SELECT_NODE', 'SET_OPERATION_NODE', 'RECURSIVE_CTE_NODE'];
const generatedName = /^_freshet_(cte|rows)_\d+$/;
const mostPivotValues = 10_000;

function notAQuery(): Refusal {
  return new Refusal('not-a-query', 'A query is one SELECT.', {
    hint: 'The warehouse is read-only. Change the source, or a model.',
  });
}

/** What fails while it runs may quote a row. What fails before that has seen none. */
export function veiled(error: unknown, { isVeiled }: Statement): unknown {
  const isRowless = /^(Failed to \w+ statements?: )?(Binder|Catalog|Parser|Out of Memory) Error/;
  if (!isVeiled || error instanceof Refusal || isRowless.test((error as Error).message)) return error;
  const hint = "The cause may quote another's row, so it is shown only to a reader with no limits.";
  return new Refusal('invalid', 'The query, or a view that it reads, failed.', { hint, cause: error });
}

function onlyQuery(parsed: Parsed | undefined): Syntax {
  const [statement, ...more] = parsed?.statements ?? [];
  if (!statement || more.length > 0) throw notAQuery();
  return statement.node;
}

/**
 * The optimiser moves a reader's conditions below a plain filter, where a failed cast would quote any row, and it prunes
 * by the whole table's statistics. Neither passes through UNNEST.
 */
function fencedSql(relation: Readable): string {
  const columns = relation.columns.map(({ name }) => `unnest([t.${quoteName(name)}]) as ${quoteName(name)}`);
  const where = whereSql(relation.conditions, (name) => `t.${quoteName(name)}`);
  return `select ${columns.join(', ')} from ${pathSql(relation)} t ${where}`;
}

/** The check of one statement. */
class Check {
  readonly #checking: Checking;
  readonly #visibility: Visibility;
  readonly #isOwner: boolean;
  readonly #reads = new Set<string>();
  /** Trusted SELECTs, and the names under which the statement reads them. */
  readonly #trusted = new Map<string, string>();
  readonly #paths = new Set<string>();
  /** The very paths in the tree that stand for stored relations. */
  readonly #stored = new Set<readonly string[]>();
  readonly #macros = new Set<string>();
  #ctes = 0;
  #isVeiled = false;

  constructor(checking: Checking) {
    this.#checking = checking;
    this.#visibility = checking.visibility;
    this.#isOwner = checking.visibility.grant.role === 'owner';
  }

  of(sql: string, parsed: Parsed | undefined): Promise<Statement> {
    if (!parsed) throw notAQuery();
    return this.#isOwner ? this.#ofOwner(sql, parsed) : this.#ofReader(parsed);
  }

  /** The project's own user may read files and the engine's tables, so what is not found here is left to DuckDB. */
  async #ofOwner(sql: string, parsed: Parsed): Promise<Statement> {
    const node = onlyQuery(parsed);
    this.#checkCalls(node);
    for (const path of tablesNamed(node)) this.#find(path);
    // A semicolon cannot stand in parentheses.
    let needsPrinting = sql.includes(';');
    const table = (path: readonly string[]): readonly string[] => {
      const found = this.#find(path);
      const isOnPath = path.length > 1 || found?.kind === 'table' || found?.schema === 'main';
      if (!found || (isOnPath && found.name.toLowerCase() === path.at(-1)?.toLowerCase())) return path;
      needsPrinting = true;
      return [found.schema, found.name];
    };
    this.#rename(node, { table, cte: (name) => name });
    const text = needsPrinting ? (await reprint(parsed, this.#checking.session)).sql : `${sql}\n`;
    return { sql: text, reads: [...this.#reads], isPlannedEachTime: this.#startsFromTable(node) };
  }

  async #ofReader(parsed: Parsed): Promise<Statement> {
    const node = onlyQuery(parsed);
    for (const each of allSyntax(node)) spellOutShow(each);
    this.#checkCalls(node);
    // With names of their own, CTEs cannot be taken for tables, even if DuckDB's idea of their scope were another.
    this.#rename(node, { table: (path) => this.#pathFor(path), cte: () => `_freshet_cte_${this.#ctes++}` });
    if (this.#trusted.size > 0) this.#dropSchemasOfColumns(node);
    const printed = await reprint(parsed, this.#checking.session);
    const running = onlyQuery(printed.parsed);
    this.#checkCalls(running);
    for (const { type, qualified_name } of allSyntax(running)) {
      if (type !== 'BASE_TABLE') continue;
      const { path } = qualified_name;
      const isGenerated = generatedName.test(path.join('.').replace(/^recurring\./i, ''));
      if (!isGenerated && !this.#paths.has(path.join('\0'))) throw this.#visibility.unknown(path.join('.'));
    }
    const ctes = [...this.#trusted].map(([select, name]) => `${name} as not materialized (${select})`);
    const sql = ctes.length > 0 ? `with ${ctes.join(', ')} from (${printed.sql})` : printed.sql;
    return { sql, reads: [...this.#reads], isPlannedEachTime: this.#startsFromTable(node), isVeiled: this.#isVeiled };
  }

  /** Of the macros that it calls, once it is checked. */
  get definitions(): string[] {
    return this.#checking.functions.needed([...this.#macros]).map(({ definition }) => definition);
  }

  #rename(node: Syntax, { table, cte }: Renaming): void {
    const noting: Renaming['table'] = (path) => {
      const renamed = table(path);
      if ((this.#visibility.resolve(path)?.kind ?? 'view') !== 'view') this.#stored.add(renamed);
      return renamed;
    };
    renameTables(node, { table: noting, cte });
  }

  /** Only FROM counts. DuckDB may never bind a CTE or a macro's argument, and a view may read no table. */
  #startsFromTable(node: Syntax): boolean {
    if (node.type === 'BASE_TABLE') return this.#stored.has(node.qualified_name.path);
    if (node.type === 'JOIN') return this.#startsFromTable(node.left) || this.#startsFromTable(node.right);
    if (node.type === 'SUBQUERY') return this.#startsFromTable(node.subquery.node);
    return node.type === 'SELECT_NODE' && this.#startsFromTable(node.from_table);
  }

  #find(path: readonly string[]): Readable | undefined {
    const found = this.#visibility.resolve(path);
    if (found) this.#reads.add(found.label);
    return found;
  }

  #needsFence({ conditions, kind }: Readable): boolean {
    return conditions.length > 0 || (kind === 'view' && this.#visibility.grant.isLimited);
  }

  #trust(select: string): string[] {
    const name = this.#trusted.get(select) ?? `_freshet_rows_${this.#trusted.size}`;
    this.#trusted.set(select, name);
    return [name];
  }

  #pathFor(path: readonly string[]): readonly string[] {
    const [name = '', schema] = path.map((part) => part.toLowerCase()).reverse();
    const listing = schema === 'information_schema' && listings.get(name);
    if (listing) return this.#trust(listing(this.#visibility.relations));
    const found = this.#find(path);
    if (!found) throw this.#visibility.unknown(path.join('.'));
    this.#isVeiled ||= found.kind === 'view' && this.#visibility.grant.isLimited;
    if (this.#needsFence(found)) return this.#trust(fencedSql(found));
    const whole = [storeDatabase, found.schema, found.name];
    this.#paths.add(whole.join('\0'));
    return whole;
  }

  /** shop.orders.id → orders.id, since what stands for the table has no schema. */
  #dropSchemasOfColumns(node: Syntax): void {
    for (const each of allSyntax(node)) {
      const names = each.type === 'COLUMN_REF' ? each.column_names : [];
      if (names.length > 2 && this.#visibility.resolve(names.slice(0, 2)))
        Object.assign(each, { column_names: names.slice(1) });
    }
  }

  #checkCalls(root: Syntax): void {
    const { grant } = this.#visibility;
    const forbid = (what: string): never => {
      if (this.#isOwner) throw notAQuery();
      throw new Refusal('forbidden', `Readers may not use ${what}.`, { hint: 'A query reads tables and models.' });
    };
    const namesOf = (call: Syntax): string[] =>
      [call.function_name, call.qualified_name?.path?.at(-1) ?? call.function_name].map((name) => name.toLowerCase());
    for (const node of allSyntax(root)) {
      if (node.type.endsWith('_NODE') && !plainNodes.includes(node.type)) throw notAQuery();
      if (node.type === 'SHOW_REF' && !this.#isOwner && !(node as { query?: unknown }).query) forbid('this SHOW');
      if (node.type === 'TABLE_FUNCTION')
        for (const name of namesOf(node.function))
          if (!mayReadFrom(grant, name, this.#checking.functions.needed([name]).at(-1))) forbid(`${name}()`);
      if (isRightAsof(node))
        throw new Refusal('invalid', `${rightAsofFault}.`, { hint: 'Put it in a model, where Freshet rewrites it.' });
      const overflowing = this.#isOwner ? undefined : stackHazardIn(node);
      if (overflowing) forbid(`${overflowing}, which deeply nested JSON would crash`);
      if (node.function_name === undefined) continue;
      for (const name of namesOf(node)) {
        if (!mayCall(grant, name)) forbid(`${name}()`);
        this.#checkMacro(name, forbid);
      }
    }
  }

  /** A macro reads what it names, whole. */
  #checkMacro(name: string, forbid: (what: string) => never): void {
    if (this.#macros.has(name)) return;
    this.#macros.add(name);
    for (const body of this.#checking.functions.needed([name]).at(-1)?.bodies ?? []) {
      const mayRead = (path: readonly string[]): boolean => {
        const found = this.#find(path);
        return found !== undefined && !this.#needsFence(found) && this.#visibility.meansTheSameToAll(path);
      };
      const isAllowed = body && !tablesNamed(body).map(mayRead).includes(false);
      if (this.#isOwner) continue;
      if (!body || !isAllowed) forbid(`${name}(), which reads more than they may`);
      this.#checkCalls(body);
    }
  }
}

/** DuckDB gives no tree for a PIVOT with no list of values. The values are read, under the same rules, and written in. */
async function closePivots(sql: string, checking: Checking): Promise<string> {
  const { session, parameters = [] } = checking;
  const pivots = /\bpivot/i.test(sql) ? new OpenPivots(sql, await tokensOf(sql, session)) : undefined;
  if (!pivots?.count) throw notAQuery();
  const rows = async (select: string): Promise<unknown[][]> => {
    const checked = await checkPlain(select, await parseForPrinting(select, session), checking);
    const found = await session
      .stream(`from (${checked.sql}) limit ${mostPivotValues + 1}`, parameters, true)
      .then((values) => values.rows())
      .catch((error: unknown) => Promise.reject(veiled(error, checked)));
    if (found.length <= mostPivotValues) return found;
    throw new Refusal('too-large', `A PIVOT may make ${mostPivotValues} columns at most.`, {
      hint: 'List them in IN.',
    });
  };
  return pivots.closed(await pivots.values({ rows }));
}

async function checkPlain(sql: string, parsed: Parsed | undefined, checking: Checking): Promise<Statement> {
  const { session, parameters = [] } = checking;
  const check = new Check(checking);
  let statement = await check.of(sql, parsed);
  const computes = computesWithParameters(onlyQuery(parsed));
  if (![sql, ...check.definitions, ...(computes ? parameters : [])].some(mentionsInterval))
    return computes ? { ...statement, holdsFor: (others) => !others.some(mentionsInterval) } : statement;
  const running = async (text: string): Promise<string> => {
    if (text !== sql) statement = await new Check(checking).of(text, await parseForPrinting(text, session));
    return statement.sql;
  };
  await keepIntervalsApart(sql, session, { parameters, running }).catch((error: unknown) => {
    const isPlain = error instanceof FreshetError && !(error instanceof Refusal);
    throw isPlain ? new Refusal('invalid', error.message, { hint: error.hint }) : error;
  });
  return computes ? { ...statement, holdsFor: (others) => isDeepStrictEqual(others, parameters) } : statement;
}

/** Throws unless it is one query that the grant may run. Call it in the transaction that will run it. */
export async function checkStatement(sql: string, checking: Checking): Promise<Statement> {
  if (sql.includes('\0'))
    throw new Refusal('syntax', 'The statement holds a NUL character.', { hint: 'Pass that text as a parameter.' });
  if (isTooDeep(sql))
    throw new Refusal('too-large', `The statement is nested more than ${mostNesting} deep.`, { hint: 'Use CTEs.' });
  const parsed = await parseForPrinting(sql, checking.session);
  if (parsed) return checkPlain(sql, parsed, checking);
  const closed = await closePivots(sql, checking);
  const statement = await checkPlain(closed, await parseForPrinting(closed, checking.session), checking);
  // Its text was made of this snapshot's data.
  return { ...statement, holdsFor: () => false };
}
