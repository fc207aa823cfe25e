import { FreshetError } from '../../support/errors.ts';
import { quoteText } from '../quote.ts';

/** A node of the tree that DuckDB's json_serialize_sql prints. Only the fields that Freshet reads are listed. */
export interface Syntax {
  readonly class?: string;
  readonly type: string;
  readonly alias: string;
  readonly qualified_name: { readonly path: readonly string[] };

  readonly column_names: readonly string[];
  readonly literal: { readonly kind: string; readonly text: string };
  readonly identifier: string;
  readonly child: Syntax;
  readonly children: readonly Syntax[];
  readonly left: Syntax;
  readonly right: Syntax;
  readonly collation: string;
  readonly try_cast: boolean;
  readonly type_expr: Syntax;
  readonly type_name: string;
  readonly case_checks: readonly { readonly when_expr: Syntax; readonly then_expr: Syntax }[];
  readonly else_expr: Syntax;
  readonly input: Syntax;
  readonly lower: Syntax;
  readonly upper: Syntax;
  readonly lhs: Syntax;
  readonly expr: Syntax;

  readonly function_name: string;
  readonly arguments?: readonly { readonly name?: string; readonly expression: Syntax }[];
  readonly distinct: boolean;
  readonly export_state?: boolean;
  readonly filter?: Syntax | null;
  readonly filter_expr?: Syntax | null;
  readonly order_bys?: { readonly orders: readonly OrderSyntax[] };
  readonly arg_orders?: readonly OrderSyntax[];
  readonly orders: readonly OrderSyntax[];
  readonly partitions: readonly Syntax[];
  readonly start: string;
  readonly end: string;
  readonly start_expr: Syntax | null;
  readonly end_expr: Syntax | null;
  readonly exclude_clause: string;
  readonly ignore_nulls: boolean;

  readonly cte_map?: {
    readonly map: readonly { readonly key: string; readonly value: { readonly query_node: Syntax } }[];
  };
  readonly select_list: readonly Syntax[];
  readonly from_table: Syntax;
  readonly where_clause: Syntax | null;
  readonly group_expressions: readonly Syntax[];
  readonly group_sets: readonly (readonly number[])[];
  readonly having: Syntax | null;
  readonly qualify: Syntax | null;
  readonly sample?: unknown;
  readonly modifiers: readonly Syntax[];
  readonly distinct_on_targets: readonly Syntax[];
  readonly limit: Syntax | null;
  readonly offset: Syntax | null;
  readonly limit_type: string;
  readonly setop_type: string;
  readonly setop_all: boolean;
  readonly cte_name: string;
  readonly union_all: boolean;
  readonly key_targets: readonly Syntax[];

  readonly column_name_alias: readonly string[];
  readonly subquery: { readonly node: Syntax };
  readonly values: readonly (readonly Syntax[])[];
  readonly function: Syntax;
  readonly with_ordinality: string;
  readonly join_type: string;
  readonly ref_type: string;
  readonly condition: Syntax | null;
}

export interface OrderSyntax {
  readonly type: string;
  readonly null_order: string;
  readonly expression: Syntax;
}

export interface Parsed {
  readonly statements: readonly { readonly node: Syntax }[];
}

/** What json_serialize_sql gives. */
interface Serialized extends Parsed {
  readonly error: boolean;
  readonly error_type: string;
  readonly error_message: string;
  readonly position?: string;
}

export class SyntaxFault extends FreshetError {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

/** Undefined for valid SQL that has no tree, which is anything but plain SELECTs. */
export function readSerialized(json: string, sql: string): Parsed | undefined {
  const parsed: Serialized = JSON.parse(json);
  if (!parsed.error) return parsed;
  if (parsed.error_type !== 'parser') return undefined;
  throw new SyntaxFault(parsed.error_message, sql.slice(0, Number(parsed.position ?? 0)).split('\n').length);
}

/** The statements' trees, if they have them. */
export async function parseSyntax(
  sql: string,
  engine: { value(sql: string): Promise<unknown> },
): Promise<Syntax[] | undefined> {
  const json = await engine.value(`select json_serialize_sql(${quoteText(sql)})`);
  return readSerialized(String(json), sql)?.statements.map(({ node }) => node);
}

/** The nodes directly inside `value`, whatever fields hold them. */
export function innerSyntax(value: object, found: Syntax[] = []): Syntax[] {
  for (const field of Object.values(value)) {
    if (field === null || typeof field !== 'object') continue;
    if (typeof field.type === 'string') found.push(field);
    else innerSyntax(field, found);
  }
  return found;
}

export function allSyntax(node: Syntax, found: Syntax[] = []): Syntax[] {
  found.push(node);
  for (const inner of innerSyntax(node)) allSyntax(inner, found);
  return found;
}

/** These take SQL, or tables' names, as text. */
export const textTableFunctions: readonly string[] = ['query', 'query_table'];

/** The paths of the tables that a statement names, leaving out its own CTEs. */
export function tablesNamed(node: Syntax, outerCtes: readonly string[] = []): (readonly string[])[] {
  if (node.type === 'BASE_TABLE') {
    const { path } = node.qualified_name;
    return path.length === 1 && outerCtes.includes(path.join().toLowerCase()) ? [] : [path];
  }
  if (node.type === 'TABLE_FUNCTION' && textTableFunctions.includes(node.function.function_name)) {
    const words = allSyntax(node).flatMap(
      ({ literal }) => literal?.text.replaceAll('"', '').match(/[\p{L}\d_.]+/gu) ?? [],
    );
    return words.map((word) => word.split('.'));
  }
  const ctes = node.type === 'RECURSIVE_CTE_NODE' ? [...outerCtes, node.cte_name.toLowerCase()] : [...outerCtes];
  const found: (readonly string[])[] = [];
  for (const { key, value } of node.cte_map?.map ?? []) {
    found.push(...tablesNamed(value.query_node, ctes));
    ctes.push(key.toLowerCase());
  }
  return [...found, ...innerSyntax({ ...node, cte_map: null }).flatMap((inner) => tablesNamed(inner, ctes))];
}
