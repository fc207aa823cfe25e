import type { MysqlSettings } from '../../project/sources/mysql.ts';
import { digestOf } from '../../support/digest.ts';
import { type Endpoint, sourceEndpoint } from '../endpoint.ts';
import type { SourceContext } from '../source.ts';

/** One configured source. */
export interface Origin extends Required<Endpoint> {
  readonly settings: MysqlSettings;
  readonly context: SourceContext;
  /** The server ends an earlier reader with the same id, so it is this warehouse's alone. */
  readonly replicaId: number;
}

export function originOf(settings: MysqlSettings, context: SourceContext): Origin {
  const replicaId = 2 ** 31 + (Number.parseInt(digestOf([context.storeId, context.name], 12), 16) % 2 ** 31);
  return { ...sourceEndpoint(settings, context), settings, context, replicaId };
}
