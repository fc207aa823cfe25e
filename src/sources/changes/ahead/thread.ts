// The entry of the thread that decodes ahead. It must not import the store, which would load DuckDB again.

import { parentPort, workerData } from 'node:worker_threads';
import { BlockDecoder, type Request } from './block-decoder.ts';

const decoder = new BlockDecoder(workerData);

parentPort?.on('message', (request: Request) => {
  const answer = decoder.decode(request);
  parentPort?.postMessage(answer, [answer.bytes.buffer as ArrayBuffer]);
});
