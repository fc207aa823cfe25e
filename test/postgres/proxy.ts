import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** Stands between the source and the test's server, so that the network can fail without either end being told. */
export async function startProxy(target: string) {
  const url = new URL(target);
  const targetPort = Number(url.port);
  const sockets: Socket[] = [];
  let onTraffic = (_bytes: number) => {};
  const proxy = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(targetPort, '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}).setNoDelay());
    near.pipe(far).pipe(near);
    far.on('data', () => onTraffic(far.bytesRead));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  url.port = String((proxy.address() as AddressInfo).port);
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    proxy.close();
  });

  /** The connections so far stay open and carry nothing more. New ones work. */
  function freeze() {
    for (const socket of sockets) socket.unpipe().pause();
  }

  /** Freezes once the server has sent this much on one connection. */
  function freezeAfter(limit: number) {
    return new Promise<void>((resolve) => {
      onTraffic = (bytes) => {
        if (bytes < limit) return;
        onTraffic = () => {};
        resolve(freeze());
      };
    });
  }

  return { url: url.href, freeze, freezeAfter };
}
