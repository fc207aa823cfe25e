import type { Project } from '../../project/project.ts';
import type { Finding } from '../../sources/source.ts';
import { readIdentity, stateDir } from '../../store/identity.ts';
import { FreshetError, toProblem } from '../../support/errors.ts';
import { withArchive } from './backup.ts';
import { detachment } from './standing.ts';

/** Set if the store is a copy, whose sources and sinks even a check must leave alone. */
export function checkDetached(project: Project): Finding | undefined {
  const identity = readIdentity(project.dir);
  const problem = identity && detachment(identity, stateDir(project.dir), project);
  const message = `${problem?.message} Sources, sinks and models were not checked; \`freshet plan\` checks the models.`;
  return problem && { level: identity.detached ? 'warning' : 'error', subject: 'store', message, hint: problem.hint };
}

/** A check has no lease, so a token that it rotated would be lost to the saved state. */
export function checkSkipped({ state, sources }: Project, name: string): Finding[] | undefined {
  const source = sources[name];
  if (!state || source?.type !== 'http' || !source.auth?.oauth2?.refresh_token) return undefined;
  const message = 'Not checked, since its refresh token belongs to the saved state.';
  return [{ level: 'warning', subject: `source ${name}`, message }];
}

/** An empty machine learns the store's id here, and so which slots are its own. */
export async function checkState(project: Project): Promise<{ findings: Finding[]; storeId?: string }> {
  if (!project.state) return { findings: [] };
  const subject = 'state';
  try {
    const head = await withArchive(project, project.state.url, (archive) => archive.head());
    const { kind, copy, store } = head?.record ?? {};
    if (kind === 'backup') throw new FreshetError('Its URL holds backups.', { hint: 'Give `state` a URL of its own.' });
    const message = copy ? `saved at ${copy.takenAt}` : 'nothing is saved yet';
    return { findings: [{ level: 'ok', subject, message }], storeId: store };
  } catch (error) {
    return { findings: [{ level: 'error', subject, ...toProblem(error) }] };
  }
}
