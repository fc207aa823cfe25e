// Flink's EXTRACT, FLOOR and casts round the wrong way before 1970, and its intervals hold 32 bits. So fields are read
// with DATE_FORMAT, and times are moved by counting.

import { Unsupported } from '../../sql/query.ts';
import { quoteText } from '../quote.ts';
import { instantType, isMoment, shapeOf } from '../types.ts';
import { bare, type Call, caseSql, castSql, constantOf, type Rule, type Rules, unless, type Value } from './value.ts';
import { toInstant, toLocal } from './zones.ts';

function moment({ sql, type }: Value): string {
  if (type !== 'DATE' && !isMoment(type))
    throw new Unsupported(`it takes only dates and timestamps on a cluster, and not ${type}`);
  return type === 'DATE' ? castSql(sql, 'TIMESTAMP') : sql;
}

function format(value: Value, pattern: string): string {
  return `DATE_FORMAT(${bare(moment(value))}, ${quoteText(pattern)})`;
}

function field(value: Value, pattern: string): string {
  return castSql(format(value, pattern), 'BIGINT');
}

export function dateOf(value: Value): string {
  if (value.type === 'DATE') return value.sql;
  const spelled = castSql(format(value, 'uuuu-MM-dd'), 'DATE');
  if (!value.column) return spelled;
  return caseSql([[`${value.sql} >= TIMESTAMP '1970-01-01 00:00:00'`, castSql(value.sql, 'DATE')]], spelled);
}

function daysSince1970(value: Value): string {
  return castSql(`TIMESTAMPDIFF(DAY, DATE '1970-01-01', ${dateOf(value)})`, 'BIGINT');
}

function microsecondsSince1970(value: Value): string {
  return `(${daysSince1970(value)} * 86400000000 + ${field(value, 'N')} / 1000)`;
}

/** Added before dividing, so that no quotient is negative. */
const secondsBefore1970 = 62_135_596_800;

function floorDivide(microseconds: string, unit: number): string {
  const ahead = BigInt(secondsBefore1970) * 1_000_000n;
  return `((${microseconds} + ${ahead}) / ${unit} - ${ahead / BigInt(unit)})`;
}

export function fromMicroseconds(count: string): string {
  const second = `DATE_FORMAT(TO_TIMESTAMP_LTZ(${floorDivide(count, 1_000_000)}, 0), 'uuuu-MM-dd HH:mm:ss.')`;
  const fraction = `LPAD(CAST(MOD(${count} + ${secondsBefore1970}000000, 1000000) AS STRING), 6, '0')`;
  return `CAST(${second} || ${fraction} AS TIMESTAMP(6))`;
}

export function addDays(date: string, days: string): string {
  return `TIMESTAMPADD(DAY, ${bare(days)}, ${date})`;
}

function addInterval(local: Value, { months, days, seconds }: NonNullable<Value['interval']>, sign: string): Value {
  const signed = (amount: string): string => (sign === '-' ? `(0 - ${amount})` : amount);
  let sql = moment(local);
  if (months) {
    const date = `TIMESTAMPADD(MONTH, ${castSql(signed(months), 'INTEGER')}, ${dateOf(local)})`;
    sql = castSql(
      local.type === 'DATE' ? date : `CAST(${date} AS STRING) || ${format(local, ' HH:mm:ss.SSSSSS')}`,
      'TIMESTAMP',
    );
  }
  if (days) sql = addDays(sql, signed(days));
  if (seconds) sql = `TIMESTAMPADD(SECOND, ${bare(signed(seconds))}, ${sql})`;
  return { sql, type: 'TIMESTAMP' };
}

/** Months and days are those of the calendar, and the rest is time that passes. */
function moveInstant(
  instant: Value,
  { months, days, seconds }: NonNullable<Value['interval']>,
  sign: string,
  zone: string,
): string {
  if (zone === 'UTC') return addInterval(instant, { months, days, seconds }, sign).sql;
  const onCalendar = (from: Value, part: Value['interval'] & object): Value =>
    toInstant(addInterval(toLocal(from, zone), part, sign), zone);
  let moved = months ? onCalendar(instant, { months }) : instant;
  if (days) {
    // Of a time that the clocks show twice, DuckDB takes the one with the offset that it started from.
    const passed = { ...addInterval(moved, { days }, sign), type: instantType };
    const isSame = `${toLocal(passed, zone).sql} = ${addInterval(toLocal(moved, zone), { days }, sign).sql}`;
    moved = { sql: caseSql([[isSame, passed.sql]], onCalendar(moved, { days }).sql), type: instantType };
  }
  return addInterval(moved, { seconds }, sign).sql;
}

