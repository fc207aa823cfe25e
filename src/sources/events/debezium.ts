import { parse as parseLosslessly } from 'lossless-json';
import { FreshetError, present } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import { type DecimalEncoding, type FieldSchema, ValueReader } from './debezium-values.ts';
import { type Event, type RowChange, UNCHANGED, type Values } from './event.ts';
import { hasLongFraction } from './exact-json.ts';
import type { Image, RowReader } from './row-reader.ts';
import { TableFinder, type TableSet } from './table-finder.ts';

interface Envelope {
  readonly op?: unknown;
  readonly before?: unknown;
  readonly after?: unknown;
  readonly source?: Image | null;
  readonly transaction?: { readonly id?: unknown } | null;
  readonly ts_ms?: unknown;
  readonly status?: unknown;
}

interface Message extends Envelope {
  readonly schema?: FieldSchema | null;
  readonly payload?: Envelope | null;
}

const OPERATIONS = new Map<unknown, RowChange['operation']>([
  ['r', 'create'],
  ['c', 'create'],
  ['u', 'update'],
  ['d', 'delete'],
  ['t', 'truncate'],
]);

const NOTHING: Event = { kind: 'nothing' };
const FORMAT_HINT = 'Each event is one JSON object on one line, with "op", "source", and "before" or "after".';

/** Decodes Debezium's JSON messages. Its errors have no place: the caller knows where the message was. */
export class DebeziumDecoder {
  readonly #values: ValueReader;
  readonly #tables: TableFinder;
  #json = '';
  #message: Message = {};
  /** The same envelope with every number as written, once it has been needed. */
  #lossless: Envelope | undefined;

  constructor(tables: TableSet, decimals: DecimalEncoding | undefined, reporter: Reporter) {
    this.#values = new ValueReader(decimals);
    this.#tables = new TableFinder(tables, this.#values, reporter);
  }

  decode(json: string): Event {
    const message = parseMessage(json);
    const envelope = message && unwrap(message);
    if (!message || envelope === null) return NOTHING;
    const operation = OPERATIONS.get(envelope.op);
    if (!operation) return otherEvent(envelope);

    const { schema, db, table, connector } = envelope.source ?? {};
    if (typeof table !== 'string') {
      throw new FreshetError('The event names no table', { hint: 'Give it a "source" with a "table".' });
    }
    const reader = this.#tables.find(textOf(schema), textOf(db), table);
    this.#json = json;
    this.#message = message;
    this.#lossless = reader && hasLongFraction(json) ? parseEnvelopeLosslessly(json) : undefined;
    this.#values.connector = connector;
    return {
      kind: 'change',
      transaction: transactionOf(envelope),
      committedAt: commitTimeOf(envelope),
      isCopy: envelope.op === 'r',
      change: reader ? this.#change(operation, envelope, reader) : undefined,
    };
  }

  #change(operation: RowChange['operation'], envelope: Envelope, reader: RowReader): RowChange {
    const { table } = reader;
    const { before, after } = envelope;
    let removed: Values | undefined;
    let added: Values | undefined;
    if (operation === 'truncate') return { table, operation, removed, added };

