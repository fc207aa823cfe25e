import { type Row, Rows, type Table } from './rows.ts';

export interface MarketplaceOptions {
  /** Orders at the start. Merchants, outlets, offers and users scale with it. */
  readonly orders: number;
  /** With `recent`, the default, 95% of order updates fall on the newest 20,000 orders. */
  readonly spread?: 'recent' | 'uniform';
  readonly seed?: number;
}

export type Change = { readonly table: Table } & (
  | { readonly op: 'c'; readonly before: null; readonly after: Row }
  | { readonly op: 'u'; readonly before: Row; readonly after: Row }
  | { readonly op: 'd'; readonly before: Row; readonly after: null }
);

export interface Transaction {
  /** Counts from 1. */
  readonly id: number;
  /** How many changes came before its first. */
  readonly offset: number;
  readonly changes: readonly Change[];
}

const PENDING = 0;
const PAID = 1;
const REDEEMED = 2;
const REFUNDED = 3;
const CANCELLED = 4;

type Revisable = 'merchants' | 'offers' | 'users';

/** A marketplace's database: its starting rows, then endless transactions. The same options give the same ones. */
export class Marketplace {
  readonly #rows: Rows;
  readonly #startingOrders: number;
  readonly #favoursRecent: boolean;
  readonly #versions: Readonly<Record<Revisable, Map<number, number>>> = {
    merchants: new Map(),
    offers: new Map(),
    users: new Map(),
  };
  /** By order id. It starts as zeros, which is PENDING. */
  #statuses: Uint8Array;
  #newestOrder: number;
  #transactionCount = 0;
  #changeCount = 0;

  constructor({ orders, spread = 'recent', seed = 1 }: MarketplaceOptions) {
    this.#rows = new Rows(orders, seed);
    this.#startingOrders = orders;
    this.#newestOrder = orders;
    this.#favoursRecent = spread === 'recent';
    this.#statuses = new Uint8Array(orders + 1);
    for (let order = 1; order <= orders; order++) this.#statuses[order] = this.#startingStatus(order);
  }

  get transactionCount(): number {
    return this.#transactionCount;
  }

  get changeCount(): number {
    return this.#changeCount;
  }

  columns(table: Table): string[] {
    return Object.keys(this.#rows.row(table, 1));
  }

  /** A table's rows before the first transaction, however many have been taken since. */
  *startingRows(table: Table): Generator<Row> {
    const sizes: Partial<Record<Table, number>> = this.#rows.sizes;
    const size = sizes[table];
    if (size !== undefined) {
      for (let id = 1; id <= size; id++) yield this.#rows.row(table, id);
      return;
    }
    for (let order = 1; order <= this.#startingOrders; order++) {
      const status = this.#startingStatus(order);
      if (table === 'orders') yield this.#rows.row(table, order, status);
      for (let reached = PAID; reached <= status; reached++) {
        for (const [owner, id] of this.#addedOnReaching(reached, order)) {
          if (owner === table) yield this.#rows.row(table, id);
        }
      }
    }
  }

  nextTransaction(): Transaction {
    const id = ++this.#transactionCount;
    const transaction = { id, offset: this.#changeCount, changes: this.#decide() };
    this.#changeCount += transaction.changes.length;
    return transaction;
  }

  /** The next transactions, until they hold at least this many changes. */
  *transactions(changes: number = Number.POSITIVE_INFINITY): Generator<Transaction> {
    const end = this.#changeCount + changes;
    while (this.#changeCount < end) yield this.nextTransaction();
  }

  #roll(salt: number, n: number): number {
    return this.#rows.pick(this.#transactionCount, salt, n);
  }

  #decide(): Change[] {
    const roll = this.#roll(31, 10_000);
    if (roll < 2) return this.#revise('merchants');
    if (roll < 30) return this.#revise('offers');
    if (roll < 1000) return this.#revise('users');
    if (roll < 3000) return this.#placeOrder();
    return this.#advanceOrder();
  }

  #revise(table: Revisable): Change[] {
    const id = 1 + this.#roll(26, this.#rows.sizes[table]);
    const version = this.#versions[table].get(id) ?? 0;
    this.#versions[table].set(id, version + 1);
    return [this.#update(table, id, version)];
  }

  #placeOrder(): Change[] {
    if (++this.#newestOrder === this.#statuses.length) {
      const grown = new Uint8Array(this.#newestOrder * 2);
      grown.set(this.#statuses);
      this.#statuses = grown;
    }
    return [this.#insert('orders', this.#newestOrder)];
  }

  #advanceOrder(): Change[] {
    const recent = this.#favoursRecent && this.#roll(27, 100) < 95;
    const order = this.#newestOrder - this.#roll(28, recent ? Math.min(this.#newestOrder, 20_000) : this.#newestOrder);
    const status = this.#statuses[order] ?? PENDING;
    if (status >= REFUNDED || (status === REDEEMED && this.#roll(29, 10) > 0)) return this.#placeOrder();
    if (status === PENDING && this.#roll(30, 20) === 0) {
      this.#statuses[order] = CANCELLED;
      return [{ table: 'orders', op: 'd', before: this.#rows.row('orders', order, status), after: null }];
    }
    this.#statuses[order] = status + 1;
    const added = this.#addedOnReaching(status + 1, order).map(([table, id]) => this.#insert(table, id));
    return [this.#update('orders', order, status), ...added];
  }

  #startingStatus(order: number): number {
    const roll = this.#rows.pick(order, 25, 100);
    if (roll < 10) return PENDING;
    if (roll < 40) return PAID;
    return roll < 97 ? REDEEMED : REFUNDED;
  }

  #addedOnReaching(status: number, order: number): [Table, number][] {
    if (status === PAID) return [['payments', order]];
    if (status === REFUNDED) return [['refunds', order]];
    return [['redemptions', order], ...this.#rows.cashbackIds(order).map((id): [Table, number] => ['cashbacks', id])];
  }

  #insert(table: Table, id: number): Change {
    return { table, op: 'c', before: null, after: this.#rows.row(table, id) };
  }

  #update(table: Table, id: number, version: number): Change {
    return {
      table,
      op: 'u',
      before: this.#rows.row(table, id, version),
      after: this.#rows.row(table, id, version + 1),
    };
  }
}
