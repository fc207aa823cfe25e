export type Cell = string | number | null;
/** Columns are in the order of schema.sql. */
export type Row = { readonly id: number } & Readonly<Record<string, Cell>>;

export const TABLES = [
  'countries',
  'cities',
  'categories',
  'staff',
  'merchants',
  'outlets',
  'offers',
  'users',
  'promo_codes',
  'payment_methods',
  'orders',
  'payments',
  'redemptions',
  'refunds',
  'cashbacks',
] as const;
export type Table = (typeof TABLES)[number];
/** The tables whose rows are all there from the start. */
export type Dimension = Exclude<Table, 'orders' | 'payments' | 'redemptions' | 'refunds' | 'cashbacks'>;

export const OPENED_AT: number = Date.UTC(2024, 0, 1);

interface Country {
  readonly code: string;
  readonly name: string;
  readonly currency: string;
  readonly timeZone: string;
  readonly symbol: string;
  readonly thousandsMark: string;
  readonly decimalMark: string;
}

const POINT = { thousandsMark: ',', decimalMark: '.' };
const COMMA = { thousandsMark: '.', decimalMark: ',' };
const COUNTRIES: readonly Country[] = [
  { code: 'MY', name: 'Malaysia', currency: 'MYR', timeZone: 'Asia/Kuala_Lumpur', symbol: 'RM', ...POINT },
  { code: 'SG', name: 'Singapore', currency: 'SGD', timeZone: 'Asia/Singapore', symbol: 'S$', ...POINT },
  { code: 'ID', name: 'Indonesia', currency: 'IDR', timeZone: 'Asia/Jakarta', symbol: 'Rp ', ...COMMA },
];

/** Makes any row from its id, so that a simulation of millions of orders need not keep them. */
export class Rows {
  readonly sizes: Readonly<Record<Dimension, number>>;
  readonly #startingOrders: number;
  readonly #seed: number;

  constructor(startingOrders: number, seed: number) {
    this.#startingOrders = startingOrders;
    this.#seed = seed;
    const scaled = (share: number, least: number): number => Math.max(least, Math.round(startingOrders * share));
    this.sizes = {
      countries: COUNTRIES.length,
      cities: 36,
      categories: 40,
      staff: 100,
      promo_codes: 2000,
      payment_methods: 16,
      merchants: scaled(0.005, 20),
      outlets: scaled(0.02, 40),
      offers: scaled(0.05, 60),
      users: scaled(0.2, 100),
    };
  }

