import { z } from 'zod';
import { listener } from './serve.ts';
import { duration, text } from './setting-types.ts';
import { storageSettings } from './storage.ts';

export const standbySettings = z
  .strictObject({
    url: text.describe('What both chains and every gateway reach: a folder, s3://BUCKET/PATH or az://CONTAINER/PATH.'),
    storage: storageSettings.optional().describe('How to reach the object store.'),
    name: text.optional().describe("What to call this chain. Its machine's name and its store's id if absent."),
    host: text.optional().describe('The name by which the others reach this chain. Taken from `serve` if absent.'),
    patience: duration.prefault('1500ms').describe('How long a primary may be silent or stalled.'),
    max_lag: duration.prefault('30s').describe('How long a primary that is working may stay behind its standby.'),
    gateway: z
      .strictObject({
        http: listener(4180).describe("The gateway's address for HTTP, or false. 127.0.0.1:4180 if absent."),
        postgres: listener(4532).describe('Its address for PostgreSQL clients, or false. 127.0.0.1:4532 if absent.'),
      })
      .prefault({})
      .describe('Where `freshet gateway` listens.'),
  })
  .describe('Makes this one of two chains, of which one is primary and the other stands by.');

export type StandbySettings = z.output<typeof standbySettings>;
