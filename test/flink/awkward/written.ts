import type { Domain } from './index.ts';

const raw = String.raw;

export const written: Domain = {
  columns: {
    n: [
      'text',
      '1',
      ' -12 ',
      '+7',
      '1.5',
      '-2.5',
      '.5',
      '5.',
      '0.004',
      '0.005',
      '1e2',
      '1.5E-1',
      '000012',
      '-0',
      '123.456789012345678901234',
      null,
      '9999.994',
    ],
    bad: [
      'text',
      '',
      'abc',
      '1 2',
      '12abc',
      '1,5',
      '99999999999',
      '1'.padEnd(31, '0'),
      '--1',
      '٣',
      '1.5f',
      'NaN',
      '-inf',
      ' 42',
      '2147483647.5',
      null,
      '0d',
      '999.995',
    ],
    b: ['text', 'true', 'F', 'yes', 'N', '1', '0', null],
    t: [
      'text',
      '2024-02-29',
      '1969-12-31 23:59:59.999999',
      '2024-03-10T02:30:00',
      '0001-01-01T00:00:00Z',
      '2020-10-10 10:10:10.5',
      null,
    ],
    z: [
      'text',
      '2024-02-29',
      '2024-01-01T00:00:00+05:30',
      '1969-12-31 23:59:59.25-08',
      '2024-01-01 00:00:00-0330',
      '2024-06-01T12:00:00.000001Z',
      null,
      '2024-11-03 01:30:00',
    ],
    never: ['text', '2023-02-30', 'soon', '', '2023-13-01', '2024-01-31', null, '2023-02-29 10:00:00'],
    money: [
      'text',
      'RM39.99',
      'S$1,044.59',
      'Rp 1.250.000,50',
      'Rp 50.000,-',
      '1\u00a0234,56 €',
      '(12.00)',
      '$-12',
      '1,250',
      '$1.5k',
      '',
      null,
      '₹12,34,567.89',
      '1.005',
    ],
    locale: ['text', 'MYR', 'IDR', 'fr', null, 'en-IN', 'xx', 'usd'],
    price: ['text', 'Rp 1.250.000,50', '-Rp5', 'Rp 50.000,-', null],
    j: ['text', '{"a": "x"}', '[1]', 'not json', null, '{"a": 1'],
  },
  expressions: raw`
    n::int
    n::bigint
    n::hugeint
    n::numeric(6,2)
    n::numeric(30,12)
    n::double
    n::real
    try_cast(n as tinyint)
    try_cast(bad as int)
    try_cast(bad as numeric(5,2))
    try_cast(bad as double)
    try_cast(bad as boolean)
    try(bad::bigint)
    b::boolean
    t::date
    t::timestamp
    z::timestamptz
    try_cast(never as date)
    try_cast(never as timestamp)
    try_cast(j as json) ->> 'a'
    try_parse_money(money)
    try_parse_money(money, locale)
    try_parse_money(money, 'en', 3)
    parse_money(price, 'IDR')`,
};
