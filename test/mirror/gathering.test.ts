import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Gathering, lullMs } from '../../src/mirror/gathering.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

/** Commits every 10 ms, and says for how long ticks were to wait. */
function pour(gathering: Gathering) {
  for (let ms = 0; ; ms += 10) {
    gathering.noteCommit();
    if (ms > 0 && !gathering.isPouring) return ms;
    vi.advanceTimersByTime(10);
  }
}

test('ticks wait two seconds at most for a backlog that keeps coming, each time', () => {
  const gathering = new Gathering();
  expect(gathering.isPouring).toBe(false);
  expect(pour(gathering)).toBe(2000);
  gathering.noteTaken();
  expect(gathering.isPouring).toBe(false);
  expect(pour(gathering)).toBe(2000);
});

test('they wait neither for a lone commit, which its source may be waiting on, nor for a source that has stopped', () => {
  const gathering = new Gathering();
  gathering.noteCommit();
  expect(gathering.isPouring).toBe(false);
  gathering.noteCommit();
  expect(gathering.isPouring).toBe(true);
  vi.advanceTimersByTime(lullMs);
  expect(gathering.isPouring).toBe(false);
});
