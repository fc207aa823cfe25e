import type { Domain } from './index.ts';

const raw = String.raw;

export const documents: Domain = {
  columns: {
    doc: [
      'json',
      '{"a": "x"}',
      '{"a": 1.50, "b": {"a": "1.50"}}',
      '{"a": "1.50", "b": {"a": 2.0}}',
      '{"a": true, "l": [1, "two", 3.10]}',
      '{"a": null}',
      '{}',
      '[]',
      '"a"',
      '7',
      null,
      'null',
      '{"a": 12345678901234567890123}',
      raw`{"\u0061": -0.250, "a b": "é\n\ud83d\ude00"}`,
      '{"a": "", "a.b": 1, "$c": 2}',
      '[5, 6.50]',
      '{"b": [{"a": 1}], "l": "text"}',
      '{"a": -0, "length": 3, "n": "12.5"}',
      '{"a": 100.0, "n": 7.25, "l": {"0": 1}}',
    ],
  },
  expressions: raw`
    doc
    doc ->> 'a'
    doc ->> '$.a'
    doc ->> 'a b'
    doc ->> '$."a.b"'
    doc ->> 'length'
    doc -> 'b' ->> 'a'
    doc ->> '$.b[0].a'
    doc ->> '$.l[0]'
    doc ->> '$.l[2]'
    doc ->> 1
    json_extract_string(doc::varchar, '$.a')
    (doc ->> 'n')::numeric(5,1)`,
};
