// Numbers, times and UUIDs as PostgreSQL prints them, straight into a buffer. Each function returns where its text ends.

const [minus, plus, point, colon, space, zero] = [45, 43, 46, 58, 32, 48];

/** The two digits of each number under 100. */
const pairs = Buffer.from(Array.from({ length: 100 }, (_, value) => String(value).padStart(2, '0')).join(''));

/** Exactly `count` digits of a number under 2^31. */
function digits(out: Buffer, at: number, value: number, count: number): number {
  let rest = value | 0;
  for (let place = at + count - 2; place >= at; place -= 2) {
    const next = (rest / 100) | 0;
    const index = (rest - next * 100) << 1;
    out[place] = pairs[index] as number;
    out[place + 1] = pairs[index + 1] as number;
    rest = next;
  }
  if (count & 1) out[at] = zero + rest;
  return at + count;
}

function pair(out: Buffer, at: number, before: number, value: number): number {
  out[at] = before;
  out[at + 1] = pairs[value << 1] as number;
  out[at + 2] = pairs[(value << 1) + 1] as number;
  return at + 3;
}

/** At least `least` digits of a safe integer that is not negative. */
function natural(out: Buffer, at: number, value: number, least: number): number {
  if (value >= 1e9) {
    const high = Math.floor(value / 1e9);
    return digits(out, natural(out, at, high, least - 9), value - high * 1e9, 9);
  }
  const count = value < 1e4 ? (value < 100 ? (value < 10 ? 1 : 2) : value < 1e3 ? 3 : 4) : longCount(value);
  return digits(out, at, value, Math.max(count, least));
}

const longCount = (value: number): number =>
  value < 1e6 ? (value < 1e5 ? 5 : 6) : value < 1e7 ? 7 : value < 1e8 ? 8 : 9;

export const ascii = (out: Buffer, at: number, text: string): number => at + out.write(text, at, 'latin1');

/** `units` counts the last of `scale` decimals. */
export function decimal(out: Buffer, start: number, units: number | bigint, scale: number): number {
  let at = start;
  if (units < 0) out[at++] = minus;
  const end =
    typeof units === 'number'
      ? natural(out, at, Math.abs(units), scale + 1)
      : ascii(out, at, String(units < 0 ? -units : units).padStart(scale + 1, '0'));
  if (scale === 0) return end;
  for (let place = end; place > end - scale; place--) out[place] = out[place - 1] as number;
  out[end - scale] = point;
  return end + 1;
}

/** Of text that has a point. */
function trimmed(out: Buffer, end: number): number {
  let at = end;
  while (out[at - 1] === zero) at--;
  return out[at - 1] === point ? at - 1 : at;
}

export function float(out: Buffer, at: number, value: number): number {
  const size = Math.abs(value);
  if (size >= 1e-4 && size < 1e15) {
    // No two texts of up to 15 digits read as the same float, so one that reads back is the shortest.
    const units = Math.round(value * 1e4);
    return size < 1e11 && units / 1e4 === value ? trimmed(out, decimal(out, at, units, 4)) : ascii(out, at, `${value}`);
  }
  if (size === 0) return ascii(out, at, 1 / value < 0 ? '-0' : '0');
  return ascii(out, at, value.toExponential().replace(/(?<=e[-+])\d$/, '0$&'));
}

/** By the Gregorian calendar's cycle of 400 years, with each year starting in March. Days count from 1970. */
function civilDay(out: Buffer, at: number, days: number): number {
  const cycles = Math.floor((days + 719_468) / 146_097);
  const ofEra = (days + 719_468 - cycles * 146_097) | 0;
  const years = ((ofEra - ((ofEra / 1460) | 0) + ((ofEra / 36_524) | 0) - ((ofEra / 146_096) | 0)) / 365) | 0;
  const ofYear = ofEra - (365 * years + (years >> 2) - ((years / 100) | 0));
  const months = ((5 * ofYear + 2) / 153) | 0;
  const year = years + cycles * 400 + (months < 10 ? 0 : 1);
  const monthEnd = pair(
    out,
    natural(out, at, year > 0 ? year : 1 - year, 4),
    minus,
    months < 10 ? months + 3 : months - 9,
  );
  return pair(out, monthEnd, minus, ofYear - (((153 * months + 2) / 5) | 0) + 1);
}

/** Neighbouring rows are mostly of one day. */
const last = { days: Number.NaN, text: Buffer.alloc(16), length: 0 };

function day(out: Buffer, at: number, days: number): number {
  if (days !== last.days) {
    last.length = civilDay(last.text, 0, days);
    last.days = days;
  }
  const { text, length } = last;
  for (let index = 0; index < length; index++) out[at + index] = text[index] as number;
  return at + length;
}

/** Of the year 1. */
export const firstDay = -719_162;
const era = (out: Buffer, at: number, days: number): number => (days < firstDay ? ascii(out, at, ' BC') : at);

export const infinity = (out: Buffer, at: number, sign: number): number =>
  ascii(out, at, sign < 0 ? '-infinity' : 'infinity');

export function date(out: Buffer, at: number, days: number): number {
  return Math.abs(days) === 2 ** 31 - 1 ? infinity(out, at, days) : era(out, day(out, at, days), days);
}

function zone(out: Buffer, at: number, offset: number): number {
  const size = Math.abs(offset) | 0;
  let end = pair(out, at, offset < 0 ? minus : plus, (size / 3600) | 0);
  if (size % 3600 > 0) end = pair(out, end, colon, ((size / 60) | 0) % 60);
  return size % 60 > 0 ? pair(out, end, colon, size % 60) : end;
}

/** From microseconds since 1970, and the zone's seconds to the east if it has one. */
export function timestamp(out: Buffer, start: number, micros: number | bigint, offset: number | undefined): number {
  let whole: number;
  let fraction: number;
  if (typeof micros === 'number') {
    whole = Math.floor(micros / 1e6);
    fraction = micros - whole * 1e6;
  } else if (micros >= 2n ** 63n - 1n || micros <= 1n - 2n ** 63n) return infinity(out, start, Number(micros));
  else [whole, fraction] = [Number(micros / 1_000_000n), Number(micros % 1_000_000n)];
  const seconds = whole + (offset ?? 0) - (fraction < 0 ? 1 : 0);
  const days = Math.floor(seconds / 86_400) | 0;
  const ofDay = (seconds - days * 86_400) | 0;
  let at = pair(out, day(out, start, days), space, (ofDay / 3600) | 0);
  at = pair(out, pair(out, at, colon, ((ofDay / 60) | 0) % 60), colon, ofDay % 60);
  if (fraction !== 0) {
    out[at] = point;
    at = trimmed(out, digits(out, at + 1, fraction < 0 ? fraction + 1e6 : fraction, 6));
  }
  return era(out, offset === undefined ? at : zone(out, at, offset), days);
}

const hexDigits = Buffer.from('0123456789abcdef');

/** From DuckDB's 16 bytes at `from`: a little-endian integer, with its top bit flipped so that it sorts. */
export function uuid(out: Buffer, start: number, source: Uint8Array, from: number): number {
  let at = start;
  for (let index = 0; index < 16; index++) {
    if (index >= 4 && index <= 10 && index % 2 === 0) out[at++] = minus;
    const byte = (source[from + 15 - index] as number) ^ (index === 0 ? 0x80 : 0);
    out[at++] = hexDigits[byte >> 4] as number;
    out[at++] = hexDigits[byte & 15] as number;
  }
  return at;
}
