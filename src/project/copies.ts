import { z } from 'zod';
import { duration, text } from './setting-types.ts';
import { tableOptions } from './sources/common.ts';
import { storageSettings } from './storage.ts';

const storage = storageSettings.optional().describe('How to reach the object store.');

/** The top-level settings about copies of the store. */
export const copySettings = {
  state: z
    .strictObject({
      url: text.describe('A folder, s3://BUCKET/PATH or az://CONTAINER/PATH.'),
      storage,
      lease: duration.prefault('5m').describe('How long a machine that has gone silent keeps the others out.'),
    })
    .optional()
    .describe('Where the store is kept between runs, so that `run --once` needs no lasting machine.'),
  backup: z.strictObject({ storage }).optional().describe('For `freshet backup`, `restore` and `clone --from`.'),
  export: z.strictObject({ storage }).optional().describe('For `freshet export` to an object store.'),
  clone: z
    .strictObject({
      mask: z
        .record(z.string(), tableOptions.shape.mask.unwrap())
        .default({})
        .describe('By table, such as shop.users, and then by column: null, pseudonym or { text: hidden }.'),
    })
    .optional()
    .describe('What `freshet clone` hides.'),
};
