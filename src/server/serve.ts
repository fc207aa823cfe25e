import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { deserialize, serialize } from 'node:v8';
import { FreshetError, toProblem } from '../support/errors.ts';
import { MAX_REQUEST_BYTES, METHODS, PATH_PREFIX, type Reply, type Service } from './protocol.ts';
import { listenOnSocket, removeSocket } from './socket.ts';

/** How long calls in progress get at a stop. Those that are cut off are made again, to the store's next holder. */
const GRACE_MS = 1000;

export interface Serving {
  stop(): Promise<void>;
}

/** Answers other processes on the project's socket, without keeping this one alive. */
export async function serve(projectDir: string, service: Service): Promise<Serving> {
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

async function respond(service: Service, request: IncomingMessage, response: ServerResponse): Promise<void> {
  try {
    response.end(serialize({ kind: 'result', value: await call(service, request) } satisfies Reply));
  } catch (error) {
    const kind = error instanceof FreshetError ? 'refusal' : 'fault';
    response.statusCode = kind === 'refusal' ? 400 : 500;
    response.end(serialize({ kind, problem: toProblem(error) } satisfies Reply));
  }
}

async function call(service: Service, request: IncomingMessage): Promise<unknown> {
  const method = METHODS.find((name) => request.url === PATH_PREFIX + name);
  if (!method) {
    throw new FreshetError(`Process ${process.pid}, which holds the store, does not know the call ${request.url}`, {
      hint: 'Use the same version of Freshet in both processes.',
    });
  }
  if (!(Number(request.headers['content-length']) <= MAX_REQUEST_BYTES)) {
    throw new FreshetError(`A call must state its length, of at most ${MAX_REQUEST_BYTES} bytes`);
  }
  return Reflect.apply(service[method], service, deserialize(await buffer(request)));
}
