import { quoteText } from './quote.ts';

/** The one value that every clock function gives during a tick. */
export const clockSql = "cast(getvariable('freshet_clock') as timestamptz)";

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
 * Stands for the clock while a model is bound. A cast that fails cannot be folded away, and a query that needs the
 * time in order to bind fails with it.
 */
export const clockMarker = 'freshet clock';
export const markedClockSql = `cast('${clockMarker}' as timestamptz)`;

/**
 * A connection's own macros hide the built-in functions of the same name, even from other macros and from keywords
 * such as `current_timestamp`. So a model's text needs no rewriting to read `clock`.
 */
export function shadowClockSql(clock: string): string {
  const macros = [
    ...Object.entries(readings).map(([name, type]) => `"${name}"() as ${clock}::${type}`),
    `current_localtime() as ${clock}::timestamp::time`,
    `age(since timestamptz) as system.main.age(${clock}::date::timestamptz, since),
      (since timestamp) as system.main.age(${clock}::date::timestamp, since),
      (since date) as system.main.age(${clock}::date::timestamp, since::timestamp),
      (until, since) as system.main.age(until, since)`,
  ];
  return macros.map((macro) => `create temp macro ${macro}`).join(';\n');
}
