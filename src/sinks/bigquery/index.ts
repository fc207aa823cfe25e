import type { BigquerySinkSettings } from '../../project/sinks/bigquery.ts';
import type { Finding } from '../../sources/source.ts';
import { idleOptions } from '../options.ts';
import type { Sink, SinkContext } from '../sink.ts';
import { Api } from './api.ts';
import { createSigner } from './credentials.ts';
import { Dataset } from './dataset.ts';
import { Definition } from './definition.ts';
import { BigqueryOutlet } from './outlet.ts';
import { Quota } from './quota.ts';

/** Only a delivery tests the right to create tables. */
async function checkBigquery(dataset: Dataset, name: string, subject: string): Promise<Finding[]> {
  const facts = await dataset.find();
  await dataset.tryJob();
  const message = `can run jobs, and ${facts ? `${name} is in ${facts.location}` : `will create ${name}`}`;
  const findings: Finding[] = [{ level: 'ok', subject, message }];
  if (Number(facts?.defaultTableExpirationMs) > 0 || Number(facts?.defaultPartitionExpirationMs) > 0)
    findings.push({
      level: 'warning',
      subject,
      message: `The tables or partitions of ${name} expire.`,
      hint: 'Remove its default expirations.',
    });
  return findings;
}

export function createBigquerySink(settings: BigquerySinkSettings, { name, projectDir }: SinkContext): Sink {
  const place = `sink ${name}`;
  const quota = new Quota(settings);
  let cut = new AbortController();
  let dataset: Promise<Dataset> | undefined;
  const open = (): Promise<Dataset> => {
    const { signal } = cut;
    dataset ??= createSigner(settings, projectDir, place).then(
      (sign) => new Dataset(new Api(settings, sign, place, signal), settings),
    );
    return dataset;
  };
  return {
    needsKey: true,
    outlet(table): BigqueryOutlet {
      quota.admit(table.label);
      return new BigqueryOutlet(new Definition(table, settings), open, quota);
    },
    check: async () => [
      ...(await checkBigquery(await open(), settings.dataset, place)),
      ...idleOptions(settings, place),
    ],
    async close(): Promise<void> {
      cut.abort();
      [cut, dataset] = [new AbortController(), undefined];
    },
  };
}
