import { z } from 'zod';
import { text, webAddress } from './setting-types.ts';

/** How to reach an object store. */
export const storageSettings = z.strictObject({
  endpoint: webAddress.optional().describe('S3: the URL of a service other than AWS, such as http://localhost:9000.'),
  region: text.optional().describe('S3: the region. AWS_REGION if absent, or else us-east-1.'),
  path_style: z.boolean().optional().describe('S3: names the bucket in the path. The default with an endpoint.'),
  access_key_id: text.optional().describe("S3: without it, credentials are found as by AWS's own tools."),
  secret_access_key: text.optional().describe('S3: take it from an environment variable.'),
  session_token: text.optional().describe('S3: for temporary credentials.'),
  connection_string: text.optional().describe('Azure: with an account key or a SAS. Take it from a variable.'),
});

export type StorageSettings = z.output<typeof storageSettings>;