  /** A number in [0, n) fixed by its arguments and the seed. Each decision has its own `salt`. */
  pick(id: number, salt: number, n: number): number {
    let hash = Math.imul(id, 0x9e3779b1) ^ Math.imul(salt + this.#seed * 101, 0x85ebca6b);
    hash = Math.imul(hash ^ (hash >>> 16), 0x7feb352d);
    hash = Math.imul(hash ^ (hash >>> 15), 0x846ca68b);
    return ((hash ^ (hash >>> 16)) >>> 0) % n;
  }

  /** `version` is an order's status, or how many times a merchant, offer or user was revised. */
  row(table: Table, id: number, version = 0): Row {
    return this.#makers[table](id, version);
  }

  cashbackIds(order: number): readonly number[] {
    return cycle([[], [], [order * 2], [order * 2, order * 2 + 1]], this.pick(order, 24, 4));
  }

  readonly #makers: Readonly<Record<Table, (id: number, version: number) => Row>> = {
    countries: (id) => {
      const { code, name, currency, timeZone } = cycle(COUNTRIES, id - 1);
      return { id, code, name, currency, time_zone: timeZone };
    },
    cities: (id) => ({ id, country_id: 1 + ((id - 1) % COUNTRIES.length), name: `City ${id}` }),
    categories: (id) => ({ id, name: `Category ${id}` }),
    staff: (id) => ({ id, name: `Manager ${id}` }),
    merchants: (id, version) => ({
      id,
      category_id: this.#reference('categories', id, 5),
      manager_id: this.pick(id, 6, 10) ? this.#reference('staff', id, 7 + version * 100) : null,
      name: `Merchant ${id}`,
      commission: ((500 + this.pick(id, 8 + version * 100, 2000)) / 10_000).toFixed(4),
    }),
    outlets: (id) => ({
      id,
      merchant_id: this.#reference('merchants', id, 9),
      city_id: this.#cityOf(id),
      name: `Outlet ${id}`,
    }),
    offers: (id, version) => ({
      id,
      merchant_id: this.#reference('merchants', id, 10),
      kind: cycle(['deal', 'ecard', 'pay'], this.pick(id, 11, 3)),
      title: `Offer ${id} v${version}`,
    }),
    users: (id, version) => ({
      id,
      tier: cycle(['basic', 'silver', 'gold'], this.pick(id, 12, 3) + ((version + this.pick(id, 13, 8)) >> 3)),
      signed_up_at: timestamp(OPENED_AT - this.pick(id, 14, 1e7) * 1000),
      last_seen_at: timestamp(OPENED_AT + version * 3_600_000),
    }),
    promo_codes: (id) => ({ id, code: `PROMO${id}`, discount: money(100 + this.pick(id, 15, 900)) }),
    payment_methods: (id) => ({ id, name: `Method ${id}` }),
    orders: (id, status) => ({
      id,
      user_id: this.#reference('users', id, 16),
      offer_id: this.#reference('offers', id, 17),
      outlet_id: this.#outletOf(id),
      promo_code_id: this.pick(id, 18, 5) ? null : this.#reference('promo_codes', id, 19),
      status,
      quantity: this.#quantity(id),
      pricing: JSON.stringify({
        unit_price: this.#priceText(id),
        channel: cycle(['ios', 'android', 'web'], this.pick(id, 20, 3)),
      }),
      created_at: timestamp(this.#orderedAt(id)),
    }),
    payments: (id) => ({
      id,
      order_id: id,
      method_id: this.#reference('payment_methods', id, 21),
      amount: money(this.#unitCents(id) * this.#quantity(id)),
      state: 'captured',
    }),
    redemptions: (id) => ({
      id,
      order_id: id,
      redeemed_at: timestamp(this.#orderedAt(id) + this.pick(id, 22, 600_000) * 1000),
    }),
    refunds: (id) => ({ id, order_id: id, amount: money(this.#unitCents(id)) }),
    cashbacks: (id) => ({ id, order_id: id >> 1, amount: money(10 + this.pick(id, 23, 500)) }),
  };

  #reference(table: Dimension, id: number, salt: number): number {
    return 1 + this.pick(id, salt, this.sizes[table]);
  }

  #cityOf(outlet: number): number {
    return this.#reference('cities', outlet, 1);
  }

  #outletOf(order: number): number {
    return this.#reference('outlets', order, 2);
  }

  #countryOf(order: number): Country {
    return cycle(COUNTRIES, this.#cityOf(this.#outletOf(order)) - 1);
  }

  /** The starting orders span two years. */
  #orderedAt(order: number): number {
    return OPENED_AT + (order * 730 * 86_400_000) / this.#startingOrders;
  }

  #quantity(order: number): number {
    return 1 + this.pick(order, 4, 3);
  }

  #unitCents(order: number): number {
    return this.#countryOf(order).currency === 'IDR'
      ? (15 + this.pick(order, 3, 900)) * 100_000 + 50
      : 199 + this.pick(order, 3, 150_000);
  }

  /** As the customer saw it, which leaves the models some cleaning to do. */
  #priceText(order: number): string {
    const { symbol, thousandsMark, decimalMark } = this.#countryOf(order);
    const amount = money(this.#unitCents(order));
    return `${symbol}${amount.slice(0, -3).replace(/\B(?=(\d{3})+$)/g, thousandsMark)}${decimalMark}${amount.slice(-2)}`;
  }
}

function cycle<T>(items: readonly T[], index: number): T {
  return items[index % items.length] as T;
}

function timestamp(ms: number): string {
  return new Date(Math.floor(ms / 1000) * 1000).toISOString().replace('.000', '');
}

function money(cents: number): string {
  return (cents / 100).toFixed(2);
}
