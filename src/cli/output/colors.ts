import picocolors from 'picocolors';

/** For stdout. The library's own guess would colour a pipe whenever CI is set. */
export const colors: ReturnType<typeof picocolors.createColors> = picocolors.createColors(
  process.stdout.isTTY === true && process.stdout.hasColors(),
);
