import { createHash, hash } from 'node:crypto';
import { FreshetError } from '../../support/errors.ts';
import { type SqlFunction, versionOf } from '../function.ts';

const blockSize = 64;
const digestSize = 32;

/** HMAC-SHA256 as two one-shot hashes over reused buffers, which takes half the time of a `createHmac` for each row. */
function hmacUnder(key: string): (text: Uint8Array) => string {
  const bytes = Buffer.from(key);
  const block = bytes.length > blockSize ? createHash('sha256').update(bytes).digest() : bytes;
  const padded = (pad: number, room: number): Buffer =>
    Buffer.alloc(blockSize + room).map((_, index) => (block[index] ?? 0) ^ pad) as Buffer;
  const outer = padded(0x5c, digestSize);
  let inner = padded(0x36, 0);
  return (text) => {
    if (inner.length < blockSize + text.length) inner = padded(0x36, text.length);
    inner.set(text, blockSize);
    outer.write(hash('sha256', inner.subarray(0, blockSize + text.length), 'binary'), blockSize, 'binary');
    return hash('sha256', outer, 'hex');
  };
}

/** It runs outside the engine, because whatever a macro or a variable holds, a query can read. */
export function pseudonymFunction(key: string | undefined): SqlFunction {
  const macro = { name: 'pseudonym', definition: '(text) as _freshet_pseudonym(encode(text::varchar))' };
  if (key === undefined) {
    const unavailable = new FreshetError('pseudonym() needs a key, and the project has none.', {
      hint: 'Set pseudonym_key in freshet.yaml, and the environment variable that it names.',
    });
    return { ...macro, version: '', unavailable };
  }
  const hmac = hmacUnder(key);
  return {
    ...macro,
    version: versionOf(hmac(Buffer.from('version'))),
    native: {
      name: '_freshet_pseudonym',
      parameters: ['BLOB'],
      result: 'VARCHAR',
      isVolatile: false,
      call: ([text]) => (text instanceof Uint8Array ? hmac(text) : null),
    },
  };
}
