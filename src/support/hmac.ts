import { createHash, hash } from 'node:crypto';

const blockSize = 64;
const digestSize = 32;

/** The blocks that HMAC-SHA256 puts before the text, and before the inner digest. They give the key away. */
export function hmacPads(key: string): { inner: Buffer; outer: Buffer } {
  const bytes = Buffer.from(key);
  const block = bytes.length > blockSize ? createHash('sha256').update(bytes).digest() : bytes;
  const padded = (pad: number): Buffer =>
    Buffer.alloc(blockSize).map((_, index) => (block[index] ?? 0) ^ pad) as Buffer;
  return { inner: padded(0x36), outer: padded(0x5c) };
}

/** HMAC-SHA256 as two one-shot hashes over reused buffers, which takes half the time of a `createHmac` for each row. */
export function hmacUnder(key: string): (text: Uint8Array) => string {
  const pads = hmacPads(key);
  const outer = Buffer.concat([pads.outer], blockSize + digestSize);
  let { inner } = pads;
  return (text) => {
    if (inner.length < blockSize + text.length) inner = Buffer.concat([pads.inner], blockSize + text.length);
    inner.set(text, blockSize);
    outer.write(hash('sha256', inner.subarray(0, blockSize + text.length), 'binary'), blockSize, 'binary');
    return hash('sha256', outer, 'hex');
  };
}
