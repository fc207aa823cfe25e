import { ARRAY, OBJECT, STRING, type Tape } from '../json/tape.ts';
import { isAboutPaging, isUnwrapped, wrappersAmong } from './envelopes.ts';
import { type FileName, fileNameOf } from './origins.ts';
import type { Schema } from './schema.ts';
import { isOwnId, isWrapperKey, kindSaidBy } from './words.ts';

/** What decides the table of a document. */
export interface Route {
  /** Documents with the same one share a table. */
  readonly id: string;
  readonly fields: readonly string[];
  /** If it is an envelope, the fields of the first record in it. */
  readonly wrapped?: readonly string[];
  /** The field that holds that record, unless it is only a word such as `results`. */
  readonly holder?: string;
  /** The fields that lead to it. */
  readonly way?: readonly string[];
  /** What that record, or the document, says that it is, in an API whose records all have one shape. */
  readonly kind?: string;
}

/** What the keys of an object say, whatever their values. */
interface Outline {
  readonly signature: number;
  /** Its route, if it is a document that wraps nothing and names no kind. */
  readonly route: Route;
  readonly wrappers: readonly string[];
  readonly hasId: boolean;
  /** It is an envelope whatever it wraps. One with an id may be a record, unless it pages or lists others with one. */
  readonly isSure: boolean;
  readonly maySayKind: boolean;
}

function keysOf(tape: Tape, node: number): string[] {
  const keys = new Set<string>();
  for (let member = tape.first(node); member < tape.next(node); member = tape.next(member)) keys.add(tape.key(member));
  return [...keys];
}

/** Of two with one key the later counts. It is -1 if there is none. */
function memberAt(tape: Tape, node: number, key: string): number {
  let found = -1;
  for (let member = tape.first(node); member < tape.next(node); member = tape.next(member))
    if (tape.key(member) === key) found = member;
  return found;
}

function kindOf(tape: Tape, node: number, { route, maySayKind }: Outline): string | undefined {
  if (!maySayKind) return undefined;
  const textOf = (key: string): string => {
    const member = memberAt(tape, node, key);
    return member >= 0 && tape.kind(member) === STRING ? tape.text(member) : '';
  };
  return kindSaidBy((key) => route.fields.includes(key), textOf);
}

/** Hashes an object's keys, in any order. A collision only sends a document to a table that then makes room for it. */
function signatureOf(tape: Tape, node: number): number {
  const { bytes } = tape;
  let sum = 0;
  for (let member = tape.first(node), end = tape.next(node); member < end; member = tape.next(member)) {
    let hash = 0x811c9dc5 | 0;
    for (let at = tape.keyStart(member), last = tape.keyEnd(member); at < last; at++)
      hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
    sum = (sum + Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d)) | 0;
  }
  return sum >> 1;
}

function routeOfValue(tape: Tape, node: number): Route {
  const first = tape.first(node);
  if (tape.kind(node) !== ARRAY) return { id: 'scalars', fields: [] };
  if (tape.isEmpty(node) || tape.kind(first) !== OBJECT) return { id: 'arrays', fields: [] };
  return { id: `arrays of ${signatureOf(tape, first)}`, fields: [], wrapped: keysOf(tape, first) };
}

const mostRemembered = 100_000;

/** Finds documents' routes, looking at each new set of keys only once. */
export class Routes {
  readonly #outlines = new Map<number, Outline>();
  readonly #schema: Schema;
  readonly #heedsFiles: boolean;
  #last: { origin?: string; file?: FileName; shape?: Route; route?: Route } = {};

  /** With `heedsFiles`, each series of files has routes of its own, and so may get tables of its own. */
  constructor(schema: Schema, heedsFiles: boolean) {
    this.#schema = schema;
    this.#heedsFiles = heedsFiles;
  }

  /** The id alone, which is all that a known document needs. */
  idOf(tape: Tape, node: number, endpoint: string | undefined, origin: string): string {
    if (endpoint === undefined) return this.of(tape, node, endpoint, origin).id;
    if (tape.kind(node) !== OBJECT) return `values of ${endpoint}`;
    const id = `endpoint ${endpoint}`;
    const known = this.#schema.routes[id];
    const root = known === undefined ? undefined : this.#schema.patterns[known];
    if (!root?.wraps?.length) return id;
    // Once it is given `records`, an endpoint of envelopes sends what they held.
    const { fields, wrapped } = this.#ofShape(tape, node);
    return !wrapped && isUnwrapped(fields, root) ? `records of ${endpoint}` : id;
  }

  of(tape: Tape, node: number, endpoint: string | undefined, origin: string): Route {
    const shape = this.#ofShape(tape, node);
    if (endpoint !== undefined) return { ...shape, id: this.idOf(tape, node, endpoint, origin) };
    if (!this.#heedsFiles) return shape;
    if (this.#last.origin !== origin) this.#last = { origin, file: fileNameOf(origin) };
    const last = this.#last;
    if (last.file?.series && last.shape !== shape)
      [last.shape, last.route] = [shape, { ...shape, id: `${shape.id} in ${last.file.series}` }];
    return last.route ?? shape;
  }

  #outlineOf(tape: Tape, node: number): Outline {
    const signature = signatureOf(tape, node);
    const known = this.#outlines.get(signature);
    if (known) return known;
    const fields = keysOf(tape, node);
    const hasId = fields.some(isOwnId);
    const outline = {
      signature,
      route: { id: `shape ${signature}`, fields },
      wrappers: wrappersAmong(fields),
      hasId,
      isSure: !hasId || fields.some(isAboutPaging),
      maySayKind: fields.includes('kind') || fields.includes('attributes'),
    };
    if (this.#outlines.size >= mostRemembered) this.#outlines.clear();
    this.#outlines.set(signature, outline);
    return outline;
  }

  /** The first record in an envelope, which is an empty node if it has none. */
  #recordIn(tape: Tape, node: number, { wrappers, isSure }: Outline): { node: number; way: string[] } | undefined {
    for (const key of wrappers) {
      const member = memberAt(tape, node, key);
      if (member < 0) continue;
      if (tape.kind(member) === OBJECT && isSure) {
        const outline = this.#outlineOf(tape, member);
        const inner = this.#recordIn(tape, member, outline);
        if (inner) return { node: inner.node, way: [key, ...inner.way] };
        return outline.hasId || isWrapperKey(key) ? { node: member, way: [key] } : undefined;
      }
      if (tape.kind(member) !== ARRAY) continue;
      if (tape.isEmpty(member)) return { node: member, way: [key] };
      const first = tape.first(member);
      if (tape.kind(first) === OBJECT && (isSure || this.#outlineOf(tape, first).hasId))
        return { node: first, way: [key] };
    }
    return undefined;
  }

  #ofShape(tape: Tape, node: number): Route {
    if (tape.kind(node) !== OBJECT) return routeOfValue(tape, node);
    const outline = this.#outlineOf(tape, node);
    const { route } = outline;
    const record = this.#recordIn(tape, node, outline);
    const inner = record ? this.#outlineOf(tape, record.node) : outline;
    const kind = kindOf(tape, record?.node ?? node, inner);
    const id = kind === undefined ? route.id : `${route.id} of ${kind}`;
    if (!record) return kind === undefined ? route : { ...route, id, kind };
    const { way } = record;
    const holder = way.findLast((key) => !isWrapperKey(key));
    const wrapped = inner.route.fields;
    return { id: `${id} around ${inner.signature} at ${way.length}`, fields: route.fields, wrapped, holder, way, kind };
  }
}
