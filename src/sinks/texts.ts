// Reads back from destinations that give rows as text.

import { appendFile, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { quoteName, quotePath } from '../sql/quote.ts';
import type { Encoding } from './encoding.ts';
import type { Changes, Snapshot } from './sink.ts';
import { touchedSql } from './staging.ts';

export type Texts = readonly (string | null)[];

const held = '_freshet_entries';

/** Returns a FROM item of the pages' rows, whose columns have these names. */
export async function spoolTexts(
  dir: string,
  names: readonly string[],
  pages: AsyncIterable<readonly Texts[]>,
): Promise<string> {
  const path = join(await mkdtemp(join(dir, 'held-')), 'rows.json');
  let longest = 2 ** 22;
  await appendFile(path, '');
  for await (const page of pages) {
    const lines = page.map((texts) => `${JSON.stringify({ texts })}\n`);
    longest = lines.reduce((most, { length }) => Math.max(most, length), longest);
    await appendFile(path, lines.join(''));
  }
  return `(select ${names.map((name, at) => `texts[${at + 1}] as ${name}`).join(', ')} from read_json(${quotePath(path)},
    format = 'newline_delimited', columns = { texts: 'varchar[]' }, maximum_object_size = ${3 * longest},
    hive_partitioning = false))`;
}

/** Named entries, where anyone may have written anything. A stray is one that Freshet would not have written so. */
export class Entries {
  readonly #encoding: Encoding;
  readonly #nameSql: string;
  /** That of the last `decode`, whose result holds only in its own snapshot. */
  #dir: string | undefined;

  /** `nameSql` makes a name from the encoded key. */
  constructor(encoding: Encoding, nameSql: string) {
    this.#encoding = encoding;
    this.#nameSql = nameSql;
  }

  /**
   * `from` has `name`, `is_odd` and the slots as text. Returns a FROM item in the table's columns and types. A stray
   * counts as two rows, so it differs whatever the relation has.
   */
  async decode({ session, dir }: Snapshot, from: string): Promise<string> {
    const { columns, key } = this.#encoding;
    const decoded = columns.map(
      ({ slot, type, decode }) => `try(cast(${decode?.(slot) ?? slot} as ${type})) as d${slot}`,
    );
    const isUnreadable = columns.map(({ slot }) => `(${slot} is not null and d${slot} is null)`);
    const encodedKey = key.map(({ slot, encode }) => `${encode?.(`d${slot}`) ?? `d${slot}`} as ${slot}`);
    const slots = columns.map(({ slot }) => `d${slot}`).join(', ');
    await session.keep(
      held,
      `select name, ${slots}, is_odd or name <> ${this.#nameSql} as is_stray
      from (select name, ${slots}, is_odd or ${isUnreadable.join(' or ')} as is_odd, ${encodedKey.join(', ')}
        from (select *, ${decoded.join(', ')} from ${from}))`,
    );
    this.#dir = dir;
    const list = columns.map(({ slot, name }) => `d${slot} as ${quoteName(name)}`).join(', ');
    return `(select ${list} from (from ${held} union all from ${held} where is_stray))`;
  }

  /** A SELECT of the `name` of each entry to remove, unless a row has it: those that are touched, and any strays. */
  doubtfulSql(changes: Changes): string {
    const touched = `select ${this.#nameSql} as name from ${touchedSql(this.#encoding, changes)}`;
    return this.#dir === changes.dir ? `${touched} union all select name from ${held} where is_stray` : touched;
  }
}
