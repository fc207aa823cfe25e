import { digestOf } from '../support/digest.ts';
import { FreshetError, present } from '../support/errors.ts';
import type { ChangeWriter, SourceTable } from './source.ts';

const NAME = '_seen';

export function seenTable(schema: string): SourceTable {
  const columns = [
    { name: 'digest', type: 'UUID' },
    { name: 'round', type: 'BIGINT' },
  ];
  return { schema, name: NAME, columns, key: ['digest'], version: 'seen 1', startsEmpty: true };
}

/** What `Seen` knows something by: 128 bits, in hex. */
export function seenDigest(...parts: readonly unknown[]): string {
  return digestOf(parts, 32);
}

/** As `lookUp`, for a table that its source cannot do without. */
export async function lookUpOwn(
  into: ChangeWriter,
  ...[table, ...rest]: Parameters<ChangeWriter['lookUp']>
): Promise<(string | null)[][]> {
  const rows = await into.lookUp(table, ...rest);
  if (rows) return rows;
  throw new FreshetError(`${table.schema}.${table.name} is paused.`, { hint: '`freshet status` says why.' });
}

/** What has been received, kept in the same commits as the documents, so that nothing is stored twice. */
export class Seen {
  readonly table: SourceTable;
  readonly #into: ChangeWriter;

  constructor(tables: readonly SourceTable[], into: ChangeWriter) {
    this.table = present(
      tables.find(({ name }) => name === NAME),
      'the table of what was seen',
    );
    this.#into = into;
  }

  /** The round in which each was last seen, of those that have been. */
  async find(digests: readonly string[]): Promise<Map<string, number>> {
    if (digests.length === 0) return new Map();
    const wanted = `select unnest(string_split('${digests.join(' ')}', ' '))::uuid`;
    const select = (rows: string): string =>
      `select replace(c0::varchar, '-', ''), c1 from ${rows} where c0 in (${wanted})`;
    const found = await lookUpOwn(this.#into, this.table, [0, 1], select);
    return new Map(found.map(([digest, round]) => [String(digest), Number(round)]));
  }

  add(digest: string, round: number, isNew: boolean): void {
    const writer = this.#into.table(this.table);
    writer.upsert(isNew);
    writer.setText(0, digest);
    writer.setText(1, String(round));
  }
}
