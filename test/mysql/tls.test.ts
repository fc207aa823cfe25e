import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createMysqlSource } from '../../src/sources/mysql/index.ts';
import { createPollSource } from '../../src/sources/poll/index.ts';
import { silentReporter } from '../../src/support/reporter.ts';
import { opensslIsMissing, writeCertificates } from '../postgres/certificates.ts';
import { type MysqlServer, mysqlIsMissing, startMysql } from '../support/mysql.ts';

describe.skipIf(mysqlIsMissing('mariadb') || opensslIsMissing())('a certificate for 127.0.0.1', () => {
  let dir: string;
  let server: MysqlServer;
  beforeAll(async () => {
    dir = mkdtempSync(join(tmpdir(), 'freshet-tls-'));
    writeCertificates(dir);
    const settings = { ssl_cert: join(dir, 'server.crt'), ssl_key: join(dir, 'server.key') };
    server = await startMysql({ flavor: 'mariadb', settings });
  });
  afterAll(async () => {
    await server?.stop();
    rmSync(dir, { recursive: true, force: true });
  });

  const list = (create, host: string, query: string) => {
    const url = `${server.url.replace('127.0.0.1', host)}?${query}`;
    return create({ url, options: {} }, { name: 'shop', projectDir: dir, reporter: silentReporter }).list();
  };

  test.each([createMysqlSource, createPollSource])("files are found from the project's folder", async (create) => {
    expect(await list(create, 'localhost', 'ssl-ca=ca.crt')).toEqual([]);
    await expect(list(create, 'localhost', 'ssl-ca=other.crt')).rejects.toThrow(/certificate/);
  });

  test('it proves that address, and no name', async () => {
    const query = `ssl-mode=VERIFY_IDENTITY&ssl-ca=${join(dir, 'ca.crt')}`;
    expect(await list(createMysqlSource, '127.0.0.1', query)).toEqual([]);
    await expect(list(createMysqlSource, 'localhost', query)).rejects.toThrow(/does not match/);
  });
});
