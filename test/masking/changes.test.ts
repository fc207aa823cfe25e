import { expect, onTestFinished, test } from 'vitest';
import { checkProject } from '../../src/index.ts';
import { describeProblem, toProblem } from '../../src/support/errors.ts';
import { edit } from '../history/offers.ts';
import { insert, LiveProject, remove, until, update } from '../support/live-project.ts';
import { KEY, planted, pseudonym, tracesOf } from './traces.ts';

const USERS = 'create table users (email text primary key, name text, card text, born date, age int);';
const HIDDEN = 'exclude_columns: [card], mask: { email: pseudonym, name: { text: "it\'s hidden" }, born: null }';
const [email, name, card, born, email2, name2, card2, born2, shown] = [...'abcdefghi'].map(planted);
const SECRETS = [email, name, card, born, email2, name2, card2, born2, KEY];

function projectOf({
  options = HIDDEN,
  table = 'users',
  csv = `${email},${name},${card},${born},30\n`,
  ...files
} = {}) {
  const project = new LiveProject({
    schema: USERS,
    settings: `pseudonym_key: ${KEY}`,
    sourceSettings: `snapshot: base\n    options: { ${table}: { history: true, ${options} } }`,
    files: { 'base/users.csv': `email,name,card,born,age\n${csv}` },
    ...files,
  });
  onTestFinished(() => project.dispose());
  return project;
}

async function refusalOf(project: LiveProject) {
  await project.open();
  return describeProblem(toProblem(await project.warehouse.run({ once: true }).catch((error) => error)));
}

test('no hidden value reaches the disk or a message: by snapshot, by stream, or held while paused', async () => {
  const project = await projectOf().start();
  const second = { email: email2, name: name2, card: card2, born: born2 };
  await project.commit(insert('users', { ...second, age: shown }));
  await until(() => project.warnings.length > 0);
  const told = JSON.stringify([project.warnings, await project.warehouse.status()]);
  expect([...SECRETS, shown].filter((value) => told.includes(value))).toEqual([shown]);
  expect(tracesOf(project.dir, [...SECRETS, shown])).toEqual([shown]);

  const unchanged = '__debezium_unavailable_value';
  await project.commit(
    update('users', { ...second, name: null, age: 1 }),
    update('users', { email, name: unchanged, age: 31 }),
  );
  await until(async () => (await project.rows('shop.users')).length === 2);
  expect((await project.warehouse.query('from shop.users order by age')).rows).toEqual([
    { email: pseudonym(email2), name: null, born: null, age: 1 },
    { email: pseudonym(email), name: "it's hidden", born: null, age: 31 },
  ]);
  await project.commit(remove('users', { email }));
  expect(await project.rows('(select email from shop.users)')).toEqual([[pseudonym(email2)]]);
  await project.stop();
  expect(tracesOf(project.dir, SECRETS)).toEqual([]);
});

test.each([KEY, 'k'.repeat(64), 'k'.repeat(65)])(
  'a value has one pseudonym, however it comes, under %s',
  async (key) => {
    const uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
    const project = await projectOf({
      schema: 'create table users (email text, name bigint, card uuid, born text, age int primary key)',
      options: 'mask: { email: pseudonym, name: pseudonym, card: pseudonym, born: pseudonym }',
      settings: `pseudonym_key: ${key}`,
      csv: `Zoë 😀\\x41,-007.0,{${uuid.toUpperCase().replaceAll('-', '')}},"",1\n,,,,3\n`,
    }).start();
    await project.commit(insert('users', { email: 'Zoë 😀\\x41', name: -7, card: uuid, born: '', age: 2 }));
    const masked = ['Zoë 😀\\x41', '-7', uuid, ''].map((text) => pseudonym(text, key));
    expect(await project.rows('shop.users')).toEqual([
      [...masked, 1],
      [...masked, 2],
      [null, null, null, null, 3],
    ]);
  },
);

test('new masks and a new key reach history, models that no longer build, and the free blocks', async () => {
  const project = await projectOf({
    options: 'mask: {}',
    csv: `${email},${name},${card},2000-01-01,30\n`,
    models: {
      cards: 'select card from shop.users',
      ages: 'select email, max(age) age from shop.users_history group by 1',
    },
  }).start();
  await project.commit(update('users', { email, name: name2, card: card2, born: '2000-01-01', age: 31 }));
  expect(tracesOf(project.dir, [email, name, card, name2, card2])).toHaveLength(5);

  await edit(project, { 'freshet.yaml': ['mask: {}', HIDDEN] });
  expect(tracesOf(project.dir, SECRETS)).toEqual([]);
  expect(await project.rows('(select * exclude (valid_from, valid_to) from shop.users_history)')).toEqual([
    [pseudonym(email), "it's hidden", null, 30, 'snapshot'],
    [pseudonym(email), "it's hidden", null, 31, 'update'],
  ]);
  expect(await project.rows('ages')).toEqual([[pseudonym(email), 31]]);

  await edit(project, { 'freshet.yaml': [KEY, 'another'] });
  expect(await project.rows('(select email from shop.users)')).toEqual([[pseudonym(email, 'another')]]);
  expect(await project.rows(`(select count(*) from shop.users_history where email = '${pseudonym(email)}')`)).toEqual([
    [0],
  ]);
  expect(tracesOf(project.dir, [pseudonym(email)])).toEqual([]);
});

test.each([
  [{ options: 'exclude_columns: [email]' }, /users.email is part of the key/],
  [{ options: 'mask: { email: null }' }, /users.email is part of the key/],
  [{ options: 'exclude_columns: [crad]' }, /no column "crad".*Did you mean "card"/s],
  [{ options: 'mask: { Name: null }' }, /no column "Name".*Did you mean "name"/s],
  [{ options: 'mask: { born: pseudonym }' }, /born is DATE, and only text, integers and UUIDs/],
  [{ table: 'user' }, /"user", which is not one of its tables.*Did you mean "users"/s],
  [{ settings: '' }, /there is no pseudonym_key/],
])('%j is refused by run and by check, before anything is stored', async (files, message) => {
  const project = projectOf(files);
  expect(await refusalOf(project)).toMatch(message);
  expect((await checkProject(project.dir)).map(describeProblem).join()).toMatch(message);
  expect(tracesOf(project.dir, SECRETS)).toEqual([]);
});

test.each([
  [{ csv: `${email},${name},${card},,30,extra\n` }, /Line: 2.*Columns: 5 Found: 6/],
  [{ csv: `${'a,b,c,,1\n'.repeat(5000)}${email},"${name}" x,${card},,30\n` }, /Line: 5002/],
  [{ csv: `${email},${name},${card},,old\n` }, /column "age".*old/],
  [{ csv: `${email},,,,1\n${email},,,,2\n` }, /More than one row/],
  [{ files: { 'base/users.csv': `${email},${name},${card},,30\n` } }, /no column "email"/],
])('a faulty snapshot is named without its hidden values (%#)', async (files, message) => {
  const refusal = await refusalOf(projectOf(files));
  expect(refusal).toMatch(message);
  expect(SECRETS.filter((secret) => refusal.includes(secret))).toEqual([]);
});
