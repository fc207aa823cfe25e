import { Cron } from 'croner';
import type { Schedule } from '../../project/schedule.ts';
import type { EndpointSettings, HttpSettings } from '../../project/sources/http.ts';
import { parametersOf, urlOf } from '../../project/sources/http-endpoints.ts';
import { digestOf } from '../../support/digest.ts';

export interface Endpoint extends EndpointSettings {
  readonly name: string;
  /** The names of its parameters. */
  readonly names: readonly string[];
  /** When an answer is fetched again. */
  readonly refresh: Schedule;
  readonly keepsAll: boolean;
  /** Changes with what is asked for. It is too short to give away a secret among that. */
  readonly version: string;
}

export function endpointsOf(settings: HttpSettings): Endpoint[] {
  return Object.entries(settings.endpoints).map(([name, endpoint]) => {
    const { method, query, headers, json, form, xml, records, incremental, paginate, keep } = endpoint;
    const names = parametersOf(endpoint);
    const cursor = incremental && [incremental.field, incremental.type, incremental.start];
    const asked = [urlOf(settings, endpoint), method, query, headers, json, form, xml, records, cursor, keep];
    return {
      ...endpoint,
      name,
      names,
      refresh: endpoint.expires ?? endpoint.schedule ?? (names.length > 0 && !incremental ? false : settings.schedule),
      keepsAll: keep === 'all' || incremental !== undefined,
      version: digestOf([asked, { ...paginate, max_pages: 0 }], 6),
    };
  });
}

/** Answers from before this time are due. `run --once` takes all that the source's schedule would bring. */
export function dueBefore(
  { refresh, names, expires }: Endpoint,
  now: number,
  timeZone: string,
  isOnce: boolean,
): number {
  if (refresh === false) return 0;
  if (isOnce && (names.length === 0 || expires === undefined)) return now;
  if (typeof refresh === 'number') return now - refresh;
  return new Cron(refresh, { timezone: timeZone }).previousRuns(1, new Date(now + 1))[0]?.getTime() ?? 0;
}

/** Names a request in tables and errors. Unlike its URL, it holds no secret. */
export function originOf({ name }: Endpoint, parameters: Readonly<Record<string, string>>): string {
  const query = String(new URLSearchParams(parameters));
  return query ? `${name}?${query}` : name;
}
