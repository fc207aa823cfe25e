import { followsClock } from '../../../models/graph.ts';
import { isBookkeeping } from '../../../project/bookkeeping.ts';
import { FreshetError } from '../../../support/errors.ts';
import type { Load } from '../load.ts';
import type { Rehearsal } from '../options.ts';
import type { Rig } from '../rig.ts';
import { type Tape, TapeWriter } from '../tape.ts';
import { keyFieldsOf } from './documents.ts';
import { findFamilies } from './families.ts';
import { joinsOf } from './joins.ts';
import { chooseMix, transactionSize } from './mix.ts';
import { type Profile, profileOf } from './profile.ts';
import { findReferences } from './references.ts';
import { Round, type RoundPlan } from './round.ts';

type Learned = Pick<RoundPlan, 'members' | 'mix' | 'keyFields'>;
type Options = Pick<Rehearsal, 'seed' | 'spread' | 'mix'>;

/** Some transactions find their row gone, and sizes vary, so a few more are made than are needed. */
const margin = 1.05;
const mostAttempts = 3;
/** Steps can be compared only while the tables are about the size that they were. */
const mostDrift = 0.25;

/** Changes that are shaped like the mirror's rows. The same store, seed and steps give the same changes. */
export class MadeLoad implements Load {
  readonly left = Number.POSITIVE_INFINITY;
  readonly notes = new Set<string>();
  readonly #learned: Learned;
  readonly #tapePath: string;
  readonly #options: Options;
  #rounds = 0;
  #rowsAtFirst = 0;

  private constructor(learned: Learned, tapePath: string, options: Options) {
    [this.#learned, this.#tapePath, this.#options] = [learned, tapePath, options];
    const empty = learned.members.filter(({ rows, label }) => rows === 0 && !isBookkeeping(label));
    if (empty.length > 0)
      this.notes.add(
        `With no rows to learn from, these got no changes: ${empty.map(({ label }) => label).join(', ')}.`,
      );
  }

  static learn(rig: Rig, tapePath: string, options: Options): Promise<MadeLoad> {
    return rig.read(async (session) => {
      const profiles: Profile[] = [];
      for (const target of rig.targets) profiles.push(await profileOf(session, target));
      const joins = joinsOf(rig.models);
      const members = await findFamilies(session, profiles, await findReferences(session, profiles, joins), joins);
      const keyFields = await keyFieldsOf(session, rig.project);
      return new MadeLoad({ members, mix: chooseMix(members, options.mix), keyFields }, tapePath, options);
    });
  }

  async begin(rig: Rig): Promise<void> {
    this.#rowsAtFirst = rig.rows;
  }

  needsNewCopy(rig: Rig): boolean {
    return Math.abs(rig.rows - this.#rowsAtFirst) > this.#rowsAtFirst * mostDrift;
  }

  next(rig: Rig, changes: number, seconds: number): Promise<Tape> {
    const { seed, spread } = this.#options;
    const members = this.#learned.members.map((table) => ({ ...table, rows: rig.rowsOf(table.target) }));
    const isTimely = rig.models.some(followsClock) || members.some((it) => it.target.mirror.source.keeping?.retention);
    const now = isTimely ? Date.now() * 1000 : undefined;
    const plan = { ...this.#learned, members, seconds, spread, now, salt: `${seed} ${++this.#rounds}` };
    return rig.read(async (session) => {
      let transactions = (changes * margin) / transactionSize(members, plan.mix) + 10;
      for (let attempt = 1; attempt <= mostAttempts; attempt++) {
        const round = new Round(session, { ...plan, transactions });
        const made = await round.make();
        for (const label of round.exhausted)
          this.notes.add(
            `The key of ${label} reached the end of its type, so it got fewer new rows than the mix says.`,
          );
        if (made.changes >= changes) {
          const writer = new TapeWriter(this.#tapePath);
          await writer.addAll(session, made.select);
          return writer.finish();
        }
        transactions *= margin * Math.min(4, changes / made.changes);
      }
      throw new FreshetError(`The mix cannot give ${changes} changes: its tables run out of rows or keys.`, {
        hint: 'Give inserts more weight than deletes, in tables whose keys have room.',
      });
    });
  }

  describe(label: string): ReturnType<Load['describe']> {
    const table = this.#learned.members.find((member) => member.label === label);
    const refersTo = [...new Set(table?.references.map(({ parent }) => parent.label))];
    return { weights: this.#learned.mix.get(label), refersTo, partOf: table?.owner?.parent.label };
  }
}
