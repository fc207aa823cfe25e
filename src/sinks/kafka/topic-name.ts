import { FreshetError } from '../../support/errors.ts';

const longestName = 249;

/** A character of the label that Kafka does not take becomes a hyphen and two hexadecimal digits for each of its bytes. */
export function topicName(prefix: string, label: string, suffix = ''): string {
  const spelled = label.replace(/[^\w.]/gu, (odd) => Buffer.from(odd).toString('hex').replace(/../g, '-$&'));
  const name = prefix + spelled + suffix;
  if (name.length <= longestName) return name;
  const hint = 'Shorten the prefix, or the name of the model.';
  throw new FreshetError(`Its topic's name would have over ${longestName} characters.`, { place: label, hint });
}
