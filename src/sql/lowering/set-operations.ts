// a EXCEPT ALL b  →  count each distinct row in a and in b, and repeat it as often as the difference

import { present } from '../../support/errors.ts';
import { column, constant, type Expression, form, type NewId } from '../expression.ts';
import { filter, type Projected, project, type Query, Unsupported } from '../query.ts';

function unionAll(branches: readonly Projected[], newId: NewId): Projected {
  const columns = present(branches[0], 'an operand').columns.map(() => newId());
  return { query: { kind: 'union', columns, branches }, columns };
}

export function repeatRows(input: Query, times: Expression, newId: NewId): Query {
  return { kind: 'unnest', input, definitions: [{ id: newId(), value: form`range(${times})` }] };
}

function compareCounts(type: string, all: boolean, operands: readonly Projected[], newId: NewId): Projected {
  const tagged = operands.map(({ query, columns }, side) =>
    project(query, [...columns.map(column), constant(side === 0 ? 'true' : 'false')], newId),
  );
  const union = unionAll(tagged, newId);
  const columns = union.columns.slice(0, -1);
  const isLeft = column(present(union.columns.at(-1), 'the tag'));
  const [leftId, rightId] = [newId(), newId()];
  const calls = [
    { id: leftId, name: 'count_star', args: [], filter: isLeft },
    { id: rightId, name: 'count_star', args: [], filter: form`(not ${isLeft})` },
  ];
  const counted: Query = { kind: 'aggregate', input: union.query, groups: columns, calls };
  const [left, right] = [column(leftId), column(rightId)];
  const difference = all ? form`(${left} - ${right})` : form`if(${right} = 0, ${left}, 0)`;
  const times = type === 'INTERSECT' ? form`least(${left}, ${right})` : difference;
  const kept = filter(counted, [form`(${times} > 0)`]);
  return { query: all ? repeatRows(kept, times, newId) : kept, columns };
}

export function setOperation(type: string, all: boolean, operands: readonly Projected[], newId: NewId): Projected {
  if (type === 'INTERSECT' || type === 'EXCEPT') {
    return operands.reduce((left, right) => compareCounts(type, all, [left, right], newId));
  }
  if (type !== 'UNION') throw new Unsupported(type.replaceAll('_', ' '));
  const { query, columns } = unionAll(operands, newId);
  return { query: all ? query : { kind: 'aggregate', input: query, groups: columns, calls: [] }, columns };
}
