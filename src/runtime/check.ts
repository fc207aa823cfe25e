import { functionsOf } from '../functions/library.ts';
import { mirrorOf, relationsOf } from '../mirror/mirror.ts';
import { loadProject } from '../project/load.ts';
import { createSink } from '../sinks/open.ts';
import type { Finding } from '../sources/source.ts';
import type { Relation } from '../sql/table.ts';
import { readIdentity } from '../store/identity.ts';
import { type Reporter, silentReporter } from '../support/reporter.ts';
import { checkAlerts } from './alerts/check.ts';
import { checkDetached, checkSkipped, checkState } from './copies/check.ts';
import { checkModels, type Derived, failure } from './graph/check.ts';
import { loadSettings } from './open-store.ts';
import { createSource } from './sources/create.ts';
import { checkPair } from './standby/check.ts';

export interface CheckOptions {
  readonly reporter?: Reporter;
  readonly sendAlert?: boolean;
  readonly derived?: Derived;
}

/** Tests configuration, connections, rights and models. It does not open the store itself. */
export async function checkProject(
  dir: string,
  { reporter = silentReporter, sendAlert = false, derived }: CheckOptions = {},
): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    const detached = checkDetached(await loadSettings(dir));
    if (detached) return [detached];
    const project = await loadProject(dir);
    // Functions that cannot be read are a fault of the whole project.
    await functionsOf(project);
    const storeId = readIdentity(project.dir)?.id;
    const { length: models } = project.models.filter(({ test }) => !test);
    findings.push({
      level: 'ok',
      subject: 'project',
      message: `${project.name}, with ${models} model${models === 1 ? '' : 's'}`,
    });
    for (const notice of project.notices ?? []) findings.push({ level: 'warning', subject: 'project', ...notice });
    const saved = await checkState(project);
    findings.push(
      ...saved.findings,
      ...(await checkPair(project)),
      ...(await checkAlerts(project, saved.storeId ?? storeId, sendAlert)),
    );
    const tables: Relation[] = [];
    let isDescribed = true;
    for (const name of Object.keys(project.sources)) {
      const source = await createSource(project, name, saved.storeId ?? storeId, reporter);
      const found =
        checkSkipped(project, name) ??
        (await source.check().catch((error: unknown) => [failure(`source ${name}`, error)]));
      findings.push(...found);
      try {
        for (const table of await source.describe([])) {
          tables.push(...relationsOf(mirrorOf(table)));
          for (const notice of table.notices ?? [])
            findings.push({ level: 'warning', subject: `source ${name}`, ...notice });
        }
      } catch (error) {
        isDescribed = false;
        if (!found.some(({ level }) => level === 'error')) findings.push(failure(`source ${name}`, error));
      }
    }
    for (const [name, settings] of Object.entries(project.sinks)) {
      const sink = await createSink(settings, { name, projectDir: project.dir, reporter });
      findings.push(...(await sink.check().catch((error: unknown) => [failure(`sink ${name}`, error)])));
      await sink.close();
    }
    findings.push(...(await (await import('./jobs/check.ts')).checkJobs(project)));
    if (isDescribed) await checkModels(project, tables, storeId === undefined ? undefined : derived, findings);
    else
      findings.push({
        level: 'warning',
        subject: 'models',
        message: "Not checked, since a source's tables could not be listed.",
      });
  } catch (error) {
    findings.push(failure('project', error));
  }
  return findings;
}
