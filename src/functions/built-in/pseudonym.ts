import { FreshetError } from '../../support/errors.ts';
import { hmacUnder } from '../../support/hmac.ts';
import { type SqlFunction, versionOf } from '../function.ts';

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