/** The operators on dates, times and intervals. */
export function shift({ type, timeZone }: Call, left: Value, symbol: string, right: Value | undefined): Value | string {
  const [time, amount] =
    symbol === '+' && right && (left.interval || shapeOf(left.type)) ? [right, left] : [left, right];
  if (symbol !== '*' && amount && !time.interval) {
    if (time.type === 'DATE' && amount.type === 'DATE')
      return { sql: `(${daysSince1970(time)} - ${daysSince1970(amount)})`, type, digits: 7 };
    if (type === 'DATE') return addDays(time.sql, symbol === '-' ? `0 - ${amount.sql}` : amount.sql);
    if (amount.interval && type !== instantType) return addInterval(time, amount.interval, symbol).sql;
    if (amount.interval) {
      return moveInstant(time, amount.interval, symbol, timeZone);
    }
  }
  throw new Unsupported(
    'on a cluster an interval can only be added to a time or taken from one; use date_diff for a difference',
  );
}

function interval(part: 'months' | 'days' | 'seconds', factor: number): Rule {
  return (_, amount) => {
    // The planner multiplies in the amount's own type.
    const sql = `(${castSql(amount.sql, 'BIGINT')}${factor === 1 ? '' : ` * ${factor}`})`;
    return { sql, type: 'INTERVAL', interval: { [part]: sql } };
  };
}

/** 1970 began on a Thursday. */
function daysSinceMonday(value: Value): string {
  return `MOD(${daysSince1970(value)} + ${7 * 110_000 + 3}, 7)`;
}

function thursdayOf(value: Value): Value {
  return { sql: addDays(dateOf(value), `3 - ${daysSinceMonday(value)}`), type: 'DATE' };
}

const fields: Readonly<Record<string, (local: Value) => string>> = {
  year: (it) => field(it, 'uuuu'),
  quarter: (it) => field(it, 'Q'),
  month: (it) => field(it, 'M'),
  day: (it) => field(it, 'd'),
  dayofyear: (it) => field(it, 'D'),
  hour: (it) => field(it, 'H'),
  minute: (it) => field(it, 'm'),
  second: (it) => field(it, 's'),
  dayofweek: (it) => castSql(`MOD(${daysSinceMonday(it)} + 1, 7)`, 'BIGINT'),
  isodow: (it) => castSql(`${daysSinceMonday(it)} + 1`, 'BIGINT'),
  week: (it) => `((${field(thursdayOf(it), 'D')} + 6) / 7)`,
  isoyear: (it) => field(thursdayOf(it), 'uuuu'),
};

function unitOf(unit: Value | undefined): string {
  return constantOf(unit, 'the unit').toLowerCase().replace(/s$/, '');
}

const truncations: Readonly<Record<string, (local: Value) => string>> = {
  year: (it) => format(it, "uuuu'-01-01'"),
  quarter: (it) => `${format(it, 'uuuu-')} || LPAD(CAST(${field(it, 'Q')} * 3 - 2 AS STRING), 2, '0') || '-01'`,
  month: (it) => format(it, "uuuu-MM'-01'"),
  week: (it) => addDays(dateOf(it), `0 - ${daysSinceMonday(it)}`),
  day: (it) => format(it, 'uuuu-MM-dd'),
  hour: (it) => format(it, "uuuu-MM-dd HH':00:00'"),
  minute: (it) => format(it, "uuuu-MM-dd HH:mm':00'"),
  second: (it) => format(it, 'uuuu-MM-dd HH:mm:ss'),
};

function lookUp<T>(table: Readonly<Record<string, T>>, key: string, what: string): T {
  if (Object.hasOwn(table, key)) return table[key] as T;
  throw new Unsupported(`${what} must be one of ${Object.keys(table).join(', ')}`);
}

const clockSeconds: Readonly<Record<string, number>> = { hour: 3600, minute: 60, second: 1 };

const dateTrunc: Rule = ({ type, timeZone }, unitValue, value) => {
  const [unit, local] = [unitOf(unitValue), toLocal(value, timeZone)];
  const sql = castSql(lookUp(truncations, unit, 'the unit')(local), type);
  if (type !== instantType || timeZone === 'UTC') return sql;
  const seconds = clockSeconds[unit];
  if (!seconds || unit === 'hour') return toInstant({ sql, type: 'TIMESTAMP' }, timeZone);
  // A minute that the clocks show twice keeps its offset.
  return fromMicroseconds(
    `(${microsecondsSince1970(value)} - MOD(${field(local, 'N')} / 1000, ${seconds * 1_000_000}))`,
  );
};

/** How many of a unit's boundaries lie before a time. */
const counts: Readonly<Record<string, (value: Value) => string>> = {
  year: (it) => field(it, 'uuuu'),
  quarter: (it) => `(${field(it, 'uuuu')} * 4 + ${field(it, 'Q')})`,
  month: (it) => `(${field(it, 'uuuu')} * 12 + ${field(it, 'M')})`,
  day: daysSince1970,
  ...Object.fromEntries(
    Object.entries(clockSeconds).map(([unit, seconds]) => [
      unit,
      (it: Value): string => floorDivide(microsecondsSince1970(it), seconds * 1_000_000),
    ]),
  ),
};

