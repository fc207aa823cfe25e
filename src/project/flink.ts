import { z } from 'zod';
import { httpUrl } from './http-url.ts';
import { duration, text } from './setting-types.ts';
import { selection } from './sources/common.ts';

const options = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));

export const flinkSettings = z.strictObject({
  url: httpUrl.optional().describe("The JobManager's REST address, such as http://flink:8081."),
  gateway: httpUrl.optional().describe('The address of a SQL Gateway, such as http://flink:8083, to submit through.'),
  folder: text.optional().describe('For results and checkpoints. Every machine must see it at the same path.'),
  checkpoints: text.optional().describe('Another place for checkpoints and savepoints, such as s3://BUCKET/PATH.'),
  checkpoint_every: duration.prefault('10s').describe('Result files appear at each checkpoint.'),
  parallelism: z.int().min(1).optional().describe("How many slots the job takes. The cluster's default if absent."),
  models: z.array(text).min(1).default(['*']).describe('The models to run, by name or pattern, with what they read.'),
  exclude: z.array(text).default([]).describe('Names or patterns to leave out, unless another model reads them.'),
  results: z.array(text).optional().describe('The models to write as files. All if absent, unless a sink takes some.'),
  config: options.default({}).describe("Options of Flink's own, which override Freshet's."),
  connectors: z.record(z.string(), options).default({}).describe('By source or sink: more options of its connector.'),
});

export const flinkResultsSettings = z.strictObject({
  type: z.literal('flink').describe('The results of the models that run on a Flink cluster.'),
  folder: text.optional().describe("The flink.folder of the project that deploys them. This project's own if absent."),
  ...selection,
});

export type FlinkSettings = z.output<typeof flinkSettings>;
export type FlinkResultsSettings = z.output<typeof flinkResultsSettings>;

export const defaultFlinkFolder = '.freshet/flink';
