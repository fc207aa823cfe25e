import { isUnset, webAddress } from './setting-types.ts';

/** A bare / ? or # in a password makes parts of it pass for a port or a path, which errors would then print. */
export const strayAtSign = /^[^/]*\/\/[^/\\?#]*[/\\?#].*@/s;

function hasReadablePassword(text: string): boolean {
  const url = URL.parse(text);
  try {
    if (url) decodeURIComponent(`${url.username}:${url.password}`);
    return !strayAtSign.test(text);
  } catch {
    return false;
  }
}

/** A service's address, which may hold a user and a password. */
export const httpUrl = webAddress.refine((value) => isUnset(value) || hasReadablePassword(value), {
  message: 'has an @ after its host, or a % that starts no escape',
  params: { hint: 'Percent-encode any of / ? # @ % in the password.' },
});
