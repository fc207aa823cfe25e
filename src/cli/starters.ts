import { stringify } from 'yaml';
import { maskPassword } from './database-url.ts';
import { harmless } from './output/harmless.ts';
import { shellWord } from './output/words.ts';

/** What `init` writes, by path, and the commands that it suggests. */
export interface Starter {
  readonly files: Readonly<Record<string, string>>;
  readonly nextSteps: readonly string[];
}

export interface DatabaseChoice {
  readonly type: 'postgres' | 'mysql' | 'poll';
  /** Those that are not chosen are written as comments. */
  readonly tables: readonly { readonly name: string; readonly note: string; readonly isChosen: boolean }[];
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

export function databaseStarter(name: string, url: string, { type, tables }: DatabaseChoice): Starter {
  const masked = maskPassword(url);
  const items = tables.map(
    (table) =>
      `      ${table.isChosen ? '' : '# '}- ${scalar(table.name)}${table.note && ` # ${harmless(table.note)}`}\n`,
  );
  const selection = tables.some(({ isChosen }) => isChosen)
    ? `    tables: # without this list: every readable table, and those created later\n${items.join('')}`
    : '    # tables: [orders, sales.*] # every readable table if absent\n    # exclude: [sessions]\n';
  return {
    files: {
      'freshet.yaml': `name: ${scalar(name)}
sources:
  app: # its tables appear as app.TABLE, and those of other schemas as app_SCHEMA.TABLE
    type: ${type}
    url: ${masked ? `\${${URL_VARIABLE}}` : scalar(url)}
${selection}`,
    },
    nextSteps: [
      ...(masked ? [`export ${URL_VARIABLE}=${shellWord(masked)}   # put the password in: no file holds it`] : []),
      'freshet check',
      'freshet run   # after writing a SELECT over app.TABLE in models/NAME.sql',
    ],
  };
}

/** On one line, and with nothing that would be taken for a variable. */
function scalar(text: string): string {
  const literal = text.replaceAll('${', () => '$${');
  const plain = stringify(literal, { lineWidth: 0, blockQuote: false }).trimEnd();
  return harmless(literal) === literal ? plain : harmless(JSON.stringify(literal));
}
