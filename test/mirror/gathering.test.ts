import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Backlog, lullMs } from '../../src/mirror/backlog.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

/** Commits every 10 ms, and says for how long ticks were to wait. */
function pour(backlog: Backlog) {
  for (let ms = 0; ; ms += 10) {
    backlog.noteCommit();
    if (!backlog.isPouring) return ms;
    vi.advanceTimersByTime(10);
  }
}

test('ticks wait two seconds at most for a backlog that keeps coming, each time', () => {
  const backlog = new Backlog();
  expect(backlog.isPouring).toBe(false);
  expect(pour(backlog)).toBe(2000);
  backlog.noteTaken();
  expect(backlog.isPouring).toBe(false);
  expect(pour(backlog)).toBe(2000);
});

test('they do not wait for one that has stopped', () => {
  const backlog = new Backlog();
  backlog.noteCommit();
  vi.advanceTimersByTime(lullMs);
  expect(backlog.isPouring).toBe(false);
});
