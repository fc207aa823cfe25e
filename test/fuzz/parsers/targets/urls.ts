// The URLs of servers, which hold passwords. Nothing here connects.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { httpUrl } from '../../../../src/project/http-url.ts';
import { readUrl as clickhouse } from '../../../../src/sinks/clickhouse/url.ts';
import { readUrl as redis } from '../../../../src/sinks/redis/url.ts';
import { readUrl as mysql } from '../../../../src/sources/mysql/url.ts';
import { readUrl as postgres } from '../../../../src/sources/postgres/url.ts';
import { FreshetError } from '../../../../src/support/errors.ts';
import { awkwardText, soup } from '../bytes.ts';
import { attempt, refused, target } from '../target.ts';

/** As a schema registry's or Flink's is read. */
function service(url: string) {
  const { error } = httpUrl.safeParse(url);
  if (error) throw new FreshetError(error.issues.map(({ message }) => message).join(), { place: 'p' });
  const { origin, pathname, password } = new URL(url);
  return { origin, pathname, password: decodeURIComponent(password) };
}

const readers = {
  http: service,
  postgres: (url: string) => postgres({ url, place: 'p' }).hosts[0][0],
  mysql: (url: string) => mysql({ url, place: 'p' }).config,
  redis: (url: string) => redis(url, 'p'),
  https: (url: string) => clickhouse(url, 'p'),
};
const scheme = fc.constantFrom(...Object.keys(readers));
const read = (scheme: string, password: string) => readers[scheme](`${scheme}://ann:${password}@localhost:1/2`);

export const urls = [
  target('URLs: an encoded password comes out as it went in', 200, fc.tuple(scheme, awkwardText), ([scheme, text]) => {
    assert.equal(read(scheme, encodeURIComponent(`x${text}`)).password, `x${text}`);
  }),
  target(
    'URLs: a bare password reaches no error and no other field',
    400,
    fc.tuple(scheme, soup([...'/?#@%:,=&[\\ 1', 'secret'], 6)),
    ([scheme, text]) => {
      const found = attempt(
        () => read(scheme, text),
        (error) => error.place === 'p' && !/secret/.test(error.message),
      );
      if (found !== refused) assert.doesNotMatch(JSON.stringify({ ...found, password: '' }), /secret/);
    },
  ),
];
