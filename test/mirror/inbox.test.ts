import { expect, onTestFinished, test, vi } from 'vitest';
import { Inbox } from '../../src/mirror/inbox.ts';
import { Staging } from '../../src/mirror/staging.ts';
import { insert } from '../support/live-project.ts';
import { startProject } from '../support/use-project.ts';

test('a source that waits for room inside a transaction goes on, even if its room has grown meanwhile', async () => {
  const project = await startProject({ schema: 'create table t (id integer primary key, body text)' });
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(Inbox.prototype, 'room').mockImplementationOnce(function (this: Inbox) {
    vi.spyOn(Staging.prototype, 'isFull', 'get').mockReturnValueOnce(true);
    return this.room();
  });
  await project.commit(...Array.from({ length: 200 }, (_, id) => insert('t', { id, body: 'x'.repeat(1000) })));
  expect(await project.rows('(select count(*) from shop.t)')).toEqual([[200]]);
});
