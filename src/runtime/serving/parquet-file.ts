import { randomUUID } from 'node:crypto';
import { createReadStream, mkdirSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { parquetValueSql } from '../../sql/file-values.ts';
import { quoteName, quoteText } from '../../sql/quote.ts';
import { parquetGroupOption } from '../../store/thrift.ts';
import type { Field } from './contract.ts';

/** A result on its way to a reader, in a folder that is emptied when the store opens. */
export class ParquetFile {
  readonly #path: string;

  constructor(storeDir: string) {
    this.#path = join(storeDir, 'spill', `${randomUUID()}.parquet`);
    mkdirSync(dirname(this.#path), { recursive: true });
  }

  /** `from` has the columns as c0, c1 and so on. */
  writeSql(from: string, columns: readonly Field[]): string {
    const values = columns.map(({ name, type }, at) => `${parquetValueSql(`c${at}`, type)} as ${quoteName(name)}`);
    return `copy (select ${values.join(', ')} from ${from}) to ${quoteText(this.#path)} (format parquet, ${parquetGroupOption()})`;
  }

  /** The file is gone once `bytes` has ended or been destroyed. */
  async read(): Promise<{ size: number; bytes: Readable }> {
    const { size } = await stat(this.#path);
    return { size, bytes: createReadStream(this.#path).on('close', this.remove) };
  }

  readonly remove = (): Promise<void> => rm(this.#path, { force: true }).catch(() => {});
}
