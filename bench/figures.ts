export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? Number.NaN;
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** One line of results. */
export function report(name: string, figures: Readonly<Record<string, number | string>>): void {
  const shown = (value: number | string): string =>
    typeof value === 'string' ? value : String(Number(value.toPrecision(3)));
  console.log([name, ...Object.entries(figures).map(([key, value]) => `${key}=${shown(value)}`)].join(' '));
}
