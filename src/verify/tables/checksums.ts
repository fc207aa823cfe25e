// A row's hash is a sum of its columns' numbers, each times a random weight, modulo a random prime, and then
// scrambled. Texts are joined and digested into one more number, since a digest costs far more to start than to feed.
import { present } from '../../support/errors.ts';
import { readingOf } from './readings.ts';
import type { Salt } from './salt.ts';
import type { Side, Tables } from './side.ts';

/** Hashes are from 0 up to this prime. */
export const hashLimit = 2 ** 31 - 1;
/** Each product is below 2^61. */
const productsInSum = 4;
/** PostgreSQL's functions take at most 100 arguments. */
const textsInDigest = 64;
/** With fewer, values that two rows have swapped cancel more often than by chance. */
const scrambleRounds = 3;

/** With fewer, asking for the common texts takes longer than their digests do. */
const leastRowsSampled = 2000;
const sampleRows = 256;
const mostCommonTexts = 16;
const mostCommonTextBytes = 128;

function inGroups<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Nested, so that no sum overflows and no engine meets too deep an expression. */
function residueOfSum(terms: readonly string[], prime: number): string {
  const sums = inGroups(terms, productsInSum).map((group) => `(${group.join(' + ')}) % ${prime}`);
  return sums.length > 1 ? residueOfSum(sums, prime) : (sums[0] ?? '0');
}

/** Writes one side's SQL for hashes and checksums, which are the same on both sides where the values are. */
export class Checksums {
  readonly #tables: Tables;
  readonly #side: Side;
  readonly #salt: Salt;
  /** The columns that both sides can read. */
  readonly #readable: readonly number[];
  /** Quicker SQL for the digest of some texts, by their SQL. */
  readonly #shortcuts = new Map<string, string>();

  constructor(tables: Tables, side: Side, salt: Salt) {
    this.#tables = tables;
    this.#side = side;
    this.#salt = salt;
    this.#readable = [...tables.columns.keys()].filter((index) => tables.sides.every(({ columns }) => columns[index]));
  }

  #read(indexes: readonly number[]): { numbers: string[]; texts: string[] } {
    const { spelling, columns } = this.#side;
    const salt = this.#salt;
    const readings = indexes.map((index) => {
      const { type } = present(this.#tables.columns[index], 'a compared column');
      return readingOf(spelling, present(columns[index], 'a readable column'), type, salt);
    });
    const texts = readings.flatMap((reading) => ('text' in reading ? reading.text : []));
    return {
      numbers: readings.flatMap((one) => ('number' in one ? `coalesce(${one.number}, ${salt.number('null')})` : [])),
      texts: inGroups(texts, textsInDigest).map((group) =>
        group.length > 1 ? `concat_ws(${salt.separator}, ${group.join(', ')})` : group.join(),
      ),
    };
  }

  #digest(text: string): string {
    const { digest, utf8 } = this.#side.spelling;
    return `${digest(utf8(text), this.#salt.hashFunction)} % ${this.#salt.prime}`;
  }

  /**
   * Where most of the first rows share a few texts, such as states, has their digests looked up instead of computed
   * for each row. No checksum changes by it.
   */
  async learnCommonTexts(): Promise<void> {
    const { spelling, from, query } = this.#side;
    const { hex, utf8, digest } = spelling;
    const [text, ...more] = this.#read(this.#readable).texts;
    const { rows = leastRowsSampled } = this.#tables;
    if (!hex || !text || more.length > 0 || rows < leastRowsSampled) return;
    const common = await query(
      `select ${hex.encode('b')}, ${digest('b', this.#salt.hashFunction)}, count(*) from (select ${utf8(text)} as b from ${from} limit ${sampleRows}) first_rows
       where length(b) <= ${mostCommonTextBytes} group by 1, 2 having count(*) > 1 order by 3 desc limit ${mostCommonTexts}`,
    );
    if (common.reduce((sum, [, , count]) => sum + Number(count), 0) < sampleRows / 2) return;
    const known = common.map(
      ([digits, digest]) => `when ${hex.literal(digits ?? '')} then ${BigInt(digest ?? 0) % BigInt(this.#salt.prime)}`,
    );
    this.#shortcuts.set(text, `case ${utf8(text)} ${known.join(' ')} else ${this.#digest(text)} end`);
  }

  /** The hash of some of a row's columns; by default, of all. */
  hash(indexes: readonly number[] = this.#readable): string {
    const { wide, xor } = this.#side.spelling;
    const salt = this.#salt;
    const weight = (name: string): string => wide(String(salt.number(name)));
    const { numbers, texts } = this.#read(indexes);
    const terms = [...numbers, ...texts.map((text) => this.#shortcuts.get(text) ?? this.#digest(text))];
    const products = terms.map((term, at) => `${term} * ${weight(`column ${at}`)}`);
    let hash = `(${residueOfSum(products, salt.prime)} + ${salt.prime})`;
    for (let round = 0; round < scrambleRounds; round++) {
      const mask = (BigInt(salt.number(`high ${round}`)) << 30n) + BigInt(salt.number(`low ${round}`));
      hash = `${xor(`${hash} * ${weight(`round ${round}`)}`, String(mask))} % ${hashLimit}`;
    }
    return `(${hash})`;
  }

  /** Aggregates: the count of rows and their checksum. */
  totals(): string {
    return `count(*), sum(${this.hash()})`;
  }
}
