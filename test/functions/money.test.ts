import { afterAll, beforeAll, expect, test } from 'vitest';
import { decimalComma, decimalPoint, eitherMark } from '../../src/functions/built-in/conventions.ts';
import { insert, LiveProject, update } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

const schema = 'create table prices (id int primary key, price text, currency text);';
let shared: LiveProject;
beforeAll(async () => {
  shared = await new LiveProject({ schema }).open();
});
afterAll(() => shared.dispose());

async function read(call: string, text: string | null, locale: string | null) {
  return (await shared.warehouse.query(`select ${call} as amount`, [text, locale])).rows[0]?.amount;
}

test.each([
  ['RM39.99', 'MYR', '39.99'],
  ['Rp 1.250.000,50', 'IDR', '1250000.50'],
  ['Rp 1.250', 'id-ID', '1250.00'],
  ['Rp. 50.000,-', 'idr', '50000.00'],
  ['S$1,044.59', 'SGD', '1044.59'],
  ['(12.00)', 'en', '-12.00'],
  ['($1,200)', 'en_US.UTF-8', '-1200.00'],
  ['1 234,56 €', 'fr', '1234.56'],
  ['1\u202f234,56\u00a0€', 'EUR', '1234.56'],
  ['€1,234.56', 'EUR', '1234.56'],
  ['−1 234,5 kr.', 'sv', '-1234.50'],
  ['-$5', 'USD', '-5.00'],
  ['USD -5', 'USD', '-5.00'],
  ['12.50-', 'en', '-12.50'],
  [' +7 ', 'en', '7.00'],
  ['$.50', 'USD', '0.50'],
  ['Rs.50', 'INR', '50.00'],
  ['₹12,34,567.89', 'en-IN', '1234567.89'],
  ['Rs. 1,00,000/-', 'INR', '100000.00'],
  ['CHF 1’234.50', 'de-CH', '1234.50'],
  ['1,234.50', 'es-MX', '1234.50'],
  ['1.234,50', 'es-AR', '1234.50'],
  ['1.2500', 'en', '1.25'],
  ['9,999,999,999,999,999.99', 'en', '9999999999999999.99'],
  ['1.250.000,50', null, '1250000.50'],
  ['1,234,567', null, '1234567.00'],
  ['0,500', null, '0.50'],
  [null, 'en', null],
])('reads %j in %s as %s', async (text, locale, amount) => {
  expect(await read('parse_money($1, $2)', text, locale)).toBe(amount);
  expect(await read('try_parse_money($1, $2)', text, locale)).toBe(amount);
});

test.each([
  ['1,250', null],
  ['1.250', 'EUR'],
  ['1.234,56', 'en'],
  ['39.99', 'IDR'],
  ['1,23', 'en'],
  ['1,2345', 'en'],
  ['1,234 567', 'en'],
  ['0,123', 'en'],
  ['1.005', 'en'],
  ['1.2.3', 'de'],
  ['12.', 'en'],
  [',50', 'de'],
  ['', 'en'],
  ['RM', 'MYR'],
  ['n/a', 'en'],
  ['1e5', 'en'],
  ['$1.5k', 'en'],
  ['₹1.5L', 'INR'],
  ['5 M€', 'fr'],
  ['50%', 'en'],
  ['99¢', 'USD'],
  ['12.00 CR', 'en'],
  ['10-20', 'en'],
  ['$10 $20', 'en'],
  ['--5', 'en'],
  ['(-5)', 'en'],
  ['(5', 'en'],
  ['99999999999999999', 'en'],
])('refuses %j in %s, and names it', async (text, locale) => {
  await expect(read('parse_money($1, $2)', text, locale)).rejects.toThrow(`"${text}"`);
  expect(await read('try_parse_money($1, $2)', text, locale)).toBe(null);
});

test('keeps more decimals, or none, at the scale that is asked for', async () => {
  expect(await read('parse_money($1, $2, 3)', 'KWD 1,234.567', 'KWD')).toBe('1234.567');
  expect(await read('parse_money($1, $2, scale := 0)', '¥1,200.00', 'JPY')).toBe('1200');
  await expect(read('parse_money($1, $2, 0)', '¥1.50', 'JPY')).rejects.toThrow('more than 0 decimals');
});

test('names a locale that it does not know', async () => {
  await expect(read('parse_money($1, $2)', '5', 'CA')).rejects.toThrow('does not know the locale or currency "CA"');
});

test('reads back what Intl writes in every locale that it lists', async () => {
  const locales = [eitherMark, decimalPoint, decimalComma].flatMap((it) => it.locales.split(' '));
  const written = Intl.NumberFormat.supportedLocalesOf(locales).map((locale) => {
    const format = new Intl.NumberFormat(locale, { numberingSystem: 'latn', minimumFractionDigits: 2 });
    return { locale, text: format.format(12345678.9) };
  });
  const { rows } = await shared.warehouse.query(
    `from (select unnest(from_json($1, '[{"locale": "text", "text": "text"}]'), recursive := true))
    where try_parse_money(text, locale) is distinct from 12345678.90`,
    [JSON.stringify(written)],
  );
  expect(written.length).toBeGreaterThan(100);
  expect(rows).toEqual([]);
});

test('keeps a model incremental with a currency for each row, and pauses it on the row that it cannot read', async () => {
  const project = await startProject({
    schema,
    models: {
      amounts: 'select id, parse_money(price, currency) as amount from prices',
      totals: 'select currency, sum(try_parse_money(price, currency)) from prices group by all',
    },
  });
  await project.commit(
    insert('prices', { id: 1, price: 'RM39.99', currency: 'MYR' }),
    insert('prices', { id: 2, price: 'Rp 1.250', currency: 'IDR' }),
  );
  await project.commit(insert('prices', { id: 3, price: 'RM1,000', currency: 'MYR' }));
  expect(await project.recomputed('amounts')).toEqual([1]);
  expect((await project.warehouse.explain()).map(({ strategy }) => strategy)).toEqual(['incremental', 'incremental']);

  await project.commit(insert('prices', { id: 4, price: '1,250', currency: 'EUR' }));
  await expect.poll(async () => (await project.model('amounts')).problem?.place, { timeout: 20_000 }).toMatch('id = 4');
  expect((await project.model('amounts')).problem?.message).toMatch('cannot read "1,250" as money in EUR');
  expect(await project.rows('totals')).toEqual([
    ['EUR', null],
    ['IDR', '1250.00'],
    ['MYR', '1039.99'],
  ]);

  await project.commit(update('prices', { id: 4, price: '1,25', currency: 'EUR' }));
  await expect.poll(async () => (await project.model('amounts')).state, { timeout: 20_000 }).toBe('current');
  expect((await project.rows('amounts')).at(-1)).toEqual([4, '1.25']);
  expect(await project.unverified()).toEqual([]);
});
