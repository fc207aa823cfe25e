// A stand-in for BigQuery's REST API. Its requests and responses are held to the published API, and the rest is written
// from Google's documentation.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { PublishedApi } from './bigquery-api.ts';
import { type Field, openTables } from './bigquery-tables.ts';

type Json = ReturnType<typeof JSON.parse>;

export class Refusal extends Error {
  readonly status: number;
  readonly reason: string;

  constructor(status: number, reason: string, message = reason) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

export const token = 'a-static-token';
const pageRows = 4;

export async function startBigquery() {
  const [api, data] = [new PublishedApi(), await openTables()];
  const [datasets, tables, jobs] = [new Map<string, Json>(), new Map<string, Json>(), new Map<string, Json>()];
  const rowPolicies = new Map<string, Json[]>();
  const uploads: { job: Json; bytes: Buffer }[] = [];
  /** Requests that the published API does not have. */
  const violations: string[] = [];
  /** May throw a Refusal: before a method, once it has taken effect, or as a job's outcome. */
  const hooks: Partial<Record<'before' | 'after', (method: string) => void> & { job(job: Json): void }> = {};
  let versions = 0;

  const idOf = ({ projectId, datasetId, tableId }: Json) => `${projectId}.${datasetId}.${tableId}`;
  const save = (table: Json) =>
    tables.set(idOf(table.tableReference), { ...table, etag: `v${++versions}` }).get(idOf(table.tableReference));
  function found(kind: Map<string, Json>, id: string) {
    if (!kind.has(id)) throw new Refusal(404, 'notFound', `Not found: ${id}`);
    return kind.get(id);
  }
  function requireNew(kind: Map<string, Json>, id: string) {
    if (kind.has(id)) throw new Refusal(409, 'duplicate', `Already Exists: ${id}`);
  }

  async function execute({ load, query }: Json, file: Buffer | undefined) {
    if (query) {
      if (query.useLegacySql !== false) throw new Error('Legacy SQL has no MERGE');
      return data.query(query.query);
    }
    const table = found(tables, idOf(load.destinationTable));
    for (const part of ['timePartitioning', 'clustering'])
      if (JSON.stringify(load[part]) !== JSON.stringify(table[part])) throw new Error(`Incompatible ${part}`);
    if (load.sourceFormat !== 'NEWLINE_DELIMITED_JSON' || load.writeDisposition !== 'WRITE_TRUNCATE')
      throw new Error('The stand-in has no such load');
    await data.replace(idOf(load.destinationTable), load.schema.fields, file);
    save({ ...table, schema: load.schema });
  }

  /** A job runs when it is first looked at, so one that nobody waits for stays pending. */
  function insertJob({ jobReference, configuration }: Json, file?: Buffer) {
    const job = { jobReference, configuration, status: { state: 'PENDING' } };
    if (configuration.dryRun) return job;
    if (!/^[\w-]{1,1024}$/.test(jobReference.jobId)) throw new Refusal(400, 'invalid');
    requireNew(jobs, jobReference.jobId);
    jobs.set(jobReference.jobId, { job, file });
    return job;
  }

  function findJob(id: string, query: URLSearchParams) {
    const entry = found(jobs, id);
    return found(jobs, query.get('location') === entry.job.jobReference.location ? id : `${id} in that location`);
  }

  type Request = { path: Json; body: Json; query: URLSearchParams; etag: string | undefined };
  const methods: Record<string, (request: Request) => unknown> = {
    'datasets.get': ({ path }) => found(datasets, path.datasetId),
    'datasets.insert': ({ body }) => datasets.set(body.datasetReference.datasetId, body) && body,
    'tables.get': ({ path }) => found(tables, idOf(path)),
    async 'tables.insert'({ path, body }) {
      found(datasets, path.datasetId);
      requireNew(tables, idOf(body.tableReference));
      await data.replace(idOf(body.tableReference), body.schema.fields);
      return save(body);
    },
    'tables.patch'({ path, body, etag }) {
      const table = found(tables, idOf(path));
      if (etag && etag !== table.etag) throw new Refusal(412, 'conditionNotMet');
      return save({ ...table, ...body });
    },
    async 'tables.delete'({ path }) {
      found(tables, idOf(path));
      tables.delete(idOf(path));
      await data.drop(idOf(path));
    },
    async 'tabledata.list'({ path, query }) {
      const rows = await data.rows(idOf(path), found(tables, idOf(path)).schema.fields as Field[]);
      const first = Number(query.get('pageToken'));
      const page = rows.slice(first, first + pageRows).map((row) => ({ f: row.map((v) => ({ v })) }));
      return { rows: page, pageToken: first + pageRows < rows.length ? `${first + pageRows}` : undefined };
    },
    'rowAccessPolicies.list': ({ path }) => ({ rowAccessPolicies: rowPolicies.get(idOf(path)) }),
    'jobs.insert': ({ body }) => insertJob(body),
    async 'jobs.get'({ path, query }) {
      const { job, file } = findJob(path.jobId, query);
      if (job.status.state !== 'PENDING') return job;
      job.status = { state: 'RUNNING' };
      try {
        hooks.job?.(job);
        await execute(job.configuration, file);
        job.status = { state: 'DONE' };
      } catch (error) {
        const { reason = 'invalid', message } = error as Refusal;
        job.status = { state: 'DONE', errorResult: { reason, message } };
      }
      return job;
    },
    'jobs.cancel'({ path, query }) {
      const { job } = findJob(path.jobId, query);
      if (job.status.state === 'PENDING') job.status = { state: 'DONE', errorResult: { reason: 'stopped' } };
      return { job };
    },
  };

  /** It keeps only the first half of a first chunk, as the protocol allows. */
  function takeChunk(upload: (typeof uploads)[number], range: string, bytes: Buffer, response: ServerResponse) {
    const [, first, size] = /^bytes (?:(\d+)-\d+|\*)\/(\d+)$/.exec(range) ?? [];
    if (!size || (first && Number(first) !== upload.bytes.length)) throw new Error(`Bad Content-Range: ${range}`);
    upload.bytes = Buffer.concat([upload.bytes, first === '0' ? bytes.subarray(0, bytes.length / 2) : bytes]);
    if (upload.bytes.length === Number(size)) return first ? insertJob(upload.job, upload.bytes) : upload.job;
    response.statusCode = 308;
    if (upload.bytes.length > 0) response.setHeader('range', `bytes=0-${upload.bytes.length - 1}`);
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const [url, bytes, { headers }] = [new URL(`${request.url}`, endpoint), await buffer(request), request];
    if (headers.authorization !== `Bearer ${token}`) throw new Refusal(401, 'authError', 'Invalid credentials');
    const upload = uploads[Number(url.searchParams.get('upload_id') ?? -1)];
    if (upload) {
      hooks.before?.('upload');
      const result = takeChunk(upload, `${headers['content-range']}`, bytes, response);
      hooks.after?.('upload');
      return result;
    }
    const body = bytes.length > 0 ? JSON.parse(`${bytes}`) : undefined;
    const { method, path } = api.resolve(`${request.method}`, url, body);
    if (url.searchParams.get('uploadType') === 'resumable')
      return void response.setHeader(
        'location',
        `${url}&upload_id=${uploads.push({ job: body, bytes: Buffer.alloc(0) }) - 1}`,
      );
    const name = method.id.replace('bigquery.', '');
    hooks.before?.(name);
    const result = await methods[name]({ path, body, query: url.searchParams, etag: headers['if-match'] });
    hooks.after?.(name);
    if (method.response) api.check(result, method.response, `the response of ${name}`, false);
    return result;
  }

  const server = createServer(async (request, response) => {
    const result = await answer(request, response).catch((error) => {
      const { status = 400, reason = 'invalid', message } = error;
      if (!(error instanceof Refusal) && error.code !== 'ECONNRESET') violations.push(message);
      response.statusCode = status;
      return { error: { code: status, message, errors: [{ reason, message }] } };
    });
    response.setHeader('content-type', 'application/json').end(JSON.stringify(result));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    ...{ endpoint, data, datasets, tables, rowPolicies, jobs, hooks, violations },
    stop() {
      server.close().closeAllConnections();
      data.close();
    },
  };
}
