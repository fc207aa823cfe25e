export interface Measure {
  readonly unit: string;
  /** A size rises and falls with each checkpoint, so its peaks are compared. A time is noisy, so its medians are. */
  readonly by: 'peak' | 'median';
  /** Growth of less than this is no growth. */
  readonly slack: number;
}

const allowedGrowth = 0.15;

export const median = (values: readonly number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The first third is warming up. A series has levelled off if its last third is not much above its second. */
export function levelOf(series: readonly number[], { by, slack }: Measure) {
  const [first, second, last] = [0, 1, 2].map((third) => {
    const values = series.slice(Math.round((series.length * third) / 3), Math.round((series.length * (third + 1)) / 3));
    return by === 'peak' ? Math.max(...values) : median(values);
  });
  return { first, second, last, isLevel: last <= Math.max(second * (1 + allowedGrowth), second + slack) };
}
