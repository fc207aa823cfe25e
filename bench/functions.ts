import { LiveProject } from '../test/support/live-project.ts';
import { report, seconds } from './figures.ts';

const rows = (count: number): string => `select ['MYR', 'IDR', 'SGD'][i % 3 + 1] as currency,
  ['Asia/Kuala_Lumpur', 'Asia/Jakarta', 'Asia/Singapore'][i % 3 + 1] as zone,
  ['RM' || i % 9999 || '.99', 'Rp ' || i % 900 + 1 || '.250.000,50', 'S$' || i % 90 + 1 || ',044.59'][i % 3 + 1] as price,
  (i / 7)::decimal(14, 2) as amount, (i % 97 + 1)::int as units, to_timestamp(1.7e9 + i * 31) as sold,
  'user' || i || '@example.com' as email from range(${count}) r(i)`;

const pairs = {
  'max(parse_money(price, currency))': `max(cast(case when currency = 'IDR'
    then replace(regexp_replace(price, '[^0-9,]', '', 'g'), ',', '.')
    else regexp_replace(price, '[^0-9.]', '', 'g') end as decimal(14, 2)))`,
  'max(to_local_time(sold, zone))': 'max(timezone(zone, sold))',
  'max(exact_div(amount, units, 2))': 'max((amount / units)::decimal(18, 2))',
  'exact_avg(amount, 2)': 'avg(amount)',
  'max(pseudonym(email))': `max(sha256(repeat('o', 64)::blob || unhex(sha256(repeat('i', 64) || email))))`,
};

/** Each built-in function on a million rows, against the form that one would write by hand: the best of five. */
export async function benchFunctions(): Promise<void> {
  const project = new LiveProject({
    schema: 'create table unused (id int primary key);',
    settings: 'pseudonym_key: a-key-for-the-benchmark-only',
    models: { million: rows(1_000_000) },
  });
  const { warehouse } = await project.open();
  const best = async (call: string): Promise<number> => {
    const times: number[] = [];
    for (let round = 0; round < 5; round++)
      times.push(await seconds(() => warehouse.query(`select ${call} from million`)));
    return Math.min(...times) * 1000;
  };
  try {
    await warehouse.run({ once: true });
    for (const [builtIn, byHand] of Object.entries(pairs))
      report(builtIn, { built_in_ms: await best(builtIn), by_hand_ms: await best(byHand) });
  } finally {
    await project.dispose();
  }
}
