import { expect, test } from 'vitest';
import { csvRecords } from '../../src/cli/output/csv.ts';
import { resultGrid, textColumns } from '../../src/cli/output/grid.ts';
import { tableLines } from '../../src/cli/output/table.ts';
import type { Value } from '../../src/index.ts';

test.each<[Value, string]>([
  [null, ''],
  ['', '""'],
  [false, 'false'],
  [-3, '-3'],
  [-1e-7, '-1e-7'],
  [-0, '-0'],
  ['-12345678901234567890.50', '-12345678901234567890.50'],
  ['-1+2', "'-1+2"],
  ['=A1', "'=A1"],
  ['+A1', "'+A1"],
  ['@A1', "'@A1"],
  ['\t=A1', "'\t=A1"],
  ['a\r=A1', '"a\r=A1"'],
  ['say "a, b"', '"say ""a, b"""'],
  [[1, { a: null }], '"[1,{""a"":null}]"'],
])('CSV writes %j as %s', (value, field) => {
  const records = csvRecords({ columns: textColumns('=head', 'n'), rows: [{ '=head': value, n: 1 }] });
  expect([...records].join('')).toBe(`'=head,n\n${field},1\n`);
});

test('CSV keeps every row of a long result', () => {
  const rows = Array.from({ length: 2500 }, (_, n) => ({ n }));
  const text = [...csvRecords({ columns: textColumns('n'), rows })].join('');
  expect(text).toBe(`n\n${rows.map(({ n }) => `${n}\n`).join('')}`);
});

test('a table aligns wide characters, and numbers by their type', () => {
  const columns = [
    { name: 'city', type: 'VARCHAR' },
    { name: 'sum', type: 'DECIMAL(38,2)' },
  ];
  const rows = [
    { city: '新加坡', sum: '1.50' },
    { city: null, sum: '-120.00' },
    { city: '\u202e1', sum: null },
  ];
  expect([...tableLines(resultGrid({ columns, rows, notices: [] }))]).toEqual([
    'city         sum',
    '───────  ───────',
    '新加坡      1.50',
    'NULL     -120.00',
    '\\u202e1     NULL',
  ]);
});

test('one long value is shown whole and does not widen the other rows', () => {
  const long = 'x'.repeat(10_000);
  const rows = [
    { a: long, b: 1 },
    { a: 'y', b: 2 },
  ];
  const [, , first, second] = tableLines({ columns: textColumns('a', 'b'), rows });
  expect(first).toBe(`${long}  1`);
  expect(second?.length).toBeLessThan(80);
});
