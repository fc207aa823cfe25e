import { hash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { type DocumentBatch, fieldOf, readDocuments } from '../../documents/reading/index.ts';
import type { DeliveryPart, WebhookSettings } from '../../project/sources/webhook.ts';
import { seenDigest } from '../seen.ts';
import { Refusal } from './refusal.ts';
import type { Scheme } from './schemes.ts';

/** GitHub's payloads stop at 25 MB. */
export const MOST_BODY_BYTES = 32 << 20;

export interface Delivery {
  /** Names its table. */
  readonly endpoint: string | undefined;
  readonly origin: string;
  /** The same for a redelivery. */
  readonly digest: string | undefined;
  readonly batches: readonly DocumentBatch[];
  /** What they were read from, and how. */
  readonly body: Buffer;
  readonly contentType: string | undefined;
  readonly records: string | undefined;
}

export function bodyTooLarge(): Refusal {
  return new Refusal(413, `The body is larger than the limit of ${MOST_BODY_BYTES >> 20} MB`, 'Send it in parts.');
}

/** GitHub can put its JSON in a form. curl calls any body a form, so the type alone does not tell. */
function payloadOf(body: Buffer): Buffer {
  const isForm = body.toString('latin1', 0, 8) === 'payload=';
  return isForm ? Buffer.from(new URLSearchParams(body.toString()).get('payload') ?? '') : body;
}

/** All of it or nothing, so that the sender can correct it and send it again. */
export async function documentsOf(
  body: Buffer,
  contentType: string | undefined,
  records: string | undefined,
): Promise<DocumentBatch[]> {
  if (body.length === 0) throw new Refusal(400, 'The body is empty', 'Send JSON or XML.');
  const batches: DocumentBatch[] = [];
  let size = 0;
  for await (const batch of readDocuments([payloadOf(body)], { name: 'body', contentType, records })) {
    const [fault] = batch.malformed;
    if (fault) throw new Refusal(400, `${fault.place}: ${fault.message}`, fault.hint);
    size += (batch.ends.at(-1) ?? 0) - (batch.starts[0] ?? 0);
    if (size > MOST_BODY_BYTES) throw bodyTooLarge();
    batches.push(batch);
  }
  return batches;
}

/** Under a declared key a repeat does no harm, while to drop it would lose a record's return to an earlier state. */
function keepsRepeats({ keep_repeats, documents }: WebhookSettings): boolean {
  const keys = [documents?.key, ...Object.values(documents?.tables ?? {}).map(({ key }) => key)];
  return keep_repeats ?? keys.some((key) => key?.length);
}

export async function readDelivery(
  request: IncomingMessage,
  body: Buffer,
  scheme: Scheme,
  settings: WebhookSettings,
): Promise<Delivery> {
  const [contentType, records] = [request.headers['content-type'], settings.records];
  const batches = await documentsOf(body, contentType, records);
  const find = ({ header, field }: DeliveryPart = {}): string | undefined => {
    if (header) return request.headers[header.toLowerCase()]?.toString() || undefined;
    return field && batches[0] ? fieldOf(batches[0].text(0), field) : undefined;
  };
  const path = (request.url ?? '').replace(/\?.*/s, '').replace(/^\/+|\/+$/g, '');
  const endpoint = find(scheme.event) ?? (path || undefined);
  if (endpoint !== undefined && !/^[\w./:-]{1,100}$/.test(endpoint))
    throw new Refusal(400, 'The path or event cannot name a table', 'Use up to 100 letters, digits and . _ - / :');
  const id = scheme.ids.map(find).find(Boolean);
  // A field names one document. Among several, the first's alone would hide a batch that has grown.
  const isOneOfMany = scheme.ids.some(({ field }) => field) && (batches.length > 1 || (batches[0]?.length ?? 0) > 1);
  const identity =
    id === undefined || isOneOfMany ? (keepsRepeats(settings) ? undefined : { body: hash('sha256', body) }) : { id };
  return {
    endpoint,
    origin: id?.slice(0, 200) ?? `/${path.slice(0, 200)}`,
    digest: identity && seenDigest(endpoint, identity),
    batches,
    body,
    contentType,
    records,
  };
}
