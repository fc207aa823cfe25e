/** Floats that are summed in another order differ in their last digits. */
const tolerances: Readonly<Record<string, number>> = { DOUBLE: 1e-9, FLOAT: 1e-5 };

interface Typed {
  readonly name: string;
  readonly type: string;
}

/** A column that holds floats, as SQL for a list of them and for whatever else it holds. */
interface Floats {
  readonly numbers: string;
  readonly rest: string;
  readonly tolerance: number;
}

const printedFloat = String.raw`'-?\d+(\.\d+(e[+-]\d+)?|e[+-]\d+)'`;

function floatsIn({ name, type }: Typed): Floats[] {
  const [kind] = /\bFLOAT\b/.exec(type) ?? /\bDOUBLE\b/.exec(type) ?? [];
  const tolerance = tolerances[kind ?? ''];
  if (tolerance === undefined) return [];
  const text = `cast(${name} as varchar)`;
  return [
    {
      numbers: `regexp_extract_all(${text}, ${printedFloat})::double[]`,
      rest: `regexp_replace(${text}, ${printedFloat}, '#', 'g')`,
      tolerance,
    },
  ];
}

/**
 * The netted rows of `differences` that float rounding does not explain; undefined if no column holds a float. Rows
 * that agree in all else are paired in the order of their floats, and a pair that is close enough is dropped.
 */
export function beyondToleranceSql(differences: string, columns: readonly Typed[]): string | undefined {
  const floats = columns.flatMap(floatsIn);
  if (floats.length === 0) return undefined;
  const exact = [
    ...columns.filter((it) => floatsIn(it).length === 0).map(({ name }) => name),
    ...floats.map(({ rest }) => rest),
  ];
  const isClose = `abs(x - b.floats[i]) <= a.tolerances[i] * greatest(abs(x), abs(b.floats[i]), 1e-3)`;
  // Ordered by fewer digits first, so that noise in one float does not upset the pairing by the next.
  const order = `list_transform(floats, lambda x: printf('%.4e', x)::double), floats`;
  return `with each_row as (
      select * replace (sign(w) as w), row(${exact.join(', ')}) as exact,
        flatten([${floats.map(({ numbers }) => numbers).join(', ')}]) as floats,
        flatten([${floats.map((it) => `list_transform(${it.numbers}, lambda x: ${it.tolerance}::double)`).join(', ')}]) as tolerances,
        unnest(range(abs(w))) from ${differences}),
    numbered as (select *, row_number() over (partition by exact, w order by ${order}) as pair from each_row)
    select ${columns.map(({ name }) => `a.${name}`).join(', ')}, a.w from numbered a left join numbered b
    on a.w = -b.w and a.pair = b.pair and a.exact is not distinct from b.exact
    where b.w is null or list_contains(list_transform(a.floats, lambda x, i: ${isClose}), false)`;
}
