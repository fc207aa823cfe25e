import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ClientBase } from 'pg';
import { writeStartingRows } from './simulation/files.ts';
import { toDebezium, toSql } from './simulation/formats.ts';
import { Marketplace } from './simulation/marketplace.ts';
import { loadPostgres } from './simulation/postgres.ts';
import { copyProject } from './simulation/project.ts';

/** Few enough to start at once, and for new orders to reshuffle the top ten. */
const STARTING_ORDERS = 10_000;

/** The marketplace, as `freshet demo` plays it. */
export class MarketplaceScenario {
  readonly subject: string = 'a simulated marketplace';
  readonly source: string = 'shop';
  readonly boardTitle: string = 'Top merchants by gross profit, from a join of 15 tables';
  readonly sampleQuery: string = 'select * from daily_sales limit 5';
  readonly #marketplace = new Marketplace({ orders: STARTING_ORDERS });

  get changeCount(): number {
    return this.#marketplace.changeCount;
  }

  boardQuery(schema: string): string {
    return `select c.name || ' (' || c.currency || ')' as board, m.name, t.gross_profit::double as score
      from top_merchants t
      join ${schema}.merchants m on m.id = t.merchant_id
      join ${schema}.countries c on c.code = t.country
      order by c.id, t.position`;
  }

  async writeProject(dir: string, schema: string): Promise<void> {
    await copyProject(dir);
    // The other models read only this one.
    const facts = join(dir, 'models', 'order_facts.sql');
    await writeFile(facts, (await readFile(facts, 'utf8')).replaceAll(` ${this.source}.`, ` ${schema}.`));
  }

  writeStartingRows(dir: string): Promise<void> {
    return writeStartingRows(this.#marketplace, dir);
  }

  loadPostgres(client: ClientBase): Promise<void> {
    return loadPostgres(this.#marketplace, client);
  }

  nextEvents(changes: number): string[] {
    return Array.from(this.#marketplace.transactions(changes), (transaction) => toDebezium(transaction, Date.now()));
  }

  nextSql(changes: number): string[] {
    return Array.from(this.#marketplace.transactions(changes), toSql);
  }
}
