import { stringify } from 'yaml';
import { shellWord } from './output/words.ts';
import { maskPassword, requirePostgresUrl } from './postgres-url.ts';

/** What `init` writes, by path, and the commands that it suggests. */
export interface Starter {
  readonly files: Readonly<Record<string, string>>;
  readonly nextSteps: readonly string[];
}

const URL_VARIABLE = 'APP_DATABASE_URL';

const SAMPLE_ORDERS = [
  { id: 1, customer: 'Acme', amount: '120.00' },
  { id: 2, customer: 'Globex', amount: '75.50' },
  { id: 3, customer: 'Acme', amount: '30.25' },
];

export function sampleStarter(name: string): Starter {
  const events = SAMPLE_ORDERS.map((after) => ({ op: 'c', source: { schema: 'public', table: 'orders' }, after }));
  return {
    files: {
      'freshet.yaml': `name: ${scalar(name)}
sources:
  app: # its tables appear as app.TABLE
    type: changes
    path: changes.jsonl # Debezium events; add a line while \`freshet run\` runs, and the models follow
    schema: schema.sql
  # To follow a database instead:
  # app:
  #   type: postgres
  #   url: \${${URL_VARIABLE}}
`,
      'schema.sql': 'create table orders (id bigint primary key, customer text not null, amount numeric(12, 2));\n',
      'changes.jsonl': events.map((event) => `${JSON.stringify(event)}\n`).join(''),
      'models/customer_totals.sql': `-- A model is one SELECT, and is queried by its file's name.
select customer, count(*) as orders, sum(amount) as total
from app.orders
group by customer
`,
    },
    nextSteps: ['freshet run --once', 'freshet query "select * from customer_totals"'],
  };
}

export function postgresStarter(name: string, url: string): Starter {
  requirePostgresUrl(url, '--from');
  const masked = maskPassword(url);
  return {
    files: {
      'freshet.yaml': `name: ${scalar(name)}
sources:
  app: # its tables appear as app.TABLE; those outside "public" as app_SCHEMA.TABLE
    type: postgres
    url: ${masked ? `\${${URL_VARIABLE}}` : scalar(url)}
    # tables: [public.*] # all readable tables if absent
    # exclude: [public.sessions]
`,
    },
    nextSteps: [
      ...(masked ? [`export ${URL_VARIABLE}=${shellWord(masked)}   # put the password in: no file holds it`] : []),
      'freshet check',
      'freshet run   # after writing a SELECT over app.TABLE in models/NAME.sql',
    ],
  };
}

function scalar(text: string): string {
  return stringify(text, { lineWidth: 0, blockQuote: false }).trimEnd();
}
