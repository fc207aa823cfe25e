import { columnsIn, type Expression, readsClock, withoutCasts } from '../../sql/expression.ts';
import { expressionsOf, nodesOf, type Query, supplies } from '../../sql/query.ts';
import type { ClockTrigger } from '../stage.ts';
import type { JoinInput } from './join-tree.ts';

const clock: Expression = { kind: 'clock' };

/** Lists, named arguments and window frames are forms too, but cannot be evaluated alone. */
function standsAlone(expression: Expression): boolean {
  return expression.kind !== 'form' || /^(case |\($|.+\($)/.test(expression.parts[0] ?? '');
}

function triggersOf(expression: Expression, inputs: readonly JoinInput[]): ClockTrigger[] {
  if (!readsClock(expression)) return [];
  if (expression.kind === 'form' && expression.parts[0]?.startsWith('lambda ')) return [{ reading: clock }];
  if (!('args' in expression)) return [{ reading: clock }];
  if (columnsIn(expression).length === 0 && standsAlone(expression)) return [{ reading: expression }];
  const input = inputs.find(({ query }) => supplies(query, expression));
  const inner = expression.args.flatMap((arg) => triggersOf(arg, inputs));
  if (!input || !standsAlone(expression) || inner.every((trigger) => trigger.input)) return inner;
  if (expression.kind === 'compare') {
    const reading = expression.args.find((side) => readsClock(side) && columnsIn(side).length === 0);
    const value = expression.args.find((side) => !readsClock(side));
    // A null-extended row is in no input, so the comparison must be blind to the clock there.
    const isSafe = !input.isNullExtended || (value && withoutCasts(value).kind === 'column');
    if (reading && value && isSafe) return [{ reading, input, test: { kind: 'bound', of: value } }];
  }
  // The comparison above, if there is one, changes for far fewer rows than a value such as now() - created_at.
  const isCondition = expression.kind === 'compare';
  if (input.isNullExtended || !isCondition) return inner;
  return inner.map(({ reading }) => ({ reading, input, test: { kind: 'value', of: expression } }));
}

/** How the clock reaches a stage. Only `inputs` can have their affected rows singled out. */
export function clockTriggers(body: Query, inputs: readonly JoinInput[]): ClockTrigger[] {
  return nodesOf(body)
    .flatMap(expressionsOf)
    .flatMap((expression) => triggersOf(expression, inputs));
}
