import { z } from 'zod';
import { count, duration, isUnset, refuse, text } from './setting-types.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|(::ffff:)?127(\.\d+){3}|\[?::1\]?)$/i.test(host);
}

function readAddress(value: string | number, context: z.RefinementCtx): Address {
  const [, host = '127.0.0.1', port] = /^(?:\[?(.+?)\]?:)?(\d{1,5})$/.exec(String(value)) ?? [];
  if (Number(port) < 65_536) return { host, port: Number(port) };
  if (isUnset(String(value))) return { host, port: 0 };
  return refuse(context, 'is not an address', 'Write a port, or a host and a port, as in 0.0.0.0:4090.');
}

export const address = z
  .preprocess((value) => (typeof value === 'number' ? String(value) : value), z.string())
  .transform(readAddress);

/** `isDefault` says that the user did not ask for it, so that a port in use need not be an error. */
export type Listening = (Address & { readonly isDefault: boolean }) | false;

export function listener(port: number): z.ZodPipe<z.ZodOptional<z.ZodType>, z.ZodTransform<Listening>> {
  return z
    .union([z.string(), z.number(), z.literal(false)])
    .optional()
    .transform((value, context) =>
      value === false || value === 'off' || value === 'false'
        ? false
        : { ...readAddress(value ?? port, context), isDefault: value === undefined },
    );
}

const limits = z.strictObject({
  query_time: duration.prefault('1m').describe('How long a query may compute, or wait for its turn.'),
  query_memory_mb: count.default(1024).describe("The memory for each of a query's sorts, joins and aggregates."),
  idle_time: duration.prefault('1m').describe('How long a transaction or a half-read result may be left waiting.'),
  sql_length: count.default(1_000_000).describe('The most characters in a statement.'),
  sessions: count.default(200).describe('The most connections and HTTP queries at a time.'),
  subscribers: count.default(2000).describe('The most subscriptions at a time.'),
  resume_time: duration.prefault('1h').describe('How long a subscription can be resumed without a new snapshot.'),
  look_up_memory_mb: count.default(128).describe('The memory for rows that are looked up by key.'),
});

export const serveSettings = z
  .strictObject({
    http: listener(4080).describe('The address of the HTTP API and the console, or false. 127.0.0.1:4080 if absent.'),
    postgres: listener(4432).describe('The address for PostgreSQL clients, or false. 127.0.0.1:4432 if absent.'),
    tls: z
      .strictObject({
        cert: text.describe("The path of the certificate's PEM file."),
        key: text.describe("The path of its private key's PEM file."),
      })
      .optional()
      .describe('Encrypts both.'),
    require_token: z.boolean().default(false).describe('Asks for a token on loopback too, as behind a proxy.'),
    origins: z
      .array(
        text.regex(/^https?:\/\/[^/*\sA-Z]+$/, 'must be like https://app.example.com, in lower case, with no path'),
      )
      .default([])
      .describe('The origins of web pages that may call the HTTP API, such as https://app.example.com.'),
    limits: limits.prefault({}).describe('What readers may use.'),
  })
  .prefault({})
  .describe('How `freshet run` serves readers.');

export type ServeSettings = z.output<typeof serveSettings>;
