import type { NewId } from '../expression.ts';
import { allNodesOf, type Projected } from '../query.ts';
import { breakTies } from './break-ties.ts';
import { dropDomains } from './drop-domains.ts';
import { inline } from './inline.ts';
import { inlineConstants } from './inline-constants.ts';
import { lowerJoins } from './lower-joins.ts';
import { prune } from './prune.ts';
import { pushFilters } from './push-filters.ts';

/** Nested subqueries come apart one level a round. */
function unnestSubqueries(root: Projected): Projected {
  const readings = ({ query }: Projected): number => allNodesOf(query).filter(({ kind }) => kind === 'shared').length;
  const { query, columns } = inline(root, { keepDomains: true });
  const simpler = { query: dropDomains(pushFilters(query)), columns };
  return readings(simpler) < readings(root) ? unnestSubqueries(simpler) : simpler;
}

/** Brings a parsed query to the form that is cut into stages. The rewrites run in this order. */
export function normalise(parsed: Projected, newId: NewId): Projected {
  const { query, columns } = inline(unnestSubqueries(parsed));
  return breakTies(prune({ query: lowerJoins(pushFilters(inlineConstants(query)), newId), columns }), newId);
}
