// A statement's tree, in a form that can be edited and printed again.

import { FreshetError } from '../../support/errors.ts';
import { type Parsed, readSerialized } from './syntax.ts';

interface Engine {
  read(sql: string, values: readonly string[]): Promise<{ rows: unknown[][] }>;
}

export type { Parsed };

/**
 * JSON.parse would round large numbers, and turn 10.0 into 10, which DuckDB does not read back. So they stay text.
 * Within a text a quote follows a backslash, so these patterns match only the tree's own keys.
 */
function readTree(json: string, sql: string): Parsed | undefined {
  const placeless = json.replace(/,"query_location(?:_length)?":\d+/g, '');
  return readSerialized(placeless.replace(/(\w":)(-?\d[\d.eE+-]*)/g, '$1{"#":"$2"}'), sql);
}

/** Undefined for valid SQL that has no tree, which is anything but plain SELECTs. */
export async function parseForPrinting(sql: string, engine: Engine): Promise<Parsed | undefined> {
  const { rows } = await engine.read('select json_serialize_sql($1::varchar)', [sql]);
  return readTree(String(rows[0]?.[0]), sql);
}

/** Gives the text with its own tree, which is what runs, even if the printer has a fault. */
export async function reprint(parsed: Parsed, engine: Engine): Promise<{ sql: string; parsed: Parsed | undefined }> {
  const json = JSON.stringify(parsed).replace(/\{"#":"([^"]+)"\}/g, '$1');
  const select = 'select text, json_serialize_sql(text) from (select json_deserialize_sql($1::varchar::json) as text)';
  const [sql, tree] = (await engine.read(select, [json])).rows[0] as [string, string];
  try {
    return { sql, parsed: readTree(tree, sql) };
  } catch (cause) {
    throw new FreshetError('DuckDB cannot print this statement back, so it cannot be checked.', {
      hint: 'Spell its unusual parts in another way.',
      cause,
    });
  }
}
