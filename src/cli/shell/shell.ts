import { createInterface, type Interface } from 'node:readline/promises';
import { text } from 'node:stream/consumers';
import { findProjectDir } from '../../project/find.ts';
import { describeProblem, FreshetError, toProblem } from '../../support/errors.ts';
import { EXIT, type ExitStatus, FORMATS, type PrintingOptions } from '../command.ts';
import { log } from '../output/log.ts';
import { printBlocks } from '../output/print.ts';
import { duration } from '../output/words.ts';
import { printQuery } from '../print-query.ts';
import { refuseUsage } from '../usage.ts';
import { type Catalog, complete, describeRelation, listRelations, readCatalog } from './catalog.ts';
import { HISTORY_SIZE, History } from './history.ts';
import { splitStatements } from './statements.ts';

const HELP = [
  'End a statement with a semicolon. Tab completes, Up recalls, and Ctrl-C cancels.',
  '  \\d           list the tables and models',
  "  \\d NAME      show one's columns",
  '  \\f FORMAT    print as table, json or csv',
  '  \\q           leave, as Ctrl-D does',
];

/** The warehouse is opened for each statement, so that an idle shell never keeps `run` from the store. */
export async function shell(options: PrintingOptions): Promise<ExitStatus> {
  if (process.stdin.isTTY) await new Shell(options).converse();
  else await runScript(await text(process.stdin), options);
  return EXIT.done;
}

/** Stops at the first failure. */
async function runScript(script: string, options: PrintingOptions): Promise<void> {
  const { statements, rest } = splitStatements(script);
  const all = [...statements.map(({ sql }) => sql), ...(rest ? [rest] : [])];
  if (all.length === 0)
    refuseUsage('Give the SQL as an argument or on standard input. On a terminal, none opens a shell');
  for (const sql of all) await printQuery(sql, options);
}

class Shell {
  readonly #history: History;
  #options: PrintingOptions;
  /** The lines of a statement that has not ended. */
  #pending = '';
  #running: AbortController | undefined;
  #catalog: Promise<Catalog> | undefined;

  constructor(options: PrintingOptions) {
    this.#options = options;
    this.#history = new History(findProjectDir(options.project ?? '.'));
  }

  async converse(): Promise<void> {
    const recalled = this.#history.read();
    const terminal: Interface = createInterface({
      input: process.stdin,
      // So that the results alone can be sent to a file.
      output: process.stderr,
      history: recalled,
      historySize: HISTORY_SIZE,
      completer: async (line) => {
        this.#catalog ??= readCatalog(this.#options).catch(() => new Map());
        return complete(line, this.#pending + terminal.line, await this.#catalog);
      },
    });
    let isOpen = true;
    const prompt = (): void => {
      terminal.setPrompt(this.#pending ? '     ... ' : 'freshet> ');
      if (isOpen) terminal.prompt(true);
    };
    terminal.on('close', () => {
      isOpen = false;
    });
    terminal.on('SIGINT', () => {
      if (this.#running) return this.#running.abort();
      this.#pending = '';
      terminal.write(null, { ctrl: true, name: 'e' });
      process.stderr.write('^C\n');
      terminal.write(null, { ctrl: true, name: 'u' });
      prompt();
    });
    log.info('Type \\? for help.');
    prompt();
    for await (const line of terminal) {
      if (!this.#pending && /^\s*(\\q|quit|exit)\s*;?\s*$/i.test(line)) break;
      await this.#take(line);
      // The editor has remembered the line. A whole statement takes its place.
      if (!this.#pending) recalled.splice(0, recalled.length, ...this.#history.read());
      prompt();
    }
    terminal.close();
  }

  async #take(line: string): Promise<void> {
    this.#running = new AbortController();
    const { signal } = this.#running;
    try {
      if (!this.#pending && /^\s*(\\|help\s*;?\s*$)/i.test(line)) await this.#obey(line.trim());
      else await this.#runStatements(line, signal);
    } catch (error) {
      this.#pending = '';
      log.info(signal.aborted ? 'Cancelled.' : `error: ${describeProblem(toProblem(error))}`);
    } finally {
      this.#running = undefined;
      this.#catalog = undefined;
    }
  }

  async #runStatements(line: string, signal: AbortSignal): Promise<void> {
    const { statements, rest } = splitStatements(`${this.#pending}${line}\n`);
    this.#pending = rest;
    for (const { sql, oneLine } of statements) {
      this.#history.add(`${oneLine};`);
      const startedAt = performance.now();
      await printQuery(sql, this.#options, signal);
      log.info(duration(performance.now() - startedAt));
    }
  }

  async #obey(line: string): Promise<void> {
    this.#history.add(line);
    const [, command, argument = ''] = /^(\S+?)(?:\s+(.*?))?\s*;?$/.exec(line) ?? [];
    if (command === '\\d' || command === '\\dt')
      return printBlocks([await (argument ? describeRelation(argument, this.#options) : listRelations(this.#options))]);
    if (command === '\\?' || command?.toLowerCase() === 'help') return printBlocks(HELP);
    if (command !== '\\f') throw new FreshetError(`There is no command ${command}.`, { hint: '\\? lists them.' });
    const format = FORMATS.find((known) => known === argument);
    if (!format) throw new FreshetError(`The formats are ${FORMATS.join(', ')}.`);
    this.#options = { ...this.#options, format };
  }
}
