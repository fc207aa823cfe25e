import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Job, type Translated, translateProject } from '../../flink/compile.ts';
import { type Deployments, flinkFolder, readDeployments } from '../../flink/deployments.ts';
import { jobOptions, stateFolder } from '../../flink/options.ts';
import { printScript, type Script } from '../../flink/script.ts';
import { startingRowsFolder } from '../../flink/sources/files.ts';
import type { DescribedSource } from '../../flink/sources/index.ts';
import { writeStartingRows } from '../../flink/sources/starting-rows.ts';
import { functionsOf } from '../../functions/library.ts';
import { mirrorOf, relationsOf } from '../../mirror/mirror.ts';
import { type CompiledModel, compileProject } from '../../models/compile/project.ts';
import { type FlinkSettings, flinkSettings } from '../../project/flink.ts';
import { loadProject } from '../../project/load.ts';
import type { Project } from '../../project/project.ts';
import { readSchemaFile } from '../../sources/events/schema/schema-file.ts';
import { digestOf } from '../../support/digest.ts';
import { type Reporter, silentReporter } from '../../support/reporter.ts';
import { createSource, sourceContext } from '../sources/create.ts';
import type { FlinkOptions, FlinkScript } from './results.ts';

export interface FlinkProject {
  readonly project: Project;
  readonly settings: FlinkSettings;
  readonly folder: string;
}

export function flinkProjectOf(project: Project): FlinkProject {
  const settings = project.flink ?? flinkSettings.parse({});
  return { project, settings, folder: flinkFolder(project.dir, settings.folder) };
}

async function describeSource(project: Project, name: string, reporter: Reporter): Promise<DescribedSource> {
  const source = await createSource(project, name, undefined, reporter);
  const tables = await source.describe([]);
  const settings = project.sources[name];
  if (settings?.type !== 'changes' && settings?.type !== 'kafka') return { name, source, tables, declared: [] };
  const context = sourceContext(project, name, reporter);
  const declared = settings.schema === undefined ? [] : await readSchemaFile(settings.schema, context);
  return {
    name,
    source,
    tables,
    declared: [...declared, ...tables.flatMap(({ memo }) => (memo ? JSON.parse(memo) : []))],
  };
}

/** A model that reads the cluster's results is for the local warehouse. Here it finds no such table. */
function withoutReadersOf(results: readonly string[], models: readonly CompiledModel[]): CompiledModel[] {
  const local = new Set<string>();
  for (const { file, problem, inputs } of models) {
    const namesResults = results.some((name) =>
      file.sql.replaceAll('"', '').toLowerCase().includes(`${name.toLowerCase()}.`),
    );
    if ((problem && namesResults) || inputs.some((input) => local.has(input))) local.add(file.name);
  }
  return models.filter(({ file }) => !local.has(file.name));
}

export interface Compiled extends FlinkProject {
  readonly translated: Translated;
  /** The same for as long as a job would compute the same, from and to the same places. */
  readonly digest: string;
}

export async function compileForFlink(dir: string, reporter: Reporter): Promise<Compiled> {
  const own = flinkProjectOf(await loadProject(dir));
  const { project } = own;
  const names = Object.keys(project.sources);
  const results = names.filter((name) => project.sources[name]?.type === 'flink');
  const sources: DescribedSource[] = [];
  for (const name of names) if (!results.includes(name)) sources.push(await describeSource(project, name, reporter));
  const tables = sources.flatMap((source) => source.tables).flatMap((table) => relationsOf(mirrorOf(table)));
  // Inspecting leaves the warehouse's cache of plans as it is.
  const models = withoutReadersOf(results, await compileProject(project, tables, undefined, async () => {}));
  const translated = await translateProject({ ...own, sources, models, library: await functionsOf(project) });
  const statements = (await translated.jobFor('id')).statements.map((it) => ({ ...it, note: undefined }));
  return { ...own, translated, digest: digestOf([project.name, own.folder, printScript({ options: {}, statements })]) };
}

/** The next that nothing has used, not even a printed script that was run by hand. */
export function freshId({ folder, digest }: Compiled, { count }: Deployments): { id: string; count: number } {
  for (let number = count + 1; ; number++) {
    const id = `v${number}_${digest.slice(0, 6)}`;
    if (!existsSync(join(folder, id))) return { id, count: number };
  }
}

export async function scriptFor(
  { project, settings, folder, translated }: Compiled,
  id: string,
): Promise<Job & Script> {
  const options = jobOptions(settings, `freshet ${project.name} ${id}`, stateFolder(settings, folder, id));
  return { ...(await translated.jobFor(id)), options };
}

/** Writes the starting rows where the script of that deployment reads them. */
export async function writeSnapshots({ project, folder, translated }: Compiled, id: string): Promise<void> {
  for (const [{ name, source }, tables] of translated.tables) {
    const settings = project.sources[name];
    if (settings?.type === 'changes' && settings.snapshot)
      await writeStartingRows(source, tables, startingRowsFolder(folder, id, name), project);
  }
}

export async function compileFlink(
  dir: string,
  { reporter = silentReporter }: FlinkOptions = {},
): Promise<FlinkScript> {
  const compiled = await compileForFlink(dir, reporter);
  const record = readDeployments(compiled.folder);
  const { id } =
    [record.next, record.serving].find((it) => it?.digest === compiled.digest) ?? freshId(compiled, record);
  const script = await scriptFor(compiled, id);
  return { sql: printScript(script), notices: script.notices };
}
