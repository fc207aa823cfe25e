import { describe, expect, it, onTestFinished } from 'vitest';
import { aggregateRules } from '../../src/flink/expressions/aggregates.ts';
import { functionRules } from '../../src/flink/expressions/functions.ts';
import { toJava } from '../../src/flink/expressions/regex.ts';
import { compileFlink } from '../../src/index.ts';
import { compileForFlink } from '../../src/runtime/flink/compile.ts';
import { silentReporter } from '../../src/support/reporter.ts';
import { awkwardProject } from './awkward/index.ts';
import { type Files, FlinkProject } from './project.ts';

const schema =
  'create table t (id int primary key, n int, f double precision, s text, j json, seen timestamptz, tags text[], email text)';

function projectOf(files: Files) {
  const project = new FlinkProject({ schema, ...files });
  onTestFinished(() => project.dispose());
  return project;
}

describe('flink compile', () => {
  it('has no function that the awkward values do not try on both engines', async () => {
    const { translated } = await compileForFlink(projectOf(awkwardProject()).dir, silentReporter);
    expect(Object.keys({ ...functionRules, ...aggregateRules }).filter((name) => !translated.used.has(name))).toEqual(
      [],
    );
  });

  it('names each model and expression whose meaning it could not keep', async () => {
    const refused: Record<string, [sql: string, reason: string]> = {
      float_sum: ['select sum(f) from t', 'because of sum(f): Flink subtracts'],
      clock: ['select id from t where seen > now() - interval 1 day', 'now() - '],
      unknown: ['select levenshtein(s, s) from t', 'because of levenshtein(s, s): levenshtein has no translation'],
      float_text: ['select f::varchar from t', 'because of cast(f as VARCHAR): Flink prints floats'],
      groups: [String.raw`select regexp_replace(s, '(a)', '\1\1', 'g') from t`, 'nor the replacement name a group'],
      pattern: ['select s like s from t', 'the pattern must be a constant'],
      subtree: ["select j -> 'a' from t", 'end the path with ->>'],
      list: ['select tags from t', 'shop.t.tags, whose type VARCHAR[]'],
      masked: ['select length(email) from shop.t', 'its mask hides'],
      zone: [`select timezone('Mars/Base', seen) from t`, 'Mars/Base'],
      several: ['select (select s from t u where u.n = t.id) from t', 'more than one row'],
      middle: ['select median(n) from t', 'because of median(n)'],
      chance: ['select random() * n from t', 'another value each time'],
    };
    const models = Object.fromEntries(Object.entries(refused).map(([name, [sql]]) => [name, sql]));
    const project = projectOf({
      models: { ...models, fine: 'select id from t' },
      source: { options: { t: { mask: { email: { text: 'x' } } } } },
    });
    const lines = (await compileFlink(project.dir).then(String, (error) => error.message)).split('\n');
    for (const [name, [, reason]] of Object.entries(refused))
      expect(
        lines.find((line: string) => line.startsWith(`models/${name}.sql`)),
        name,
      ).toContain(reason);
    expect(lines.join()).not.toContain('fine');
  });

  it('gives each model a view with its key, reads only the columns used, and leaves out what is excluded', async () => {
    const models = {
      totals: 'select s, count(*) as n from t group by s',
      recent: 'select id from t where seen > now()',
    };
    const { sql } = await compileFlink(projectOf({ models, settings: { flink: { exclude: ['recent'] } } }).dir);
    expect(sql).toContain(
      '-- models/totals.sql. Key: s\nCREATE TEMPORARY VIEW `totals` AS\nSELECT `t`.`s`, COUNT(*) AS `n`',
    );
    expect(sql).toContain('ORDER BY `_freshet_position` DESC');
    expect(sql).toContain("SET 'state.backend.type' = 'rocksdb';");
    expect(sql).not.toMatch(/recent|`email`/);
  });

  it("writes sinks under names of the deployment's own, and prints no secret", async () => {
    const sinks = {
      stream: {
        type: 'kafka',
        brokers: ['127.0.0.1:1'],
        sasl: { mechanism: 'scram-sha-512', username: 'me', password: 'hush1' },
        models: ['copy'],
      },
      reports: { type: 'postgres', url: 'postgres://me:hush2@127.0.0.1:1/db', models: ['copy', 'words'] },
      lake: { type: 'delta', url: 'lake', models: ['*'] },
    };
    const models = { copy: 'select id, seen from t', words: 'select s from t' };
    const { sql, notices } = await compileFlink(
      projectOf({ models, settings: { sinks, flink: { config: { 's3.secret-key': 'hush3' } } } }).dir,
    );
    expect(sql).not.toContain('hush');
    expect(sql).toMatch(
      /PRIMARY KEY \(`id`\) NOT ENFORCED\n\) WITH \(\n {2}'connector' = 'upsert-kafka',\n {2}'topic' = 'freshet\.copy\.v1_\w{6}'/,
    );
    expect(sql).toMatch(/'table-name' = '"public"\."_words_v1_\w+"'/);
    expect(sql).toContain('PRIMARY KEY (`c__freshet_id`)');
    expect(notices).toEqual([expect.stringContaining('The sink lake stays with the local warehouse')]);
  });

  it("reads each table's topic and snapshot apart, since Flink sends united logs whole to every table", async () => {
    const tables = 'create table a (id int primary key); create table b (id int primary key)';
    const models = { both: 'select id from shop.a join shop.b using (id)' };
    const topics = { type: 'kafka', path: undefined, brokers: ['127.0.0.1:1'], topics: { a: 'one', b: 'two' } };
    const fromKafka = await compileFlink(projectOf({ schema: tables, models, source: topics }).dir);
    const files = projectOf({ schema: tables, models, source: { snapshot: 'base' } });
    for (const table of ['a', 'b']) files.write(`base/${table}.csv`, 'id\n1\n');
    const fromFiles = await compileFlink(files.dir);
    expect(fromKafka.sql.match(/'topic-pattern' = .*/g)).toHaveLength(2);
    expect(fromFiles.sql.match(/TABLE `shop_[ab]_start`/g)).toHaveLength(2);
    const messages = [fromKafka, fromFiles].flatMap(({ sql }) => sql.match(/VIEW `\S+_messages`[^;]*/g));
    expect(messages.map((view) => view.includes('UNION'))).toEqual([false, false, false]);
  });

  it('keeps the lines of a chain of certificates, of which Kafka would else read only the last', async () => {
    const stream = { type: 'kafka', brokers: ['127.0.0.1:1'], tls: { ca: 'ca.pem' }, models: ['copy'] };
    const project = projectOf({ models: { copy: 'select id from t' }, settings: { sinks: { stream } } });
    project.write('ca.pem', '-----BEGIN CERTIFICATE-----\r\nAAAA\r\n-----END CERTIFICATE-----\r\n'.repeat(2));
    expect((await compileFlink(project.dir)).sql).toContain(String.raw`END CERTIFICATE-----\000a-----BEGIN`);
  });

  it("joins where rows are fewest and narrowest, and sends a keyed sink's joins both sides of an update", async () => {
    const tables = `create table facts (id int primary key, wide_id int, slim_id int, kind_id int);
      create table wide (id int primary key, a text, b text); create table slim (id int primary key, c text);
      create table kinds (id int primary key, d text); create table extra (id int primary key, e text);
      create table lines (id int primary key, fact_id int, f text); create table notes (id int primary key, fact_id int, g text)`;
    const one = `from facts join wide on wide.id = wide_id join slim on slim.id = slim_id
      join kinds on kinds.id = kind_id and d = 'x' left join lines on lines.fact_id = facts.id left join extra on extra.id = facts.id`;
    const models = {
      one: `select a, b, c, e, f ${one}`,
      two: `select a, b, c, e, f, g ${one} left join notes on notes.fact_id = facts.id`,
    };
    const sinks = { stream: { type: 'kafka', brokers: ['127.0.0.1:1'], models: ['one', 'two'] } };
    const { sql } = await compileFlink(projectOf({ schema: tables, models, settings: { sinks } }).dir);
    const order = (model: string) =>
      sql
        .split(`VIEW \`${model}\``)[1]
        ?.split(';')[0]
        ?.match(/(?<=`shop\.)\w+/g)
        ?.join(' ');
    expect(order('one')).toBe('facts kinds extra slim wide lines');
    expect(order('two')).toBe('facts kinds extra lines notes slim wide');
    expect(sql).toContain('FROM `one` WHERE RAND() < 1');
  });

  it('refuses an option that would change the rows', async () => {
    const project = projectOf({
      models: { copy: 'select id from t' },
      settings: { flink: { config: { 'table.exec.state.ttl': '1 d' } } },
    });
    await expect(compileFlink(project.dir)).rejects.toThrow('table.exec.state.ttl');
  });

  it.each(['(?m)^a', String.raw`\C`, '(a*)*', String.raw`(?i)\p{Lu}`])(
    'refuses the regular expression %s',
    (pattern) => {
      expect(() => toJava(pattern)).toThrow('may mean something else');
    },
  );
});
