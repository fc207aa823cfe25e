/** Floats that are summed in another order differ in their last digits. */
const tolerances: Readonly<Record<string, number>> = { DOUBLE: 1e-9, FLOAT: 1e-5 };

/**
 * The netted rows of `differences` that float rounding does not explain; undefined if no column is a float. Rows that
 * agree in their other columns are paired in the order of their floats, and a pair that is close enough is dropped.
 */
export function beyondToleranceSql(
  differences: string,
  columns: readonly { name: string; type: string }[],
): string | undefined {
  const floats = columns.filter(({ type }) => type in tolerances);
  if (floats.length === 0) return undefined;
  const exact = columns.filter((column) => !floats.includes(column)).map(({ name }) => name);
  // Ordered by fewer digits first, so that noise in one column does not upset the pairing of the next.
  const order = [...floats.map(({ name }) => `printf('%.4e', ${name})::double`), ...floats.map(({ name }) => name)];
  const close = floats.map(({ name, type }) => {
    const [a, b] = [`a.${name}`, `b.${name}`];
    return `(${a} is not distinct from ${b} or (isfinite(${a} - ${b}) and abs(${a} - ${b}) <= ${tolerances[type]} * greatest(abs(${a}), abs(${b}), 1e-3)))`;
  });
  return `with each_row as (select * replace (sign(w) as w), unnest(range(abs(w))) from ${differences}),
    numbered as (select *, row_number() over (partition by ${[...exact, 'w'].join(', ')} order by ${order.join(', ')}) as pair from each_row)
    select ${columns.map(({ name }) => `a.${name}`).join(', ')}, a.w from numbered a anti join numbered b
    on ${['a.w = -b.w', 'a.pair = b.pair', ...exact.map((name) => `a.${name} is not distinct from b.${name}`), ...close].join(' and ')}`;
}