const dateDiff: Rule = ({ type, timeZone }, unitValue, from, to) => {
  const unit = unitOf(unitValue);
  if (from.type === instantType && timeZone !== 'UTC' && (unit === 'hour' || unit === 'minute'))
    throw new Unsupported('outside UTC, count the seconds, or convert both with timezone() first');
  const count = (value: Value): string =>
    lookUp(counts, unit, 'the unit')(unit === 'second' ? value : toLocal(value, timeZone));
  return { sql: `(${count(to)} - ${count(from)})`, type, digits: 12 };
};

const specifiers: Readonly<Record<string, string>> = {
  '%Y': 'uuuu',
  '%y': 'uu',
  '%m': 'MM',
  '%-m': 'M',
  '%d': 'dd',
  '%-d': 'd',
  '%j': 'DDD',
  '%H': 'HH',
  '%I': 'hh',
  '%M': 'mm',
  '%S': 'ss',
  '%f': 'SSSSSS',
  '%g': 'SSS',
  '%%': '%',
};

/** Names of months and days are left out, since they follow the cluster's locale. */
const strftime: Rule = ({ timeZone }, first, second) => {
  const [value, pattern] = first.type === 'VARCHAR' ? [second, first] : [first, second];
  const local = toLocal(value, timeZone);
  // Two fields side by side could run together, as M and MM would.
  const runs = constantOf(pattern, 'the format').split(/(?<=%-?[a-zA-Z])(?=%)/);
  const java = (part: string): string =>
    part.startsWith('%') ? lookUp(specifiers, part, 'a specifier') : `'${part.replaceAll("'", "''")}'`;
  if (runs.some((run) => run === '' || run.includes("'")))
    throw new Unsupported('the format may not be empty, or hold a quote');
  return `(${runs.map((run) => format(local, run.replace(/%-?.?|[^%]+/gs, java))).join(' || ')})`;
};

const timeBucket: Rule = ({ type }, width, value, origin) => {
  const { months, days = '0', seconds = '0' } = width.interval ?? {};
  const size = (Number(days) * 86_400 + Number(seconds)) * 1_000_000;
  if (months || origin || !(size > 0))
    throw new Unsupported('it takes a constant width of days or less, and no origin; use date_trunc for months');
  // Buckets are counted from Monday, 3 January 2000.
  const since = `${microsecondsSince1970(value)} - 946857600000000`;
  const start = {
    sql: fromMicroseconds(`(${microsecondsSince1970(value)} - MOD(MOD(${since}, ${size}) + ${size}, ${size}))`),
    type: 'TIMESTAMP',
  };
  return type === 'DATE' ? dateOf(start) : start.sql;
};

export const timeRules: Rules = {
  ...Object.fromEntries(
    Object.entries(fields).map(([name, read]): [string, Rule] => [
      name,
      ({ type, timeZone }, value) => ({ sql: read(toLocal(value, timeZone)), type, digits: 4 }),
    ]),
  ),
  epoch: (_, value) => ({
    sql: `(CAST(${microsecondsSince1970(value)} AS DOUBLE) / 1E6)`,
    type: 'DOUBLE',
    isAlwaysFinite: true,
  }),
  epoch_us: ({ type }, value) => ({ sql: microsecondsSince1970(value), type, digits: 18 }),
  date_trunc: dateTrunc,
  date_diff: dateDiff,
  time_bucket: timeBucket,
  strftime,
  last_day: ({ timeZone }, value) => {
    const first = castSql(format(toLocal(value, timeZone), "uuuu-MM'-01'"), 'DATE');
    return addDays(`TIMESTAMPADD(MONTH, 1, ${first})`, '-1');
  },
  make_date: (_, year, month, day) => {
    if (!month || !day) throw new Unsupported('it takes a year, a month and a day');
    const sql = castSql([year, month, day].map(({ sql }) => castSql(sql, 'VARCHAR')).join(" || '-' || "), 'DATE');
    return unless(`${year.sql} < 1`, sql, 'DATE', 'is a year before 1', year);
  },
  make_timestamp: (_, microseconds, ...parts) => {
    if (parts.length > 0) throw new Unsupported('it takes only microseconds on a cluster');
    return fromMicroseconds(microseconds.sql);
  },
  timezone: (_, zone, value) => {
    if (!value || !isMoment(value.type)) throw new Unsupported('it takes a zone and a timestamp on a cluster');
    return value.type === instantType ? toLocal(value, zone) : toInstant(value, zone);
  },
  to_years: interval('months', 12),
  to_months: interval('months', 1),
  to_weeks: interval('days', 7),
  to_days: interval('days', 1),
  to_hours: interval('seconds', 3600),
  to_minutes: interval('seconds', 60),
};
