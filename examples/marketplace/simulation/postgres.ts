import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ClientBase } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { startingCsv } from './formats.ts';
import type { Marketplace } from './marketplace.ts';
import { MARKETPLACE_DIR } from './project.ts';
import { TABLES } from './rows.ts';

/** Creates the tables in the first schema of the client's search path, and fills them with the starting rows. */
export async function loadPostgres(marketplace: Marketplace, client: ClientBase): Promise<void> {
  await client.query(await readFile(join(MARKETPLACE_DIR, 'schema.sql'), 'utf8'));
  for (const table of TABLES) {
    await pipeline(startingCsv(marketplace, table), client.query(copyFrom(`copy ${table} from stdin csv header`)));
  }
}
