import type { Domain } from './index.ts';

const raw = String.raw;

export const times: Domain = {
  columns: {
    k: ['int', 0, 1, -1, 13, -400, 30000, null],
    d: [
      'date',
      '2024-02-29',
      '2024-01-31',
      '1969-12-31',
      '1970-01-01',
      '2021-01-03',
      '2024-12-30',
      '1901-03-01',
      null,
      '2024-03-10',
      '2100-02-28',
      19000,
      -1,
    ],
    old: ['date', '1582-10-10', '0100-03-01', '9000-12-31', null],
    a: [
      'timestamp(6)',
      '2024-03-10T02:30:00',
      '2024-11-03T01:30:00.5',
      '1969-12-31T23:59:59.999999',
      '2024-01-31T23:59:59.000001',
      '1950-06-15T12:00:10',
      null,
      '2038-01-19T03:14:08',
      1700000000123456,
      -1,
      '2024-10-06T02:15:00',
    ],
    ms: ['timestamp(3)', 1700000000123, -1, null, 0],
    z: [
      'timestamptz',
      '2024-03-10T06:59:59.999999Z',
      '2024-03-10T07:00:00Z',
      '2024-11-03T05:30:00Z',
      '2024-11-03T06:30:00.25Z',
      '1969-12-31T23:59:59.5Z',
      '2023-12-31T20:00:00-05:00',
      null,
      '2045-07-01T12:00:00Z',
      '2024-03-09T07:30:00Z',
      '1981-12-31T16:29:59Z',
      '2024-11-02T05:30:00Z',
    ],
    zone: [
      'text',
      'Asia/Jakarta',
      'America/New_York',
      'Asia/Kathmandu',
      'UTC',
      'Australia/Lord_Howe',
      'Europe/London',
      'Asia/Singapore',
      null,
      'Africa/Abidjan',
    ],
  },
  expressions: raw`
    d
    a
    ms
    z
    year(d)
    year(old)
    extract(year from z)
    quarter(a)
    month(z)
    day(a)
    day(old)
    dayofyear(d)
    hour(a)
    hour(z)
    minute(a)
    second(a)
    dayofweek(d)
    dayofweek(old)
    isodow(z)
    week(d)
    isoyear(d)
    epoch(a)
    epoch(z)
    epoch_us(a)
    epoch_us(d)
    make_timestamp(epoch_us(a) + k)
    date_trunc('year', d)
    date_trunc('quarter', a)
    date_trunc('month', z)
    date_trunc('week', d)
    date_trunc('day', z)
    date_trunc('hour', a)
    date_trunc('hour', z)
    date_trunc('minute', a)
    date_trunc('second', z)
    date_diff('year', d, a)
    date_diff('quarter', d, a)
    date_diff('month', a, d)
    date_diff('day', d, old)
    date_diff('day', z, a::timestamptz)
    date_diff('hour', a, ms)
    date_diff('minute', a, ms)
    date_diff('second', a, ms)
    date_diff('second', z, a::timestamptz)
    time_bucket(interval 15 minute, a)
    time_bucket(interval 7 day, d)
    time_bucket(interval 1 day, z)
    strftime(a, '%Y-%m-%d %H:%M:%S.%f')
    strftime(z, '%y%m%-m%d at %I, 100%% %j %g')
    strftime(d, '%-d/%-m/%Y')
    last_day(d)
    last_day(a)
    make_date(year(d), month(d), 1)
    d + k
    d - k
    d - old
    d + interval 1 month
    d - interval 1 year
    d - interval 90 day
    a + interval '1 month 2 days 3 hours'
    a - interval 1 month
    a + interval 40000 day
    a - interval 90 second
    a + to_years(k // 100)
    a + to_months(k)
    a - to_weeks(k)
    a + interval (k) day
    a + to_hours(k)
    a + to_minutes(k)
    z + interval 1 day
    z + interval 25 hour
    z - to_days(k % 3)
    date_trunc('minute', z)
    z - interval 1 month
    timezone(zone, z)
    timezone('America/New_York', z)
    z at time zone 'asia/kolkata'
    timezone(zone, a)
    to_local_time(z, zone)
    to_local_time(a, 'Asia/Jakarta')
    a::date
    z::date
    z::timestamp
    a::timestamptz
    d::timestamptz
    old::timestamp
    a::varchar
    d::varchar
    d < a
    z > '2024-03-10 02:00:00'
    a > timestamp '1969-12-31 23:59:59.999998'
    a = timestamp '2024-01-31 23:59:59.000001'
    d between date '1970-01-01' and date '1970-01-01' + interval 60 year
    coalesce(a, timestamp '2000-01-01')
    greatest(a, ms)`,
  aggregates: raw`
    min(a)
    max(z)
    max(d)
    count(distinct a)`,
};
