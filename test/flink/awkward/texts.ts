import type { Domain } from './index.ts';

const raw = String.raw;

export const texts: Domain = {
  columns: {
    k: ['int', 0, 1, -1, 2, -3, 100, null],
    s: [
      'text',
      '',
      ' ',
      'a',
      'a ',
      'Hello, World',
      '😀é😀b',
      '\uffee',
      'İΣ ΟΔΟΣ straße',
      'a\nb\n',
      'a\rb',
      '\u00a0 x\t\u3000',
      '50%_off\\',
      "it's",
      'a,b,,c',
      'x1y22z333',
      'é_é',
      null,
      'aXbXXc',
      '$1 \v',
    ],
    u: ['text', '', 'a', '😀', '\uffee', 'b', null, ',', 'l'],
  },
  expressions: raw`
    s || u
    s || '\' || chr(10) || '"😀' || ''''
    concat(s, u, k, 1.50, true)
    concat_ws('-', s, u, k)
    concat_ws(u, s, 'x')
    length(s)
    lower(s)
    upper(s)
    substring(s, 2)
    substring(s, 2, 2)
    substring(s, 0, 2)
    substring(s, -2)
    substring(s, k)
    substring(s, k, 2)
    substring(s, 3, k)
    substring(s, k, k)
    left(s, 2)
    left(s, k)
    right(s, 2)
    right(s, k)
    trim(s)
    ltrim(s)
    rtrim(s)
    trim(s, 'a😀\^]')
    lpad(s, 5, 'x😀')
    rpad(s, 3, '.')
    replace(s, 'X', '$0\')
    replace(s, u, '-')
    split_part(s, ',', 1)
    split_part(s, ',', 3)
    split_part(s, 'XX', 2)
    strpos(s, u)
    position('b' in s)
    contains(s, u)
    starts_with(s, u)
    ends_with(s, u)
    md5(s)
    sha256(s)
    s = 'a'
    s <> 'a '
    s in ('a', 'Hello, World', '')
    s < u
    lower(s) < lower(u)
    s > 'a'
    s >= '😀'
    greatest(s, u)
    s like 'a%'
    s like '%b'
    s like '%,%'
    s like 'a_b%'
    s like '_é_b'
    s like '%\'
    s like ''
    s not like '%a%b%'
    s like '%!%!_%' escape '!'
    s ilike '%WORLD'
    s not ilike 'É%'
    s similar to '[a-z ]+'
    regexp_matches(s, 'b$')
    regexp_matches(s, '^a.b')
    regexp_matches(s, '^a.b', 's')
    regexp_matches(s, '\s$')
    regexp_matches(s, '\bb\b')
    regexp_matches(s, '\b_')
    regexp_matches(s, 'É', 'i')
    regexp_matches(s, '(?i)hello')
    regexp_matches(s, '[[:upper:]][[:alpha:]]+')
    regexp_matches(s, '[a&&b[]')
    regexp_matches(s, '\p{Lu}\pL')
    regexp_matches(s, 'x{,1}|\x{1F600}')
    regexp_matches(s, '')
    regexp_full_match(s, 'a|a ')
    regexp_full_match(s, '.{4}')
    regexp_extract(s, '\d+')
    regexp_extract(s, '(?P<one>[a-z])(\d{3})?', 2)
    regexp_extract(s, '(\w+), (\w+)', 2)
    regexp_extract(s, 'WORLD', 0, 'i')
    regexp_replace(s, '\d', '#')
    regexp_replace(s, '([a-z])(\d+)', '\2$\\\1')
    regexp_replace(s, 'x*', '-')
    regexp_replace(s, '[^0-9,]', '', 'g')
    regexp_replace(s, '\W+', '$1\\', 'g')
    regexp_replace(s, '^.', '', 'g')`,
  aggregates: raw`
    min(s)
    max(s)
    max(lower(u))
    count(distinct s)`,
};
