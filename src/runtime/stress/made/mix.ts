import { isBookkeeping } from '../../../project/bookkeeping.ts';
import { suggest } from '../../../project/nearest.ts';
import { FreshetError } from '../../../support/errors.ts';
import type { StressOptions, Weights } from '../results.ts';
import { familyOf, type Member } from './families.ts';

/** By table, the percentages of all transactions. */
export type Mix = ReadonlyMap<string, Weights>;

const operations = ['insert', 'update', 'delete'] as const;
const none: Weights = { insert: 0, update: 0, delete: 0 };
const ofFacts: Weights = { insert: 0.4, update: 0.57, delete: 0.03 };
const ofDimensions: Weights = { insert: 0.3, update: 0.7, delete: 0 };
/** A row of a dimension changes this often, beside a row of facts. */
const dimensionPace = 0.1;
/** With fewer rows than this for each row of facts, a table is a list of codes, which a sale does not change. */
const leastShare = 1 / 1000;

/** Why a table can be given no such change, if it cannot. */
function obstacle(table: Member, operation: keyof Weights): string | undefined {
  if (table.rows === 0) return 'it has no rows to learn from';
  if (operation === 'insert')
    return table.key.length > 0 && !table.ownKey ? 'no part of its key can be made new by itself' : undefined;
  if (table.onlyGrows) return 'it only gains rows';
  if (operation === 'delete') return undefined;
  if (table.key.length === 0) return 'it has no key';
  return table.mutable.length === 0 ? 'it has no column that can vary' : undefined;
}

function rowsOf(tables: readonly Member[]): number {
  return tables.reduce((sum, { rows }) => sum + rows, 0);
}

/** Facts are what no other family refers to. */
function learnedMix(members: readonly Member[]): Mix {
  const isData = ({ isDocuments, label }: Member): boolean => isDocuments || !isBookkeeping(label);
  const families = members.filter((table) => !table.owner && isData(table)).map((head) => familyOf(head, members));
  const isDimension = (family: readonly Member[]): boolean => {
    const outsiders = members.filter((table) => !family.includes(table) && table.rows > rowsOf(family) * leastShare);
    const referring = outsiders.filter(({ references }) =>
      references.some(({ parent }) => family.some(({ label }) => label === parent.label)),
    );
    // A few reviews that name their orders do not make orders a dimension.
    return rowsOf(referring) > (family[0]?.rows ?? 0);
  };
  const factRows = Math.max(...families.filter((family) => !isDimension(family)).map(rowsOf), 0);
  const mix = new Map<string, Weights>();
  for (const family of families) {
    const rows = rowsOf(family);
    if (rows < factRows * leastShare && !family[0]?.isDocuments) continue;
    const [weights, pace] = isDimension(family) ? [ofDimensions, dimensionPace] : [ofFacts, 1];
    const turnover = weights === ofFacts ? rows : (family[0]?.rows ?? 0);
    for (const table of family) {
      const weightOf = (operation: keyof Weights): number => {
        const size = operation === 'update' ? table.rows : table.owner ? 0 : turnover;
        return obstacle(table, operation) ? 0 : size * pace * weights[operation];
      };
      mix.set(table.label, { insert: weightOf('insert'), update: weightOf('update'), delete: weightOf('delete') });
    }
  }
  return mix;
}

function givenMix(members: readonly Member[], given: NonNullable<StressOptions['mix']>): Mix {
  const labels = members.map(({ label }) => label);
  const mix = new Map<string, Weights>();
  for (const [name, weights] of Object.entries(given)) {
    const [table, rival] = members.filter(({ label, target }) => label === name || target.mirror.source.name === name);
    if (!table || rival)
      throw new FreshetError(
        `The mix names ${name}, which is ${rival ? 'more than one table' : 'no current table of a source'}.`,
        {
          hint: suggest(
            name,
            rival ? [] : [...labels, ...members.map(({ target }) => target.mirror.source.name)],
            `The tables are ${labels.join(', ')}.`,
          ),
        },
      );
    for (const operation of operations) {
      const reason = weights[operation] ? obstacle(table, operation) : undefined;
      const hint = table.owner ? `Give that weight to ${table.owner.parent.label}, whose part it is.` : 'Give them 0.';
      if (reason) throw new FreshetError(`${table.label} can be given no ${operation}s: ${reason}.`, { hint });
    }
    mix.set(table.label, { insert: weights.insert ?? 0, update: weights.update ?? 0, delete: weights.delete ?? 0 });
  }
  return mix;
}

export function chooseMix(members: readonly Member[], given: StressOptions['mix']): Mix {
  const mix = given ? givenMix(members, given) : learnedMix(members);
  const total = [...mix.values()].reduce((sum, it) => sum + it.insert + it.update + it.delete, 0);
  if (total === 0)
    throw new FreshetError(given ? 'The mix has no weight above 0.' : 'The mirror has no rows to learn from.', {
      hint: given ? 'Give some table a weight.' : 'Let the warehouse take some changes first, or replay a recording.',
    });
  const percent = (weight: number): number => Number(((100 * weight) / total).toPrecision(3));
  return new Map(
    members.map(({ label }) => {
      const { insert, update, delete: deletion } = mix.get(label) ?? none;
      return [label, { insert: percent(insert), update: percent(update), delete: percent(deletion) }];
    }),
  );
}

/** How many rows a transaction changes, on average. */
export function transactionSize(members: readonly Member[], mix: Mix): number {
  return members.reduce((sum, table) => {
    const { insert, update, delete: deletion } = mix.get(table.label) ?? none;
    return sum + (update + ((insert + deletion) * rowsOf(familyOf(table, members))) / Math.max(table.rows, 1)) / 100;
  }, 0);
}
