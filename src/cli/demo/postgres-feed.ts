import { randomBytes } from 'node:crypto';
import { type Origin, originOf } from '../../sources/postgres/origin.ts';
import { type Session, withSession } from '../../sources/postgres/session.ts';
import { dropSlot, readSlots } from '../../sources/postgres/slot.ts';
import { warehouseSchema } from '../../sources/selection.ts';
import { quoteName } from '../../sql/quote.ts';
import { FreshetError, toProblem } from '../../support/errors.ts';
import { silentReporter } from '../../support/reporter.ts';
import type { Feed, Scenario } from './scenario.ts';

/** Keeps the URL, and so its password, out of freshet.yaml. */
const URL_VARIABLE = 'FRESHET_DEMO_URL';

/** Plays the scenario in a new schema of the database at `url`. `use` must close its warehouse before it ends. */
export async function withPostgresFeed<T>(
  scenario: Scenario,
  url: string,
  use: (feed: Feed) => Promise<T>,
): Promise<T> {
  // The slot and publication are named after the project, so a random name tells them from everyone else's.
  const projectName = `demo_${randomBytes(4).toString('hex')}`;
  const schema = `freshet_${projectName}`;
  const origin = demoOrigin(url, projectName, scenario.source);
  process.env[URL_VARIABLE] = url;
  let hasSchema = false;
  try {
    return await withSession(origin, {}, async ({ client }) => {
      await client.query(`create schema ${quoteName(schema)}`).catch((cause: Error) => {
        const hint = 'The demo needs a role with CREATE on the database, and REPLICATION.';
        throw new FreshetError(cause.message, { place: origin.place, hint, cause });
      });
      hasSchema = true;
      await client.query(`set search_path = ${quoteName(schema)}`);
      await scenario.loadPostgres(client);
      return use({
        medium: 'PostgreSQL replication',
        projectName,
        schema: warehouseSchema(scenario.source, schema),
        settings: { type: 'postgres', url: `\${${URL_VARIABLE}}`, tables: [`${schema}.*`] },
        async write(changes) {
          // Only the last commit waits for the disk. One connection then does the work of an application's many.
          const transactions = scenario.nextSql(changes);
          const last = transactions.pop();
          await client.query(
            `set synchronous_commit = off; ${transactions.join('')} set synchronous_commit = local; ${last}`,
          );
        },
      });
    });
  } finally {
    // On a new connection, since the first may be broken or in a failed transaction.
    if (hasSchema) await cleanUp(origin, schema);
  }
}

function demoOrigin(url: string, projectName: string, name: string): Origin {
  const scratchQuery = (): Promise<never> => Promise.reject(new Error('Internal fault: the demo only connects'));
  const context = { name, projectName, projectDir: '.', storeId: undefined, reporter: silentReporter, scratchQuery };
  return { ...originOf({ type: 'postgres', url, options: {} }, context), place: '--postgres' };
}

async function cleanUp(origin: Origin, schema: string): Promise<void> {
  const prefix = `${origin.suggestedPublication}_`;
  const drop = async (session: Session): Promise<void> => {
    for (const { name } of await readSlots(session)) {
      if (name.startsWith(prefix)) await dropSlot(session, { ...origin, slot: name });
    }
    const sql = 'select pubname as name from pg_publication where starts_with(pubname, $1)';
    for (const { name } of await session.rows<{ name: string }>(sql, [prefix])) {
      await session.rows(`drop publication ${quoteName(name)}`);
    }
    await session.rows(`drop schema if exists ${quoteName(schema)} cascade`);
  };
  await withSession(origin, {}, drop).catch((cause: unknown) => {
    throw new FreshetError(`The demo could not clean up: ${toProblem(cause).message}`, {
      hint: `Drop the schema ${schema}, and the replication slot and publication whose names start with ${prefix}. The server keeps its log until the slot is gone.`,
      cause,
    });
  });
}
