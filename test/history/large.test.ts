import { expect, test } from 'vitest';
import { truncate } from '../support/live-project.ts';
import { startOffers } from './offers.ts';

test('a tick that ends hundreds of thousands of versions finishes', async () => {
  const rows = Array.from({ length: 300_000 }, (_, id) => `${id},1,note number ${id}\n`);
  const project = await startOffers({ files: { 'base/offers.csv': `id,price,note\n${rows.join('')}` } });
  await project.commit(truncate('offers'));
  expect(await project.rows('(select operation, count(*) from shop.offers_history group by 1)')).toEqual([
    ['delete', 300_000],
    ['snapshot', 300_000],
  ]);
});
