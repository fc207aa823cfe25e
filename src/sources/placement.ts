import type { SourceSettings, TableOptions } from '../project/sources/common.ts';
import { FreshetError, present } from '../support/errors.ts';
import { distinctNames } from './names.ts';
import { optionsFor, warehouseSchema } from './selection.ts';

interface Named {
  readonly schema: string;
  readonly name: string;
}

/** Where a database's table appears in the warehouse, and the options that it has under that name. */
export interface Placement<Options> extends Named {
  readonly options: Partial<Options>;
}

/** `home` is the schema whose tables go by their bare names: PostgreSQL's public, or the database of a MySQL URL. */
export function placeTables<Table extends Named, Options extends TableOptions>(
  source: string,
  settings: SourceSettings<Options>,
  tables: readonly Table[],
  home = 'public',
): [Table, Placement<Options>][] {
  if (home !== 'public') refuseQualifiedOptions(settings, home);
  const names = distinctNames(
    tables.map(({ name }) => name),
    tables.map(({ schema }) => schema),
  );
  return tables.map((table, index) => {
    const schema = table.schema === home ? 'public' : table.schema;
    const name = present(names[index], 'a table name');
    return [table, { schema: warehouseSchema(source, schema), name, options: optionsFor(settings, schema, name) }];
  });
}

/** They would be passed over, masks and all. */
function refuseQualifiedOptions({ options }: SourceSettings, home: string): void {
  const qualified = Object.keys(options).find((name) => name.startsWith(`${home}.`));
  if (qualified === undefined) return;
  throw new FreshetError(`The options name "${qualified}", but tables of the url's database go by their bare names`, {
    place: 'freshet.yaml',
    hint: `Write ${qualified.slice(home.length + 1)}.`,
  });
}
