import { expect, test } from 'vitest';
import { CopyTextDecoder } from '../../src/sources/postgres/copy-text.ts';
import { Recorder } from './recorder.ts';

const text = '1\t\\N\t\n\\\\N\ta\\tb\\nc\\\\\\r\\b\\f\\v\té😀\n\t\\\\\t\\N\n';
const rows = [
  ['1', null, ''],
  ['\\N', 'a\tb\nc\\\r\b\f\v', 'é😀'],
  ['', '\\', null],
];

test('COPY text gives the same rows wherever its chunks are cut', () => {
  const columns = ['a', 'b', 'c'].map((name) => ({ name, type: 'VARCHAR' }));
  const size = Buffer.byteLength(text);
  for (let first = 0; first <= size; first++) {
    for (let second = first; second <= size; second++) {
      const recorder = new Recorder();
      const decoder = new CopyTextDecoder(recorder.table({ schema: 's', name: 't', columns, key: [] }), [{}, {}, {}]);
      const bytes = Buffer.from(text);
      for (const chunk of [bytes.subarray(0, first), bytes.subarray(first, second), bytes.subarray(second)])
        decoder.write(chunk);
      expect(recorder.uncommitted).toEqual(rows.map((row) => ['upsert', 't', ...row]));
    }
  }
});
