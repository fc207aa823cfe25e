import type { Domain } from './index.ts';

const raw = String.raw;

export const numbers: Domain = {
  columns: {
    k: ['int', 1, 2, 3, null],
    i: ['int', 0, 1, -1, 7, -7, 46340, -46340, 15, -25, null, 12345],
    j: ['int', 1, -1, 2, -2, 3, 46340, null],
    edge: ['int', 2147483647, -2147483648, 0, null, 5],
    s: ['smallint', 32767, -32768, 0, 100, null, -5],
    b: ['bigint', '9223372036854775807', '-9223372036854775807', '9007199254740993', 0, -3, null, 3037000499],
    d: [
      'numeric(14,2)',
      '0.00',
      '0.05',
      '-0.05',
      '2.50',
      '-2.50',
      '3.50',
      '999999999999.99',
      '-0.01',
      '1.15',
      null,
      '-149.99',
      '0.25',
      '150.00',
    ],
    e: ['numeric(9,4)', '0.0001', '-0.0003', '2.0000', '-8.0000', '3.3333', '0.5000', null, '17.9995'],
    w: [
      'numeric(38,10)',
      '12345678901234.1234567891',
      '-0.0000000005',
      '0.0000000015',
      null,
      '-99999999999.9999999999',
    ],
    h: ['numeric(2,2)', '0.50', '-0.07', '0.00', null],
    f: [
      'double precision',
      0,
      '-0.0',
      0.5,
      1.5,
      2.5,
      -2.5,
      -0.3,
      'NaN',
      'Infinity',
      '-Infinity',
      1e300,
      5e-324,
      null,
      1,
      -1,
      0.285,
      1e15 + 0.5,
    ],
    g: ['double precision', 0, 'NaN', 2, null, -1, 'Infinity', 0.5],
    x: ['double precision', 0.5, 1.5, 2.5, -2.5, 0.125, 1.005, -0.285, 123456.789, null, 0.49999999999999994],
    r: ['real', 0.1, -1.5, 16777216, null, 'NaN'],
    o: ['boolean', true, false, null],
  },
  expressions: raw`
    i + j
    i - j
    i * j
    -i
    +i
    edge::bigint + edge
    edge - edge
    s::int * 2
    s::bigint * s * s
    b - b // 2
    b::hugeint * edge
    b::hugeint + b
    i / j
    i / 0
    d / e
    i // j
    edge // 7
    b // j
    b::hugeint // j
    f // 2
    i % j
    b % j
    edge % 10
    d % e
    d % 2
    d + e
    d - i
    d::numeric(20,2) * e
    d * 1.5
    -d
    w + d
    w * e
    w * 0.0001000000
    e * (1 - e) * (1 + e)
    f + g
    f * g
    f / g
    f - 1
    -f
    r * r
    r + 1
    r::double
    abs(i)
    abs(b)
    abs(d)
    abs(f)
    sign(d)
    sign(f)
    sign(b)
    round(d)
    round(d, 1)
    round(d, 5)
    round(d, -2)
    round(w, 9)
    round(i, -1)
    round(i)
    round(f)
    round(f, 2)
    round(x, 2)
    round(x)
    round(x, -2)
    floor(d)
    ceil(d)
    trunc(d)
    floor(w)
    floor(f)
    ceil(f)
    trunc(f)
    floor(i)
    sqrt(f)
    exp(f)
    ln(f)
    log10(f)
    power(f, g)
    i ** 2
    isnan(f)
    exact_div(d, e, 2)
    exact_div(i, j, 0)
    exact_div(d, 4, 2, 'half_even')
    exact_div(d, j, 2, 'down')
    exact_div(d, j, 2, 'up')
    exact_div(d, e, 1, 'floor')
    exact_div(b, j, 3, 'ceiling')
    exact_div(w, e, 8)
    d::bigint
    e::int
    e::numeric(6,2)
    d::numeric(20,5)
    w::numeric(30,9)
    i::numeric(8,2)
    b::numeric(19,0)
    s::int
    x::int
    x::numeric(12,2)
    x::numeric(9,0)
    d::double
    w::double
    b::double
    i::real
    i::boolean
    o::int
    o::numeric(3,1)
    b::varchar
    d::varchar
    w::varchar
    h::varchar
    try_cast(e::varchar as numeric(3,3))
    w + 0.00000001
    try_cast(d as numeric(2,2))
    o::varchar
    try_cast(edge as smallint)
    try_cast(d as int)
    try_cast(d as numeric(4,1))
    try_cast(b as int)
    try_cast(d as double)
    f = g
    f <> g
    f < g
    f >= g
    f > 1
    not (f <= 1)
    1 < f
    f is distinct from g
    f in (0, 1.5)
    f between -1 and 2
    d > e
    d = 2.5
    b > 9007199254740992
    i is not distinct from j
    o is true
    o is not false
    o < (i > 0)
    o and i > 0
    o or i > 0
    not o
    i in (1, -7)
    i in (1, null)
    i not in (1, j)
    i not in (0, 7)
    d in (2.5, 0)
    i is null
    d is not null
    coalesce(d, e, 0)
    coalesce(i, 100 // j)
    nullif(i, 7)
    nullif(d, 0)
    if(o, d, e)
    case when i > 0 then 'a' when i < 0 then 'bbb' end || '|'
    case when i <> 0 then 100 // i end
    case when i > 50000 then error('too many') else i end
    greatest(i, j)
    least(d, e, 1)
    greatest(f, g)
    least(f, g)`,
  aggregates: raw`
    count(*)
    count(i)
    count(distinct f)
    count(*) filter (where o)
    count_if(o)
    sum(edge)
    sum(b)
    sum(s)
    sum(d)
    sum(w)
    sum(distinct j)
    sum(d) filter (where false)
    sum(d) * sum(e)
    avg(b)
    avg(d)
    avg(i) filter (where i > 100000)
    exact_avg(d, 3)
    min(d)
    max(b)
    min(f)
    max(f)
    max(g) filter (where g < 5)
    min(o)
    bool_and(o)
    bool_or(not o)
    any_value(i)
    first(e)`,
};
