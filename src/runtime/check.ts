import { mirrorOf } from '../mirror/mirror.ts';
import { type CompiledModel, compileProject } from '../models/compile/project.ts';
import { explainPlan } from '../models/explain.ts';
import { loadProject } from '../project/load.ts';
import type { Finding } from '../sources/source.ts';
import type { Relation } from '../sql/table.ts';
import { readIdentity } from '../store/store.ts';
import { toProblem } from '../support/errors.ts';
import { type Reporter, silentReporter } from '../support/reporter.ts';
import { createSource } from './sources.ts';

function failure(subject: string, error: unknown): Finding {
  return { level: 'error', subject, ...toProblem(error) };
}

function checkModel({ file, plan, problem }: CompiledModel): Finding[] {
  const subject = `model ${file.name}`;
  if (!plan) return [{ level: 'error', subject, message: 'It does not compile.', ...problem }];
  const { strategy, reason } = explainPlan(plan);
  if (strategy === 'incremental' || file.config.refresh === 'full')
    return [{ level: 'ok', subject, message: strategy }];
  return [
    { level: 'warning', subject, place: file.path, message: `It is recomputed in full at each change: ${reason}.` },
  ];
}

/** Tests configuration, connections, rights and models, without opening the store. */
export async function checkProject(
  dir: string,
  { reporter = silentReporter }: { readonly reporter?: Reporter } = {},
): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    const project = await loadProject(dir);
    const storeId = readIdentity(project.dir)?.id;
    findings.push({
      level: 'ok',
      subject: 'project',
      message: `${project.name}, with ${project.models.length} models`,
    });
    const tables: Relation[] = [];
    let isDescribed = true;
    for (const name of Object.keys(project.sources)) {
      const source = await createSource(project, name, storeId, reporter);
      const found = await source.check().catch((error: unknown) => [failure(`source ${name}`, error)]);
      findings.push(...found);
      try {
        tables.push(...(await source.describe()).map((table) => mirrorOf(table).relation));
      } catch (error) {
        isDescribed = false;
        if (!found.some(({ level }) => level === 'error')) findings.push(failure(`source ${name}`, error));
      }
    }
    if (isDescribed) findings.push(...(await compileProject(project, tables)).flatMap(checkModel));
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
