import { onTestFinished, vi } from 'vitest';
import { LiveProject, type ProjectFiles } from './live-project.ts';

/** A running project that is removed when the test ends. It never chooses a rebuild by cost, unless asked to. */
export async function startProject(files: ProjectFiles, options: { now?: string; byCost?: boolean } = {}) {
  vi.stubEnv('FRESHET_REFRESH', options.byCost ? '' : 'incremental');
  const project = new LiveProject(files);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await project.dispose();
  });
  if (options.now) project.now = Date.parse(options.now);
  return project.start();
}
