import { statSync } from 'node:fs';
import { SEEDS_SOURCE } from '../../project/dbt/settings.ts';
import { environmentOf } from '../../project/environment-choice.ts';
import type { Project } from '../../project/project.ts';
import type { Identity } from '../../store/identity.ts';
import type { Problem } from '../../support/errors.ts';
import type { Catalog } from '../catalog.ts';

type Setting = Pick<Project, 'dir' | 'sources' | 'sinks' | 'state' | 'standby'>;

const takeOverHint = 'If it is to replace the warehouse that it came from, stop that and run `freshet take-over`.';

const declared: Record<NonNullable<Identity['detached']>, Problem> = {
  restored: { message: 'This is a detached copy, restored from a backup.', hint: takeOverHint },
  clone: { message: 'This is a detached clone.', hint: 'For newer rows, clone again with --replace.' },
  unfinished: { message: 'A restore into this store was cut short.', hint: 'Restore again, with --replace.' },
};

/** Reading these twice harms nobody. */
const harmlessSources = ['changes', 'files', 'poll', 'seeds', 'webhook'];

/** What a store that belongs in this folder, under the present environment, says of itself. */
export function homeOf(projectDir: string, storeDir: string): Pick<Identity, 'home' | 'environment'> {
  const home = { path: storeDir, inode: String(statSync(storeDir, { bigint: true }).ino) };
  return { home, environment: environmentOf(projectDir) };
}

/** Whether nothing would be lost with it. */
export function isEmpty({ positions, entries }: Catalog): boolean {
  const sources = [...Object.keys(positions), ...[...entries.values()].flatMap(({ source }) => source ?? [])];
  return sources.every((name) => name === SEEDS_SOURCE);
}

function named(environment: string | undefined): string {
  return environment === undefined ? 'no --env' : `--env ${environment}`;
}

/** Why a store that was never declared a copy may yet be one, or is not these settings' own. */
function suspicion(identity: Identity, storeDir: string, project: Setting): Problem | undefined {
  const { home, environment } = homeOf(project.dir, storeDir);
  if (!identity.home) return undefined;
  if (identity.environment !== environment)
    return {
      message: `This store was made with ${named(identity.environment)}, and is now opened with ${named(environment)}.`,
      hint: 'Give each environment a folder of its own, as `freshet clone` does. To rebind it, run `freshet take-over`.',
    };
  if (identity.pair && !project.standby)
    return {
      message: 'This store is one chain of a pair, and `standby` is no longer set.',
      hint: 'Put it back. To go on with this chain alone, stop the other and run `freshet take-over`.',
    };
  if (identity.state !== undefined)
    return project.state ? undefined : { message: 'This store is a copy of a saved state.', hint: takeOverHint };
  // A folder that was moved keeps its inode, and one that is mounted again its path.
  if (identity.home.path === home?.path || identity.home.inode === home?.inode) return undefined;
  const isHarmless =
    !project.standby &&
    Object.keys(project.sinks).length === 0 &&
    Object.values(project.sources).every(({ type }) => harmlessSources.includes(type));
  if (isHarmless) return undefined;
  return {
    message: `This store was copied from ${identity.home.path}, whose slots, tokens and sinks it would use.`,
    hint: `${takeOverHint} To work beside it, use \`freshet clone\`.`,
  };
}

/** Why a store may contact no source and no sink, if it may not. */
export function detachment(identity: Identity, storeDir: string, project: Setting): Problem | undefined {
  return identity.detached ? declared[identity.detached] : suspicion(identity, storeDir, project);
}
