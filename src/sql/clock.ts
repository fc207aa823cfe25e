import { quoteText } from './quote.ts';

/** The one value that every clock function gives during a tick. */
export const clockSql = "getvariable('freshet_clock')";

/** `instant` is in the form that DuckDB prints, such as "2027-01-02 03:04:05.678+00". */
export function instantSql(instant: string): string {
  return `cast(${quoteText(instant)} as timestamptz)`;
}

export function setClockSql(instant: string): string {
  return `set variable freshet_clock = ${instantSql(instant)}`;
}

const readings = {
  now: 'timestamptz',
  get_current_timestamp: 'timestamptz',
  transaction_timestamp: 'timestamptz',
  current_date: 'date',
  today: 'date',
  current_localtimestamp: 'timestamp',
  get_current_time: 'timetz',
};

/**
 * A connection's own macros hide the built-in functions of the same name, even from other macros and from keywords
 * such as `current_timestamp`. So a model's text needs no rewriting to read Freshet's clock.
 */
export const shadowClockSql: string = [
  ...Object.entries(readings).map(([name, type]) => `"${name}"() as ${clockSql}::${type}`),
  `current_localtime() as ${clockSql}::timestamp::time`,
  `age(since timestamptz) as system.main.age(${clockSql}::date::timestamptz, since),
     (since timestamp) as system.main.age(${clockSql}::date::timestamp, since),
     (since date) as system.main.age(${clockSql}::date::timestamp, since::timestamp),
     (until, since) as system.main.age(until, since)`,
]
  .map((macro) => `create temp macro ${macro}`)
  .join(';\n');
