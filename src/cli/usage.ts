import { CommanderError } from 'commander';
import { EXIT } from './command.ts';
import { log } from './output/log.ts';

/** Commander's own message would repeat the option's value, password and all. */
export function refuseUsage(reason: string): never {
  const message = `error: ${reason}`;
  log.info(message);
  throw new CommanderError(EXIT.usage, 'freshet.invalidUsage', message);
}
