import type { OutgoingHttpHeaders } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import type { Cursor, ReadSession } from '../../../runtime/serving/contract.ts';
import type { QueryRequest } from '../api.ts';
import type { App, Context } from '../context.ts';
import { csvFormat, csvHeader, csvTextsSql } from '../csv.ts';
import { jsonFormat } from '../json.ts';
import { Outlet } from '../outlet.ts';
import { Page, type RowFormat, rowPieces } from '../row-text.ts';
import * as shapes from '../shapes.ts';

const PARQUET = 'application/vnd.apache.parquet';
/** Proxies refuse large headers. */
const MOST_NOTICE_CHARACTERS = 500;

const body = z
  .strictObject({
    sql: z.string().describe("One SELECT, in DuckDB's dialect."),
    parameters: z.array(shapes.parameter).optional().describe('For $1, $2 and so on.'),
    format: z.enum(['json', 'csv', 'parquet']).optional().describe('If absent, by the Accept header, or else JSON.'),
    maxRows: z.int().nonnegative().optional().describe('Cuts a JSON result short, and says so in `truncated`.'),
    wait: shapes.wait.optional(),
  })
  .refine(({ maxRows, format = 'json' }) => maxRows === undefined || format === 'json', {
    error: 'A file cannot say that it was cut short. Use LIMIT.',
    path: ['maxRows'],
  });

const answers = shapes.answers('Runs one SELECT on one snapshot, and streams the result', {
  'application/json': z.object({
    columns: shapes.columns,
    notices: shapes.notices,
    rows: shapes.rows,
    truncated: z.boolean(),
  }),
  'text/csv': z.string(),
  [PARQUET]: shapes.file,
});

const SENDERS = { json: sendJson, csv: sendCsv, parquet: sendParquet };

export function addQuery(app: App, context: Context): void {
  const { serving } = context;
  const schema = { ...answers, operationId: 'query', body };
  app.post('/v1/query', { config: { audience: 'readers' }, schema }, async (request, reply) => {
    const { body: query, grant, headers } = request;
    const outlet = new Outlet(reply, context);
    if (query.wait) await serving.waitFor({ ...query.wait, signal: outlet.signal });
    const format = query.format ?? (query.maxRows === undefined ? acceptedFormat(headers.accept) : 'json');
    const session = await serving.session(grant);
    await SENDERS[format](session, query, outlet).finally(() => session.close());
  });
}

function acceptedFormat(accept = ''): keyof typeof SENDERS {
  if (accept.startsWith('text/csv')) return 'csv';
  return accept.startsWith(PARQUET) ? 'parquet' : 'json';
}

/**
 * Waits for the first rows, so that most failures come before the status is sent. What it gives sends up to `maxRows`,
 * without their first `skippedBytes`, and says whether there were more.
 */
async function started(
  cursor: Cursor,
  format: RowFormat,
  outlet: Outlet,
): Promise<(maxRows?: number, skippedBytes?: number) => Promise<boolean>> {
  let chunk = await cursor.next();
  return async (maxRows = Number.POSITIVE_INFINITY, skippedBytes = 0) => {
    const page = new Page();
    let [count, skipped] = [0, skippedBytes];
    for (; chunk; chunk = await cursor.next()) {
      for (const piece of rowPieces(format, chunk, maxRows - count, page)) {
        await (outlet.write(piece.subarray(skipped)) ?? nextTurn());
        skipped = 0;
      }
      count += chunk.rowCount;
      if (count > maxRows) return true;
    }
    return false;
  };
}

async function sendJson(session: ReadSession, query: QueryRequest, outlet: Outlet): Promise<void> {
  const { sql, parameters, maxRows } = query;
  const cursor = await session.open(sql, { parameters, signal: outlet.signal });
  const { columns, notices } = cursor;
  const sendRows = await started(cursor, jsonFormat(columns), outlet);
  const produce = async (): Promise<void> => {
    await outlet.write(`${JSON.stringify({ columns, notices }).slice(0, -1)},"rows":[`);
    const truncated = await sendRows(maxRows, ','.length);
    await outlet.write(`],"truncated":${truncated}}`);
  };
  // The object is left open.
  await outlet.send(
    { 'content-type': 'application/json; charset=utf-8' },
    produce,
    ({ error }) => `],\n"error":${JSON.stringify(error)}\n`,
  );
}

async function sendCsv(session: ReadSession, { sql, parameters }: QueryRequest, outlet: Outlet): Promise<void> {
  const cursor = await session.open(sql, { parameters, signal: outlet.signal, project: csvTextsSql });
  const sendRows = await started(cursor, csvFormat(cursor.columns), outlet);
  const produce = async (): Promise<void> => {
    await outlet.write(csvHeader(cursor.columns));
    await sendRows();
  };
  // The quote is left open.
  await outlet.send(
    fileHeaders('text/csv; charset=utf-8; header=present', 'csv', cursor.notices),
    produce,
    ({ error }) => `"The query failed, so rows are missing: ${error.message.replace(/["\r\n]/g, ' ')}`,
  );
}

async function sendParquet(session: ReadSession, { sql, parameters }: QueryRequest, outlet: Outlet): Promise<void> {
  const { bytes, size, notices } = await session.parquet(sql, { parameters, signal: outlet.signal });
  const produce = async (): Promise<void> => {
    for await (const piece of bytes) await outlet.write(piece);
  };
  await outlet.send({ ...fileHeaders(PARQUET, 'parquet', notices), 'content-length': size }, produce, () => '');
}

function fileHeaders(type: string, ending: string, notices: readonly string[]): OutgoingHttpHeaders {
  const shown = notices.join('\n').slice(0, MOST_NOTICE_CHARACTERS);
  return {
    'content-type': type,
    'content-disposition': `attachment; filename="result.${ending}"`,
    ...(shown && { 'freshet-notices': shown.replace(/[^ -~]+/g, ' ') }),
  };
}
