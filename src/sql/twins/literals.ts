// The interval constants that a statement spells out.

import { constant } from '../expression.ts';
import { parseExpression } from '../parse/expression.ts';
import { innerSyntax, type Syntax } from '../parse/syntax.ts';
import { printExpression } from '../print.ts';
import { type Parameter, parameterSql } from './parameters.ts';

export interface Literal {
  readonly sql: string;
  readonly node: Syntax;
  /** What it is added to, or the like. */
  readonly operand?: Syntax;
  /** It is in try() or in a window's keys, where nothing may be volatile. */
  readonly mustBeStable: boolean;
}

/** By their names in the tree. */
type Values = ReadonlyMap<string, Parameter>;

const units =
  'millenni(?:um|a)|centur(?:y|ies)|(?:decade|year|quarter|month|mon|week|day|hour|minute|min|(?:milli|micro)?second|sec)s?';
const maker = new RegExp(`^to_(${units})$`, 'i');
const length = String.raw`\s*-?[\d.]+ ?(?:(?:${units})|[a-z]{1,3})\b`;
const lengthText = new RegExp(`^${length}`, 'i');
const mention = new RegExp(String.raw`\binterval\b|\bto_(?:${units})\b|\bage\s*\(|(?:^|')${length}`, 'i');
/** These read a bare string as an interval. */
const takers = ['+', '-', 'add', 'subtract', 'date_add', 'time_bucket'];

/** Of a statement's text, its parameters and its macros. Where none does, it needs no looking into. */
export function mentionsInterval(text: unknown): boolean {
  return typeof text === 'string' && mention.test(text);
}

function argumentsOf(node: Syntax): Syntax[] {
  return node.arguments?.map(({ expression }) => expression) ?? [];
}

function parameterOf(node: Syntax, values: Values): Parameter {
  return node.class === 'PARAMETER' ? (values.get(node.identifier.toLowerCase()) ?? null) : null;
}

function isPlainValue(node: Syntax, values: Values): boolean {
  if (node.class === 'PARAMETER') return parameterOf(node, values) !== null;
  if (node.class === 'CONSTANT') return ['STRING', 'INTEGER', 'NUMERIC'].includes(node.literal.kind);
  if (node.class === 'CAST') {
    const isPlainType = /^(\w*int(eger|\d)?|double|float|decimal|varchar)$/i.test(node.type_expr.type_name);
    return isPlainType && isPlainValue(node.child, values);
  }
  const isArithmetic = ['trunc', '+', '-', '*', '/', '||'].includes(node.function_name);
  return isArithmetic && argumentsOf(node).every((arg) => isPlainValue(arg, values));
}

function isInterval(node: Syntax, values: Values): boolean {
  const [plain, interval] = [(it: Syntax) => isPlainValue(it, values), (it: Syntax) => isInterval(it, values)];
  if (node.class === 'CAST')
    return /^interval$/i.test(node.type_expr.type_name) && (plain(node.child) || interval(node.child));
  const args = argumentsOf(node);
  if (maker.test(node.function_name ?? '')) return args.every(plain);
  if (['+', '-'].includes(node.function_name)) return args.every(interval);
  return ['*', '/'].includes(node.function_name) && args.some(plain) && args.some(interval);
}

function wantsStable(parent: Syntax, child: Syntax): boolean {
  if (parent.class !== 'WINDOW') return parent.type === 'OPERATOR_TRY';
  return [...parent.partitions, ...parent.orders].some((key) => key === child);
}

export function literalsIn(node: Syntax, values: Values, parent?: Syntax, mustBeStable = false): Literal[] {
  const operands = parent && takers.includes(parent.function_name) ? argumentsOf(parent) : [];
  const text = node.literal?.kind === 'STRING' ? node.literal.text : parameterOf(node, values);
  const isText = operands.includes(node) && typeof text === 'string' && lengthText.test(text);
  if (!isText && !isInterval(node, values))
    return innerSyntax(node).flatMap((it) => literalsIn(it, values, node, mustBeStable || wantsStable(node, it)));
  const isCompared = ['COMPARISON', 'BETWEEN'].includes(parent?.class ?? '');
  const isDisguised = parent?.type === 'OPERATOR_COALESCE' && parent.children[1]?.function_name === 'error';
  if (isCompared || isDisguised) return [];
  const value = parseExpression(node, (it) =>
    it.class === 'PARAMETER' ? constant(parameterSql(parameterOf(it, values))) : undefined,
  );
  const operand = operands.find((it) => it !== node);
  return [{ sql: `cast(${printExpression(value)} as interval)`, node, operand, mustBeStable }];
}
