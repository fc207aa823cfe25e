import type { Project } from '../project/project.ts';
import { secretsIn } from '../support/secrets.ts';

/** The parts of a name by which Flink itself hides an option's value, and Kafka's private key. */
export const secretKey =
  /password|passphrase|secret|keystore\.key|fs\.azure\.account\.key|api-?key|auth-params|service-key|token|basic-auth|jaas\.config|http-headers/i;

/** What a cluster's errors must not repeat, in each way that a script may spell it. */
export function secretsOf({ sources, sinks, flink }: Project): string[] {
  const secrets = secretsIn([sources, sinks, flink, { password: process.env.PGPASSWORD }], secretKey);
  return secrets.flatMap((secret) => [secret, secret.replace(/["\\]/g, '\\$&')]);
}
