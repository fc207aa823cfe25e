import { z } from 'zod';
import { documentSettings } from '../documents.ts';
import { address, isLoopback } from '../serve.ts';
import { text } from '../setting-types.ts';

const part = z.strictObject({
  header: text.optional().describe('The name of a header.'),
  field: text.optional().describe('The path of a field of the document, instead.'),
});

export const webhookSettings = z
  .strictObject({
    type: z.literal('webhook').describe('JSON or XML documents that are sent to Freshet by POST.'),
    listen: address.prefault('127.0.0.1:4090').describe('A port, or a host and a port.'),
    secret: text.optional().describe('What senders must prove that they know. Take it from an environment variable.'),
    scheme: z.enum(['token', 'github', 'stripe']).default('token').describe('How they prove it.'),
    event: part.optional().describe("What names a delivery's table, where the URL's path does not."),
    id: part.optional().describe('What tells a redelivery from a new one.'),
    keep_repeats: z
      .boolean()
      .optional()
      .describe('Whether a body that comes again with no id is stored again. By default, only under a declared key.'),
    records: text.optional().describe('The path of the list of documents in a body, such as events.'),
    ...documentSettings,
  })
  .refine(({ secret, scheme, listen }) => secret !== undefined || (scheme === 'token' && isLoopback(listen.host)), {
    when: ({ issues }) => issues.length === 0,
    message: 'needs a secret',
    params: { hint: 'Add secret, which signatures need, and so does any address that other machines can reach.' },
  });

export type WebhookSettings = z.output<typeof webhookSettings>;
export type DeliveryPart = z.output<typeof part>;
