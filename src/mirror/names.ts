/** DuckDB ignores case in names, so a column that differs from an earlier one only in case gets a suffix. */
export function distinctNames(names: readonly string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let free = name;
    for (let suffix = 2; taken.has(free.toLowerCase()); suffix++) free = `${name}_${suffix}`;
    taken.add(free.toLowerCase());
    return free;
  });
}
