// Schemas that nothing was tuned on. Each grows in one direction only, by `scale`.

export interface WideCase {
  readonly size: string;
  /** Creates and fills the source's tables. */
  readonly schema: string;
  readonly models: Readonly<Record<string, string>>;
  /** Updates one row, which the models read. */
  readonly change: string;
  /** Transactions that are committed while the warehouse is stopped. */
  readonly backlog: readonly string[];
  /** The model that is queried and described. */
  readonly read: string;
}

function times<T>(count: number, make: (at: number) => T): T[] {
  return Array.from({ length: count }, (_, at) => make(at));
}

const columnKinds: readonly (readonly [type: string, value: string])[] = [
  ['int', 'n % 997'],
  ['text', "'v' || n % 89"],
  ['numeric(12,2)', 'n % 9973 / 7.0'],
  ['timestamptz', "timestamptz '2024-01-01Z' + n * interval '1 min'"],
  ['boolean', 'n % 3 = 0'],
];

function columns(scale: number): WideCase {
  const all = times(6 * scale, (at) =>
    columnKinds.map(([type, value], kind) => ({ name: `f${at}_${kind}`, type, value })),
  );
  const amounts = times(6 * scale, (at) => `f${at}_2`);
  const fields = all.flat();
  return {
    size: `${fields.length}-columns`,
    schema: `create table owners as select n as id, 'region ' || n % 7 as region from generate_series(0, 99) n;
      alter table owners add primary key (id);
      create table forms (id int primary key, owner int, ${fields.map(({ name, type }) => `${name} ${type}`).join()});
      insert into forms select n, n % 100, ${fields.map(({ value }) => value).join()} from generate_series(1, 10000) n`,
    models: {
      open_forms: 'select * from shop.forms where f0_0 > 10',
      owned: 'select f.*, o.region from open_forms f join shop.owners o on o.id = f.owner',
      totals: `select region, ${amounts.map((name) => `sum(${name}) as ${name}`).join()} from owned group by region`,
    },
    change: 'update forms set f0_2 = f0_2 + 1 where id = 500',
    backlog: times(100, (at) => `update forms set f1_2 = f1_2 + 1 where id between ${at * 50 + 1} and ${at * 50 + 50}`),
    read: 'owned',
  };
}

export function manyTables(scale: number): WideCase {
  const count = 50 * scale;
  const create = (
    at: number,
  ): string => `create table t${at} (id int primary key, parent int, name text, amount numeric(12,2));
    insert into t${at} select n, 1 + n % 20, md5(n::text), n / 7.0 from generate_series(1, 200) n;`;
  const joined = (at: number): string =>
    `select p.name, sum(c.amount) as amount from shop.t${at} c join shop.t${at + 1} p on p.id = c.parent group by p.name`;
  return {
    size: `${count}-tables`,
    schema: times(count, create).join(''),
    models: Object.fromEntries(times(count / 10, (at) => [`report${at}`, joined(at * 10)])),
    change: 'update t0 set amount = amount + 1 where id = 7',
    backlog: times(count, (at) => `update t${at} set amount = amount + 1 where id <= 20`),
    read: 'report0',
  };
}

function keys(scale: number): WideCase {
  const [rows, accounts] = [30_000 * scale, 3000 * scale];
  const [uuid, email] = [
    (n: string) => `md5((${n})::text)::uuid`,
    (n: string) => `md5((${n})::text) || '@example.com'`,
  ];
  const some = (from: number, to: number): string =>
    `id in (select ${uuid('n')} from generate_series(${from}, ${to}) n)`;
  return {
    size: `${rows}-rows`,
    schema: `create table accounts as select ${email('n')} as email, 'plan ' || n % 5 as plan from generate_series(0, ${accounts - 1}) n;
      create table payments as select ${uuid('n')} as id, ${email(`n % ${accounts}`)} as email,
        (n % 9973 / 7.0)::numeric(12,2) as amount from generate_series(1, ${rows}) n;
      alter table accounts add primary key (email); alter table payments add primary key (id)`,
    models: {
      paid: 'select p.*, a.plan from shop.payments p join shop.accounts a using (email)',
      balances: 'select email, sum(amount) as amount, max(amount) as largest from paid group by email',
    },
    change: `update payments set amount = amount + 1 where ${some(7, 7)}`,
    backlog: times(
      10 * scale,
      (at) => `update payments set amount = amount + 1 where ${some(at * 300, at * 300 + 299)}`,
    ),
    read: 'balances',
  };
}

/** Nine rows in ten belong to one tenant, and the backlog changes one row again and again. */
function hotKey(scale: number): WideCase {
  const rows = 30_000 * scale;
  const change = 'update visits set seconds = seconds + 1 where id = 7';
  return {
    size: `${rows}-rows`,
    schema: `create table tenants as select n as id, 'tenant ' || n as name from generate_series(0, 999) n;
      create table visits as select n as id, case when n % 10 > 0 then 0 else n / 10 % 1000 end as tenant,
        n % 5003 as visitor, n % 601 as seconds from generate_series(1, ${rows}) n;
      alter table tenants add primary key (id); alter table visits add primary key (id)`,
    models: {
      named: 'select v.*, t.name from shop.visits v join shop.tenants t on t.id = v.tenant',
      usage: `select name, sum(seconds) as seconds, max(seconds) as longest, count(distinct visitor) as visitors
        from named group by name`,
      latest: 'select * from shop.visits qualify row_number() over (partition by tenant order by id desc) = 1',
    },
    change,
    backlog: times(500 * scale, () => change),
    read: 'usage',
  };
}

function chain(scale: number): WideCase {
  const depth = 10 * scale;
  const steps = [
    (from: string) => `select id, kind, amount + 1 as amount from ${from}`,
    (from: string) => `select * from ${from} where amount >= 0`,
    (from: string) =>
      `select s.id, s.kind, s.amount + k.fee as amount from ${from} s join shop.kinds k on k.id = s.kind`,
    (from: string) => `select id, kind, sum(amount)::bigint as amount from ${from} group by id, kind`,
  ];
  return {
    size: `${depth}-models`,
    schema: `create table kinds as select n as id, n % 3 as fee from generate_series(0, 19) n;
      create table entries as select n as id, n % 20 as kind, n::bigint as amount from generate_series(1, 5000) n;
      alter table kinds add primary key (id); alter table entries add primary key (id)`,
    models: Object.fromEntries(
      times(depth, (at) => [`step${at}`, steps[at % steps.length]?.(at > 0 ? `step${at - 1}` : 'shop.entries') ?? '']),
    ),
    change: 'update entries set amount = amount + 1 where id = 7',
    backlog: times(
      50,
      (at) => `update entries set amount = amount + 1 where id between ${at * 10 + 1} and ${at * 10 + 10}`,
    ),
    read: `step${depth - 1}`,
  };
}

export const wideCases: Readonly<Record<string, (scale: number) => WideCase>> = {
  columns,
  tables: manyTables,
  keys,
  'hot-key': hotKey,
  chain,
};
