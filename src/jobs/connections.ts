import type { ConnectionSettings } from '../project/connections.ts';
import { toProblem } from '../support/errors.ts';
import { defaultTimeoutMs } from '../support/silence.ts';
import { JobFault } from './faults.ts';
import type { Target } from './target.ts';

export function isUrl(text: string): boolean {
  return text.includes('://');
}

/** Loads only the driver that the URL needs. Relative paths in it start at `dir`. */
async function targetFor(name: string, settings: ConnectionSettings, dir: string): Promise<Target> {
  const { url, schema, timeout: timeoutMs = defaultTimeoutMs } = settings;
  const place = `connection ${name}`;
  const unset = /\$\{(\w+)\}/.exec(url)?.[1];
  if (unset)
    throw new JobFault(`The environment variable ${unset} is not set.`, {
      place,
      hint: 'Set it where the warehouse runs.',
    });
  if (/^postgres(ql)?:\/\//i.test(url))
    return (await import('./postgres.ts')).postgresTarget({ url, place, dir, timeoutMs }, schema);
  if (/^(mysql|mariadb):\/\//i.test(url))
    return (await import('./mysql.ts')).mysqlTarget({ url, place, dir, timeoutMs }, schema);
  throw new JobFault('The URL is not that of a database.', {
    place,
    hint: 'Write it as postgres://USER:PASSWORD@HOST/DATABASE, or with mysql://.',
  });
}

/** A connection that is at fault troubles only the jobs that use it. */
export async function targetsFor(
  connections: Readonly<Record<string, ConnectionSettings>>,
  dir: string,
): Promise<Map<string, () => Target>> {
  const targets = new Map<string, () => Target>();
  for (const [name, settings] of Object.entries(connections)) {
    try {
      const target = await targetFor(name, settings, dir);
      targets.set(name, () => target);
    } catch (error) {
      const { message, ...details } = toProblem(error);
      targets.set(name, () => {
        throw new JobFault(message, details);
      });
    }
  }
  return targets;
}
