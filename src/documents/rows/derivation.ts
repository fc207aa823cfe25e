import { storedName, type Table } from '../../sql/table.ts';
import { addRows, type Change, exchangeRows, replaceRows } from '../../store/deltas.ts';
import type { Session } from '../../store/session.ts';
import type { Tape } from '../json/tape.ts';
import type { DerivedTable, Layout } from '../schema/layout.ts';
import { slotsWithin } from '../schema/schema.ts';
import type { Occurrence } from './binder.ts';
import { deadOwners, type Ledger } from './ledger.ts';
import type { Page, PageDocument } from './page.ts';
import type { Plan, TablePlan } from './plan.ts';
import type { Claim } from './records.ts';
import { type Bookkeeper, Shredder, type Unit } from './shredder.ts';
import { StagedRows } from './staged.ts';

/** A page whose documents all fit a plan. */
export interface BoundPage extends Page {
  readonly tape: Tape;
  readonly plan: Plan;
  readonly occurrences: readonly Occurrence[];
  /** As `claimRecords` gives them. */
  readonly claims: readonly Claim[];
  readonly claimOf: readonly Claim[];
  /** For each document, its node and its table. */
  readonly nodes: readonly number[];
  readonly roots: readonly TablePlan[];
}

/** How a table is stored now. Its rows are carried over by the names of the columns. */
export interface StoredTable {
  readonly name: string;
  readonly columns: readonly string[];
}

/** What the rest of a tick needs of a table's delta. */
interface Readers {
  hasReaders(table: Table): boolean;
  columnsRead(table: Table): readonly string[] | undefined;
}

/** Turns pages into rows during one tick, and at the end writes each table once, so that its delta is exact. */
export class Derivation implements Bookkeeper {
  lastId: number;
  readonly #session: Session;
  readonly #ledger: Ledger;
  readonly #rows: StagedRows;
  #losing = new Set<number>();

  constructor(session: Session, ledger: Ledger, lastId: number) {
    this.#session = session;
    this.#ledger = ledger;
    this.lastId = lastId;
    this.#rows = new StagedRows(session);
  }

  nextId(): number {
    return ++this.lastId;
  }

  hold(owner: number, record: number): void {
    this.#ledger.hold(owner, record);
  }

  async add(page: BoundPage): Promise<void> {
    const { tape, plan, occurrences, documents, nodes, roots } = page;
    if (await this.#rows.makeRoom(page.bytes.length)) await this.#ledger.flush();
    const units = await this.#recordsToStore(page);
    const shredder = new Shredder(tape, plan, occurrences, this, this.#rows);
    for (const unit of units) shredder.shred(unit);
    documents.forEach(({ id: document, isXml }, index) => {
      const node = nodes[index] as number;
      const table = roots[index] as TablePlan;
      const id = table.isRecord ? (occurrences[tape.note(node)] as Occurrence).id : this.nextId();
      this.#ledger.hold(-document, id);
      if (table.isRecord) return;
      const unit = { node, table, id, owner: id, document, isXml };
      this.#ledger.store(unit, table.id, 0, 0);
      shredder.shred(unit);
    });
  }

  /** Gives each occurrence the id of its record, and returns the records that are new or that replace others. */
  async #recordsToStore({ occurrences, documents, claims, claimOf }: BoundPage): Promise<Unit[]> {
    const ledger = this.#ledger;
    const found = await ledger.find(claims);
    const units: Unit[] = [];
    let hasLosers = false;
    claims.forEach((claim, place) => {
      const { node, table, document: index } = claim.chosen;
      const { id: document, isXml } = documents[index] as PageDocument;
      const known = found.get(place);
      claim.id = known?.id ?? this.nextId();
      hasLosers ||= claim.isByKey && known !== undefined && known.document > document;
      if (known && (!claim.isByKey || known.document > document)) return;
      if (known) ledger.replace(known.owner, table.id);
      const unit = { node, table, id: claim.id, owner: known ? this.nextId() : claim.id, document, isXml };
      ledger.store(unit, table.id, claim.high, claim.low);
      units.push(unit);
    });
    for (let number = 1; number < occurrences.length; number++) {
      const occurrence = occurrences[number] as Occurrence;
      const claim = claimOf[number] as Claim;
      occurrence.id = claim.id;
      if (claim.isByKey) ledger.mention(claim.id, (documents[occurrence.document] as PageDocument).id);
      hasLosers ||= claim.isByKey && claim.chosen !== occurrence;
    }
    // What only a loser has is stored like the rest, and then found to be held by nothing.
    if (hasLosers) for (const { id } of units) ledger.doubt(id);
    return units;
  }

  /** Returns the patterns that gain or may lose rows. */
  async end(layout: Layout): Promise<Set<number>> {
    this.#losing = new Set(await this.#ledger.collect());
    for (const id of this.#losing) {
      const row = layout.get(id)?.pattern.row;
      for (const { child, entries } of row ? slotsWithin(row) : [])
        for (const below of [child ?? [], entries ?? []].flat()) this.#losing.add(below);
    }
    return new Set([...this.#rows.patterns, ...this.#losing]);
  }

  close(): Promise<void> {
    return this.#rows.drop();
  }

  /** `stored` is absent if the table starts empty. */
  async write({ pattern, table }: DerivedTable, stored: StoredTable | undefined, readers: Readers): Promise<Change> {
    const none = `select ${carriedSql(table, [])} where false`;
    return this.#rows.using(pattern.id, (rows = none) => this.#write(table, pattern.id, rows, stored, readers));
  }

  #write(
    table: Table,
    pattern: number,
    rows: string,
    stored: StoredTable | undefined,
    readers: Readers,
  ): Promise<Change> {
    const session = this.#session;
    const isDead = `in (select owner from ${deadOwners})`;
    const isLosing = this.#losing.has(pattern);
    const living = (select: string): string => (isLosing ? `from (${select}) where owner not ${isDead}` : select);
    const fresh = living(rows);
    if (stored?.name !== table.name) {
      const kept = stored
        ? `(${living(`select ${carriedSql(table, stored.columns)} from ${storedName(stored)}`)}) union all `
        : '';
      return replaceRows(session, table, `${kept}(${fresh})`, 0);
    }
    if (!isLosing) return addRows(session, table, fresh, readers.hasReaders(table));
    return exchangeRows(session, table, {
      rows: `select *, 1 as w from (${fresh})`,
      replacing: `where t.owner ${isDead}`,
      read: readers.columnsRead(table),
    });
  }
}

function carriedSql({ columns }: Table, known: readonly string[]): string {
  return columns.map(({ name, type }) => `${known.includes(name) ? name : 'null'}::${type} as ${name}`).join(', ');
}
