import { defaultTimeoutMs } from '../support/silence.ts';
import type { SourceContext } from './source.ts';

/** A database to connect to. */
export interface Endpoint {
  readonly url: string;
  /** Names the connection in errors. */
  readonly place: string;
  /** Where the relative paths in the URL start. The working directory if absent. */
  readonly dir?: string;
  /** With this, a connection is cut when an answer is this late and the server is not working on it. */
  readonly timeoutMs?: number;
}

/** That of a source in freshet.yaml. */
export function sourceEndpoint(
  { url, timeout = defaultTimeoutMs }: { readonly url: string; readonly timeout?: number },
  { name, projectDir }: SourceContext,
): Required<Endpoint> {
  return { url, place: `source ${name}`, dir: projectDir, timeoutMs: timeout };
}