    if (operation !== 'delete') {
      if (!isImage(after)) throw new FreshetError('The event has no row in "after"', { hint: FORMAT_HINT });
      added = this.#read(reader, 'after', after, 'row');
      if (!reader.hasKey(added)) throw reader.missingKey('after');
    }
    if (table.key.length === 0) {
      if (operation !== 'create' && isImage(before)) removed = this.#read(reader, 'before', before, 'row');
      added = added?.map((value, column) => (value === UNCHANGED && removed ? removed[column] : value));
      if ((operation !== 'create' && !removed) || removed?.includes(UNCHANGED) || added?.includes(UNCHANGED)) {
        throw new FreshetError(`${reader.label} has no key, so its events need whole rows in "before" and "after"`, {
          hint: 'Declare a primary key, or name one under "options" in freshet.yaml, or set REPLICA IDENTITY FULL.',
        });
      }
    } else if (!added) {
      removed = isImage(before) ? this.#read(reader, 'before', before, 'key') : [];
      if (!reader.hasKey(removed)) throw reader.missingKey('before');
    } else if (operation === 'update' && isImage(before) && !reader.keysLookAlike(before, after as Image)) {
      const oldKey = this.#read(reader, 'before', before, 'key');
      if (reader.hasKey(oldKey) && !reader.sameKey(oldKey, added)) removed = oldKey;
    }
    return { table, operation, removed, added };
  }

  #read(reader: RowReader, side: 'before' | 'after', image: Image, part: 'row' | 'key'): Values {
    const schema = this.#message.schema?.fields?.find(({ field }) => field === side);
    const values = this.#lossless ? undefined : reader.read(image, part, schema, this.#json);
    if (values) return values;
    this.#lossless ??= parseEnvelopeLosslessly(this.#json);
    return present(reader.read(this.#lossless[side] as Image, part, schema), 'a row');
  }
}

/** The transaction of a message that is cut short, if enough of it is there to tell. */
export function transactionOfFragment(fragment: string): number | undefined {
  const [, id] = /"source":\s*\{[^{}]*"txId":\s*(\d+)\s*[,}][^{}]*(\}\s*,\s*"op".*)?$/.exec(fragment) ?? [];
  return id === undefined ? undefined : Number(id);
}

function parseMessage(json: string): Message | null {
  let message: unknown;
  try {
    message = JSON.parse(json);
  } catch (cause) {
    // Node's message can quote the row, so only its position is passed on.
    const [, position] = /at position (\d+)/.exec(String(cause)) ?? [];
    const where = position ? ` at character ${Number(position) + 1}` : '';
    throw new FreshetError(`Invalid JSON${where}`, { hint: `Correct or remove it. ${FORMAT_HINT}` });
  }
  if (message === null || isImage(message)) return message;
  throw notAnEvent();
}

function parseEnvelopeLosslessly(json: string): Envelope {
  const message = parseLosslessly(json, null, { onDuplicateKey: ({ newValue }) => newValue });
  return present(unwrap(message as Message), 'an envelope');
}

function unwrap(message: Message): Envelope | null {
  return message.op !== undefined || message.payload === undefined ? message : message.payload;
}

function otherEvent(envelope: Envelope): Event {
  const { op, status } = envelope;
  if (op === undefined && status === 'BEGIN') return { kind: 'begin' };
  if (op === undefined && status === 'END') return { kind: 'end' };
  if (op === 'm')
    return { kind: 'change', transaction: transactionOf(envelope), committedAt: undefined, change: undefined };
  if (op !== undefined) {
    throw new FreshetError(`Unknown "op": ${JSON.stringify(op)}`, { hint: 'It is one of r, c, u, d, t and m.' });
  }
  const fields = Object.keys(envelope);
  const isHeartbeat = fields.length === 1 && fields[0] === 'ts_ms';
  if (isHeartbeat || fields.includes('ddl') || fields.includes('tableChanges')) return NOTHING;
  throw notAnEvent();
}

function notAnEvent(): FreshetError {
  return new FreshetError('This is not a Debezium change event', { hint: FORMAT_HINT });
}

function transactionOf({ source, transaction }: Envelope): string | number | undefined {
  const id = source?.txId ?? transaction?.id ?? source?.gtid ?? source?.commit_lsn;
  if (typeof id === 'number') return id;
  // PostgreSQL's transaction.id is "txId:LSN", whose LSN differs from event to event.
  return textOf(id)?.replace(/^(\d+):\d+$/, '$1') || undefined;
}

function commitTimeOf({ source, ts_ms: capturedAt }: Envelope): number | undefined {
  const microseconds = source?.ts_us;
  if (typeof microseconds === 'number' && microseconds > 0) return microseconds;
  const milliseconds = source?.ts_ms || capturedAt;
  return typeof milliseconds === 'number' && milliseconds > 0 ? Math.round(milliseconds * 1000) : undefined;
}

function isImage(value: unknown): value is Image {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}
