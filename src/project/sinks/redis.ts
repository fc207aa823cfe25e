import { z } from 'zod';
import { duration, text } from '../setting-types.ts';
import { tlsFiles } from '../sources/kafka.ts';
import { delivery } from './common.ts';

export const redisSinkSettings = z.strictObject({
  type: z.literal('redis').describe('A hash for each row, in Redis or Valkey.'),
  url: text.describe('Such as redis://user:password@host:6379/0, or rediss:// for TLS.'),
  prefix: z.string().default('freshet:').describe("What every key starts with, ahead of its relation's name."),
  tls: tlsFiles.optional().describe('The certificates to use with rediss://.'),
  timeout: duration.prefault('30s').describe('How long the server may be silent.'),
  ...delivery('100ms'),
});

export type RedisSinkSettings = z.output<typeof redisSinkSettings>;
