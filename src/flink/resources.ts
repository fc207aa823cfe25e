// Makes and removes what a deployment has outside the cluster.

import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Project } from '../project/project.ts';
import { quoteName } from '../sql/quote.ts';
import { FreshetError } from '../support/errors.ts';
import type { Reporter } from '../support/reporter.ts';
import type { Deployment, JdbcTable, Resource } from './deployments.ts';
import { resultsFolder } from './results/files.ts';
import { ViewedTable } from './sinks/tables.ts';

function sharesView(deployment: Deployment | undefined, { sink, schema, view }: JdbcTable): boolean {
  return (deployment?.resources ?? []).some(
    (it) => it.kind === 'table' && it.sink === sink && it.schema === schema && it.view === view,
  );
}

export function describeResource(resource: Resource, folder: string, id: string): string {
  switch (resource.kind) {
    case 'results':
      return resultsFolder(folder, id, resource.folder);
    case 'table':
      return `${resource.schema}.${resource.view} in sink ${resource.sink}`;
    case 'topic':
      return `topic ${resource.topic}`;
    case 'slot':
      return `slot ${resource.slot} of source ${resource.source}`;
  }
}

export class Resources {
  readonly #project: Project;
  readonly #folder: string;
  readonly #reporter: Reporter;

  constructor(project: Project, folder: string, reporter: Reporter) {
    this.#project = project;
    this.#folder = folder;
    this.#reporter = reporter;
  }

  /** Throws if any is something else's. */
  async check({ resources }: Deployment, serving: Deployment | undefined): Promise<void> {
    for (const it of resources) if (it.kind === 'table') await this.#table(it)?.check(sharesView(serving, it));
  }

  /** The connectors make the slots and the files. */
  async create({ resources }: Deployment): Promise<void> {
    for (const it of resources) {
      if (it.kind === 'table') await this.#table(it)?.create();
      if (it.kind === 'topic') await this.#createTopic(it.sink, it.topic);
    }
  }

  /** Points readers at it. */
  async publish({ id, resources }: Deployment): Promise<void> {
    for (const it of resources) {
      if (it.kind === 'table') await this.#table(it)?.publish();
      if (it.kind === 'topic') this.#reporter.info(`Consumers should now read the topic ${it.topic}.`);
    }
    const link = join(this.#folder, 'results');
    rmSync(`${link}.new`, { force: true });
    symlinkSync(resultsFolder('.', id), `${link}.new`);
    renameSync(`${link}.new`, link);
  }

  /** Call it once the job has ended. */
  async remove({ id, resources, hasServed }: Deployment, serving: Deployment | undefined): Promise<void> {
    for (const it of resources) {
      const table = it.kind === 'table' && this.#table(it);
      if (it.kind === 'table' && table) await table.remove(hasServed === true && !sharesView(serving, it));
      else if (it.kind === 'slot' && this.#project.sources[it.source]?.type === 'postgres')
        await this.#dropSlot(it.source, it.slot);
      else if (it.kind !== 'results')
        this.#reporter.warn(
          `Nothing writes or reads ${describeResource(it, this.#folder, id)} any more. Remove it when you no longer need it.`,
        );
    }
    rmSync(join(this.#folder, id), { recursive: true, force: true, maxRetries: 5 });
    if (!serving) rmSync(join(this.#folder, 'results'), { force: true });
  }

  #table(table: JdbcTable): ViewedTable | undefined {
    const settings = this.#project.sinks[table.sink];
    return settings?.type === 'postgres' || settings?.type === 'mysql'
      ? new ViewedTable(table, settings, this.#project.dir)
      : undefined;
  }

  /** Left to the producer, it would lose rows with age. */
  async #createTopic(sink: string, topic: string): Promise<void> {
    const settings = this.#project.sinks[sink];
    if (settings?.type !== 'kafka') return;
    const brokers = new (await import('../sinks/kafka/brokers.ts')).Brokers(settings, this.#project.dir);
    try {
      if (!(await brokers.topic(topic)))
        await brokers.create(topic, { partitions: settings.partitions, config: settings.topic_config });
      await brokers.rules(topic);
    } finally {
      brokers.close();
    }
  }

  /** With the slots that the connector copies through, which are named after it. */
  async #dropSlot(source: string, slot: string): Promise<void> {
    const settings = this.#project.sources[source];
    if (settings?.type !== 'postgres') return;
    const { withSession } = await import('../sources/postgres/session.ts');
    const place = `source ${source}`;
    await withSession({ url: settings.url, place, dir: this.#project.dir }, {}, async (session) => {
      const slots = `from pg_replication_slots where slot_name = $1 or starts_with(slot_name, $1 || '_')`;
      // The server takes a moment to notice that the job has gone.
      for (let tries = 0; (await session.rows(`select ${slots}`, [slot])).length > 0; tries++) {
        if (tries > 60)
          throw new FreshetError(`The slot ${slot} is still in use.`, {
            place,
            hint: 'Stop what reads it, and run the command again.',
          });
        if (tries > 0) await sleep(500);
        await session.rows(`select pg_drop_replication_slot(slot_name) from (select * ${slots}) own where not active`, [
          slot,
        ]);
      }
      await session.rows(`drop publication if exists ${quoteName(slot)}`);
    });
  }
}
