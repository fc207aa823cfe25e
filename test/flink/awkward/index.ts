// Awkward values, and the expressions that both engines compute from them. Each table's rows cycle through its lists.

import { documents } from './documents.ts';
import { numbers } from './numbers.ts';
import { texts } from './texts.ts';
import { times } from './times.ts';
import { written } from './written.ts';

export interface Domain {
  columns: Record<string, [type: string, ...values: unknown[]]>;
  /** One a line. */
  expressions: string;
  /** Computed by `k`, one a line. */
  aggregates?: string;
}

export const domains: Record<string, Domain> = { numbers, texts, written, times, documents };

export const rowCount = 120;

function linesOf(text = '') {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

export function rowsOf({ columns }: Domain) {
  return Array.from({ length: rowCount }, (_, id) => {
    // Each list moves at its own pace, so that lists of one length still meet in many ways.
    const values = Object.entries(columns).map(([name, [, ...all]], at) => [
      name,
      all[(id + at * Math.floor(id / all.length)) % all.length],
    ]);
    return { id, ...Object.fromEntries(values) };
  });
}

const columnsInModel = 40;

/** The project in which each expression is a column. */
export function awkwardProject(names = Object.keys(domains)) {
  const cases: { model: string; column: string; expression: string; domain: string }[] = [];
  const models: Record<string, string> = {};
  for (const domain of names) {
    const { expressions, aggregates } = domains[domain] as Domain;
    const add = (model: string, all: string[], key: string, tail: string) => {
      cases.push(...all.map((expression, at) => ({ model, column: `e${at}`, expression, domain })));
      models[model] =
        `select ${key} as id, ${all.map((it, at) => `${it} as e${at}`).join(',\n')} from shop.${domain} ${tail}`;
    };
    const all = linesOf(expressions);
    for (let at = 0; at < all.length; at += columnsInModel)
      add(`of_${domain}_${at}`, all.slice(at, at + columnsInModel), 'id', '');
    if (aggregates) add(`by_${domain}`, linesOf(aggregates), 'k', 'group by k');
  }
  const schema = Object.entries(domains).map(([name, { columns }]) => {
    const list = Object.entries(columns).map(([column, [type]]) => `${column} ${type}`);
    return `create table ${name} (id int primary key, ${list.join(', ')});`;
  });
  return { cases, models, schema: schema.join('\n') };
}
