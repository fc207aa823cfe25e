import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { deserialize, serialize } from 'node:v8';
import { FreshetError, toProblem } from '../support/errors.ts';
import { MAX_REQUEST_BYTES, METHODS, PATH_PREFIX, type Reply, type Service, STREAMS } from './protocol.ts';
import { listenOnSocket, removeSocket } from './socket.ts';

/** How long calls in progress get at a stop. Those that are cut off are made again, to the store's next holder. */
const GRACE_MS = 1000;

export interface SocketServer {
  stop(): Promise<void>;
}

/** Answers other processes on the project's socket, without keeping this one alive. */
export async function serve(projectDir: string, service: Service): Promise<SocketServer> {
  const server = createServer((request, response) => void respond(service, request, response));
  server.on('connection', (socket) => socket.unref());
  await listenOnSocket(server, projectDir);
  server.unref();
  return {
    async stop(): Promise<void> {
      const cutOff = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await once(server.close(), 'close');
      clearTimeout(cutOff);
      await removeSocket(projectDir);
    },
  };
}

function failure(error: unknown): Reply {
  return { kind: error instanceof FreshetError ? 'refusal' : 'fault', problem: toProblem(error) };
}

async function respond(service: Service, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (STREAMS.some((name) => request.url === PATH_PREFIX + name)) return respondInFrames(service, request, response);
  try {
    response.end(serialize({ kind: 'result', value: await call(service, request) } satisfies Reply));
  } catch (error) {
    response.statusCode = error instanceof FreshetError ? 400 : 500;
    response.end(serialize(failure(error)));
  }
}

/** The last argument is the call's options. Its signal is the connection. */
async function respondInFrames(service: Service, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const gone = new AbortController();
  const { signal } = gone;
  response.on('close', () => gone.abort());
  try {
    const withSignal = (args: unknown[]): unknown[] => args.with(-1, { ...(args.at(-1) as object), signal });
    for await (const value of (await call(service, request, withSignal)) as AsyncIterable<unknown>)
      if (!response.write(frame({ kind: 'result', value }))) await once(response, 'drain', { signal });
    response.end(frame({ kind: 'result', value: undefined }));
  } catch (error) {
    response.end(frame(failure(error)));
  }
}

function frame(reply: Reply): Buffer {
  const body = serialize(reply);
  const length = Buffer.alloc(4);
  length.writeUInt32BE(body.length);
  return Buffer.concat([length, body]);
}

async function call(
  service: Service,
  request: IncomingMessage,
  adapt = (args: unknown[]): unknown[] => args,
): Promise<unknown> {
  const method = METHODS.find((name) => request.url === PATH_PREFIX + name);
  if (!method) {
    throw new FreshetError(`Process ${process.pid}, which holds the store, does not know the call ${request.url}`, {
      hint: 'Use the same version of Freshet in both processes.',
    });
  }
  if (!(Number(request.headers['content-length']) <= MAX_REQUEST_BYTES)) {
    throw new FreshetError(`A call must state its length, of at most ${MAX_REQUEST_BYTES} bytes`);
  }
  return Reflect.apply(service[method], service, adapt(deserialize(await buffer(request))));
}
