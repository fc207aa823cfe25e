/** Of DuckDB's widest decimal. */
export const maxDigits = 38;

/** The digits of a type before its point, and after it. */
export interface Digits {
  readonly whole: number;
  readonly scale: number;
}

/** Undefined unless it is a decimal, as DuckDB spells one. */
export function decimalDigits(type: string): Digits | undefined {
  const [, precision, scale] = /^DECIMAL\((\d+), ?(\d+)\)$/.exec(type) ?? [];
  return precision ? { whole: Number(precision) - Number(scale), scale: Number(scale) } : undefined;
}
