// A call is `POST /v1/METHOD` with its arguments, answered by a `Reply`. Bodies are in V8's serialisation format,
// because JSON would turn -0 into 0 and a NaN parameter into NULL.

import type { Warehouse } from '../runtime/warehouse.ts';
import type { Problem } from '../support/errors.ts';

export const PATH_PREFIX = '/v1/';
export const MAX_REQUEST_BYTES: number = 16 * 1024 * 1024;

/** The process that has the store open. */
export interface Holder {
  readonly pid: number;
  /** Whether it follows the sources, rather than only reads. */
  readonly running: boolean;
}

export type Reads = Pick<Warehouse, 'query' | 'status' | 'explain' | 'verify'>;

/** What a holder offers. Nothing here changes the store, so a call that is cut short can be made again. */
export interface Service extends Reads {
  holder(): Promise<Holder>;
}

export const METHODS: readonly (keyof Service)[] = ['holder', 'query', 'status', 'explain', 'verify'];

export type Reply =
  | { readonly kind: 'result'; readonly value: unknown }
  /** A `FreshetError`. */
  | { readonly kind: 'refusal'; readonly problem: Problem }
  /** Any other error. */
  | { readonly kind: 'fault'; readonly problem: Problem };
