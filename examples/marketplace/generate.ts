import { Command, InvalidArgumentError, Option } from 'commander';
import { writeWorkload } from './simulation/files.ts';
import { Marketplace, type MarketplaceOptions } from './simulation/marketplace.ts';

function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (Number.isSafeInteger(value) && value >= least) return value;
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

await new Command('generate')
  .description('Writes the marketplace workload. The same arguments give the same bytes.')
  .argument('<out>', 'folder for base/TABLE.csv, changes.jsonl (Debezium) and changes.sql (the same, as SQL)')
  .option('--orders <n>', 'orders at the start', wholeNumber(1), 1_000_000)
  .option('--changes <n>', 'row changes after that', wholeNumber(0), 500_000)
  .addOption(new Option('--spread <how>', 'which orders change').choices(['recent', 'uniform']).default('recent'))
  .option('--seed <n>', 'picks another marketplace', wholeNumber(0), 1)
  .action(async (out: string, options: MarketplaceOptions & { changes: number }) => {
    const marketplace = new Marketplace(options);
    await writeWorkload(marketplace, out, options.changes);
    const { changeCount, transactionCount } = marketplace;
    console.log(`${options.orders} orders, then ${changeCount} changes in ${transactionCount} transactions`);
  })
  .parseAsync();
