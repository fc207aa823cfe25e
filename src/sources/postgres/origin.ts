import { hash } from 'node:crypto';
import type { PostgresSettings } from '../../project/sources/postgres.ts';
import { type Endpoint, sourceEndpoint } from '../endpoint.ts';
import type { SourceContext } from '../source.ts';

/** One configured source, and the names of what it keeps on the server. */
export interface Origin extends Required<Endpoint> {
  readonly settings: PostgresSettings;
  readonly context: SourceContext;
  readonly slot: string;
  readonly publication: string;
  readonly ownsPublication: boolean;
  /** What to call a publication that an administrator has yet to create. */
  readonly suggestedPublication: string;
}

export const namePrefix = 'freshet_';

export function originOf(settings: PostgresSettings, context: SourceContext): Origin {
  // A slot's name is at most 63 of [a-z0-9_]. The digest keeps apart sources whose names this makes alike.
  const readable = `${context.projectName}_${context.name}`.toLowerCase().replace(/[^a-z0-9]+/g, '_');
  const stem = namePrefix + readable.slice(0, 35);
  const slot = `${stem}_${context.storeId ?? 'new'}_${hash('sha256', context.name).slice(0, 6)}`;
  return {
    ...sourceEndpoint(settings, context),
    settings,
    context,
    slot,
    publication: settings.publication ?? slot,
    ownsPublication: settings.publication === undefined,
    suggestedPublication: settings.publication ?? stem,
  };
}
