import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** Stands between the source and the test's server, so that the network can fail without either end being told. */
export async function startProxy(target: string) {
  const url = new URL(target);
  const targetPort = Number(url.port);
  const sockets: Socket[] = [];
  const proxy = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(targetPort, '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}).setNoDelay());
    near.pipe(far).pipe(near);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  url.port = String((proxy.address() as AddressInfo).port);
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    proxy.close();
  });
  return {
    url: url.href,
    /** The connections so far stay open and carry nothing more. New ones work. */
    freeze() {
      for (const socket of sockets) socket.unpipe().pause();
    },
  };
}
