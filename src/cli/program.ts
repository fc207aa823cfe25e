import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { EXIT, type ExitStatus, FORMATS } from './command.ts';
import { LOG_FORMATS, logsAreJson, switchToJsonLogs, writeLog } from './output/log-lines.ts';
import { stopSignal } from './stop-signal.ts';
import { withStressOptions } from './stress/options.ts';

/** Each command's code is imported when it runs, so that `--help` and a query through the socket start quickly. */
export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)('freshet-warehouse/package.json') as { version: string };
  const program = new Command('freshet')
    .description('A real-time data warehouse: ordinary SQL models, kept exact as your databases change.')
    .version(version)
    .option('--project <dir>', "the project's folder (default: the current one)")
    .option('--env <name>', 'use these overrides, from `environments` in freshet.yaml (default: FRESHET_ENV)')
    .on('option:env', (name: string) => {
      process.env.FRESHET_ENV = name;
    })
    .addOption(
      new Option('--log-format <format>', 'of the lines on stderr').choices(LOG_FORMATS).env('FRESHET_LOG_FORMAT'),
    )
    .hook('preSubcommand', (command) => {
      if (command.opts().logFormat === 'json') switchToJsonLogs();
    })
    .configureOutput({
      outputError: (text, write) =>
        logsAreJson() ? writeLog('error', text.replace(/^error: /, '').trim(), { event: 'usage' }) : write(text),
    })
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();

  const printing = (name: string, parent = program): Command => withFormat(parent.command(name));

  const selecting = (name: string): Command =>
    printing(name)
      .option('-s, --select <selector...>', "only these, in dbt's syntax: +model+, tag:name, path:folder, source:name")
      .option('--exclude <selector...>', 'all but these');

  define(
    printing('demo')
      .description('watch a simulated marketplace and its live warehouse')
      .option('--postgres <url>', 'go through real replication, in a schema of its own in this database')
      .option('--seconds <n>', 'how long to run (default: until Ctrl-C on a terminal, otherwise 5)', upTo(86_400))
      .option('--rate <n>', 'row changes a second', upTo(50_000), 2000)
      .option('--no-open', 'do not open the console in a browser'),
    async (command) => (await import('./commands/demo.ts')).demo(command.optsWithGlobals()),
  );
  define(
    program
      .command('init')
      .description('create a project')
      .argument('[dir]', 'where (default: here)')
      .option('--from <url>', 'follow this PostgreSQL or MySQL database instead of sample files')
      .option('--tables <patterns>', 'with --from: which tables, such as orders,sales.* (default: ask, or all)')
      .option('--poll', 'with --from: read it by polling, which needs no right but SELECT'),
    async (command) => (await import('./commands/init.ts')).init(command.args[0], command.optsWithGlobals()),
  );
  define(
    printing('check')
      .description('test configuration, connections, rights and models, changing nothing')
      .option('--send-alert', 'also send a test alert to the webhook'),
    async (command) => (await import('./commands/check.ts')).check(command.optsWithGlobals()),
  );
  define(
    program
      .command('run')
      .description('follow the sources, keep the models current, and serve them')
      .option('--once', 'catch up to now, then exit, opening no port')
      .option('--no-serve', 'open no port')
      .option('--stop-wait <seconds>', 'how long a tick gets to finish after SIGTERM', upTo(86_400), 20)
      .addOption(new Option('--watch', 'apply models and functions as they are saved').conflicts('once')),
    async (command) => {
      // Before any code is loaded, so that a signal during start-up is no death.
      const signal = stopSignal();
      return (await import('./commands/run.ts')).run(command.optsWithGlobals(), signal);
    },
  );
  define(
    program
      .command('console')
      .description("open the running warehouse's console, with an admin's rights")
      .option('--no-open', 'only print the link'),
    async (command) => (await import('./commands/console.ts')).openConsole(command.optsWithGlobals()),
  );
  define(printing('plan').description('show what the edited models would change, with a data diff'), async (command) =>
    (await import('./commands/plan.ts')).plan(command.optsWithGlobals()),
  );
  define(
    printing('apply')
      .description('build the edited models beside the serving ones, and swap them in')
      .option('--force', 'swap even if the new version fails tests'),
    async (command) => (await import('./commands/apply.ts')).apply(command.optsWithGlobals()),
  );
  define(printing('rollback').description('swap the version before back in'), async (command) =>
    (await import('./commands/apply.ts')).rollback(command.optsWithGlobals()),
  );
  define(
    printing('query')
      .description('read the warehouse, whether or not it is running')
      .argument('[sql]', 'one SELECT, or - to read it from standard input (default: an interactive shell)'),
    async (command) => (await import('./commands/query.ts')).query(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(
    printing('status').description('show the state, position, lag and rows of each source, table and model'),
    async (command) => (await import('./commands/status.ts')).status(command.optsWithGlobals()),
  );
  define(
    selecting('explain').description('show how each model is maintained, and why').argument('[model]', 'only this one'),
    async (command) => (await import('./commands/explain.ts')).explain(command.args[0], command.optsWithGlobals()),
  );
  define(
    selecting('test')
      .description('run the tests, and print the failing rows')
      .argument('[selector...]', 'as for --select'),
    async (command) => (await import('./commands/test.ts')).test(command.args, command.optsWithGlobals()),
  );
  define(
    selecting('lineage')
      .description('show what each model and column comes from, with descriptions')
      .argument('[selector...]', 'as for --select'),
    async (command) => (await import('./commands/lineage.ts')).lineage(command.args, command.optsWithGlobals()),
  );
  define(
    selecting('verify')
      .description('compare models with their SQL run from scratch')
      .argument('[name...]', 'only these models or, with --source, tables and sources')
      .option('--source', 'compare the tables with their sources too')
      .option('--no-sinks', 'do not read the sinks back')
      .option('--repair', 'put right what differs'),
    async (command) => (await import('./commands/verify.ts')).verify(command.args, command.optsWithGlobals()),
  );
  define(
    printing('resync')
      .description('copy tables again while the rest flow, passing on only the differences')
      .argument('<table...>', "such as shop.orders, or a source's name for all of its tables"),
    async (command) => (await import('./commands/resync.ts')).resync(command.args, command.optsWithGlobals()),
  );
  define(
    program
      .command('detach')
      .description("remove the replication slot and publication from a source's server")
      .argument('<source>', 'its name in freshet.yaml'),
    async (command) =>
      (await import('./commands/detach.ts')).detach(command.processedArgs[0], command.optsWithGlobals()),
  );
  const token = program.command('token').description('issue, list and revoke the tokens of readers');
  const tokens = (): Promise<typeof import('./commands/token.ts')> => import('./commands/token.ts');
  define(
    printing('create', token)
      .description('issue a token, and print its secret')
      .argument('<name>', 'to list and revoke it by')
      .option('--models <name...>', 'only these models and tables; * stands for any characters')
      .option('--rows <column=value...>', 'only rows with this value, of what has the column', addCondition)
      .addOption(
        new Option('--admin', 'may also act on the warehouse, and manage tokens').conflicts(['models', 'rows']),
      ),
    async (command) => (await tokens()).createToken(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(printing('list', token).description('list them'), async (command) =>
    (await tokens()).listTokens(command.optsWithGlobals()),
  );
  define(token.command('revoke').description('revoke one, and end its sessions').argument('<name>'), async (command) =>
    (await tokens()).revokeToken(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(
    printing('ingest')
      .description('load JSON or XML documents into related tables')
      .argument('[path...]', 'files or folders, or - for standard input')
      .requiredOption('--into <name>', 'the schema that the tables appear in')
      .option('--endpoint <name>', 'keep the documents in one table of this name, whatever their shapes')
      .option('--key <fields>', 'what identifies a record, so that one sent again replaces the earlier')
      .option('--records <path>', 'take the items of the array at this path, such as data.items, as the documents')
      .option('--replace', 'remove the documents that a file had before and no longer has')
      .option('--drop', 'remove all that was loaded into the name'),
    async (command) => (await import('./commands/ingest.ts')).ingest(command.args, command.optsWithGlobals()),
  );
  define(
    program
      .command('schema')
      .description('print the diagram or the DDL of the tables derived from documents')
      .argument('[name...]', 'only these schemas')
      .addOption(
        new Option('--format <format>', 'a Mermaid diagram, DDL for one database, or a list of columns')
          .choices(['mermaid', 'postgres', 'duckdb', ...FORMATS])
          .default('mermaid'),
      )
      .option('--check', 'rebuild every document from its rows, and test for third normal form'),
    async (command) => (await import('./commands/schema.ts')).schema(command.args, command.optsWithGlobals()),
  );
  const job = program.command('job').description('list and run the jobs in jobs/, and show their history');
  const jobs = (): Promise<typeof import('./commands/job.ts')> => import('./commands/job.ts');
  define(printing('list', job).description('show each job, its schedule and its last run'), async (command) =>
    (await jobs()).listJobs(command.optsWithGlobals()),
  );
  define(
    printing('run', job)
      .description('run a job after those that it depends on, or resume its unfinished run')
      .argument('<name>', "its file's name")
      .option('--from <bound>', 'start here instead')
      .option('--to <bound>', 'stop here instead, inclusive')
      .option('--dry-run', 'show the windows and statements, changing nothing')
      .option('--restart', 'forget an unfinished run instead of resuming it')
      .option('--only', 'leave out the jobs that it depends on')
      .option('--downstream', 'also run the jobs that depend on it')
      .option('--parallel <n>', 'how many windows run at once', upTo(64))
      .option('--verbose', 'log the statements of every window'),
    async (command) => (await jobs()).runJob(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(
    printing('history', job)
      .description('show the latest runs, and the progress of those that are running')
      .argument('[name]', 'only those of this job')
      .option('--limit <n>', 'how many (default: 50)', upTo(100_000)),
    async (command) => (await jobs()).jobHistory(command.args[0], command.optsWithGlobals()),
  );
  define(
    job
      .command('cancel')
      .description('stop a job that is running, and its pipeline')
      .argument('<name>', "its file's name"),
    async (command) => (await jobs()).cancelJob(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(
    printing('freeze')
      .description('keep a verified, unchangeable copy of a model; with no model, list the copies')
      .argument('[model]')
      .option('--as <name>', 'the copy is queried as frozen.NAME')
      .option('--where <condition>', 'only these rows')
      .addOption(new Option('--diff <name>', 'show what has been restated since').conflicts(['as', 'where', 'drop']))
      .addOption(new Option('--drop <name>', 'remove a copy for good').conflicts(['as', 'where'])),
    async (command) => {
      const [[model], { as, where }] = [command.args, command.opts()];
      if ((model ?? as ?? where) !== undefined && (model === undefined || as === undefined))
        command.error('error: to freeze, give both a model and --as');
      return (await import('./commands/freeze.ts')).freeze(model, command.optsWithGlobals());
    },
  );
  define(
    program
      .command('export')
      .description('write a model or a query to CSV, xlsx or Parquet, from one snapshot')
      .argument('<model|sql>', 'a model, a table, one SELECT, or - to read that from standard input')
      .requiredOption('--to <path|url>', 'a file or a folder, also s3://BUCKET/PATH or az://CONTAINER/PATH')
      .option('--split-by <column>', 'a file for each value')
      .addOption(
        new Option('--format <format>', 'of the files in a folder (default: csv), or how to print their list').choices([
          'csv',
          'xlsx',
          'parquet',
          'table',
          'json',
        ]),
      ),
    async (command) =>
      (await import('./commands/export.ts')).exportFiles(command.processedArgs[0], command.optsWithGlobals()),
  );
  const url = ['<url>', 'a folder, s3://BUCKET/PATH or az://CONTAINER/PATH'] as const;
  const replace = ['--replace', 'overwrite a store that is there'] as const;
  define(
    program
      .command('backup')
      .description('save a consistent copy of the store, even while it runs')
      .argument(...url)
      .option('--standby', 'take it to seed a standby, for which the sources then keep their log'),
    async (command) =>
      (await import('./commands/backup.ts')).backup(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(
    program
      .command('restore')
      .description('bring a backup back, as a copy that contacts no source or sink')
      .argument(...url)
      .option('--take-over', 'make it the warehouse, in place of the one that was backed up')
      .option('--standby', 'make it the standby of the one that was backed up')
      .option('--previous', 'take the backup before the latest')
      .option(...replace),
    async (command) =>
      (await import('./commands/restore.ts')).restore(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(
    program.command('gateway').description("give a pair's readers one address, and switch when the primary fails"),
    async (command) => {
      const signal = stopSignal();
      return (await import('./commands/gateway.ts')).gateway(command.optsWithGlobals(), signal);
    },
  );
  define(
    program
      .command('promote')
      .description('make this running standby the primary')
      .option('--force', 'even if it may lack what the primary has served'),
    async (command) => (await import('./commands/gateway.ts')).promote(command.optsWithGlobals()),
  );
  define(program.command('take-over').description('make a restored or copied store the warehouse'), async (command) =>
    (await import('./commands/restore.ts')).takeOver(command.optsWithGlobals()),
  );
  define(
    program
      .command('clone')
      .description('make a copy to work on offline, with the masks of `clone.mask`')
      .argument('<dir>', 'where; a project that is there keeps its files')
      .option('--from <url>', 'clone this backup instead of the store')
      .option('--no-mask', 'leave the values as they are')
      .option(...replace),
    async (command) => (await import('./commands/clone.ts')).clone(command.processedArgs[0], command.optsWithGlobals()),
  );
  define(
    withStressOptions(printing('stress').description('rehearse rising rates of changes, on a scratch copy')),
    async (command) => (await import('./commands/stress.ts')).stress(command.optsWithGlobals()),
  );
  addFlink(program.command('flink').description('run the models on an Apache Flink cluster'));
  return program;
}

function addFlink(flink: Command): void {
  const commands = (): Promise<typeof import('./commands/flink.ts')> => import('./commands/flink.ts');
  define(flink.command('compile').description('print the Flink SQL script, without its secrets'), async (command) =>
    (await commands()).compile(command.optsWithGlobals()),
  );
  define(
    flink
      .command('deploy')
      .description('start or resume the job; after an edit, start another and switch once it has caught up')
      .option('--no-wait', 'return once the job is submitted; a later deploy makes the switch')
      .option('--switch', 'switch now, caught up or not')
      .option('--anew', 'start from the earliest offset even if nothing has changed'),
    async (command) => (await commands()).deploy(command.optsWithGlobals()),
  );
  define(withFormat(flink.command('status')).description('show the jobs and their outputs'), async (command) =>
    (await commands()).status(command.optsWithGlobals()),
  );
  define(
    flink
      .command('stop')
      .description('stop the jobs at a savepoint, from which deploy resumes them')
      .option('--discard', 'remove their state, slots, tables and result files instead'),
    async (command) => (await commands()).stop(command.optsWithGlobals()),
  );
  define(
    withFormat(flink.command('verify'))
      .description("compare the cluster's results with a local recomputation")
      .argument('[model...]', 'only these'),
    async (command) => (await commands()).verify(command.args, command.optsWithGlobals()),
  );
}

function withFormat(command: Command): Command {
  return command.addOption(
    new Option('--format <format>', 'how to print the results').choices(FORMATS).default('table'),
  );
}

function define(command: Command, perform: (command: Command) => Promise<ExitStatus>): void {
  command.action(async () => {
    const status = await perform(command);
    if (status !== EXIT.done) process.exitCode = status;
  });
}

function addCondition(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, column, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (column !== undefined && !Object.hasOwn(earlier, column)) return { ...earlier, [column]: value };
  throw new InvalidArgumentError('Give each column one value, as in merchant_id=42.');
}

function upTo(most: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (value > 0 && value <= most) return value;
    throw new InvalidArgumentError(`Give a number above 0 and at most ${most}.`);
  };
}
