import { isDeepStrictEqual } from 'node:util';
import type { CompiledModel } from '../../models/compile/project.ts';
import type { ModelGraph } from '../../models/graph.ts';
import type { TestRule } from '../../project/project.ts';
import { quoteName } from '../../sql/quote.ts';
import { plainMessage } from '../../store/failing-row.ts';
import { isEngineFailure, type Session } from '../../store/session.ts';
import type { Problem } from '../../support/errors.ts';
import { judgeTest } from '../../verify/tests.ts';
import type { Catalog } from '../catalog.ts';
import { noticeOf } from '../serving/visibility.ts';
import { whyUnplanned } from './nodes.ts';
import type { TestResult } from './results.ts';

function noticesFor({ inputs }: CompiledModel, graph: ModelGraph, { entries }: Catalog): string[] {
  return inputs.flatMap((input) => {
    const { relation, view, halt } = entries.get(input) ?? {};
    if (halt) return noticeOf(input, halt);
    const edited = graph.get(input);
    const [built, wanted] = [
      relation?.table.name ?? view?.version,
      edited?.plan?.relation.table.name ?? edited?.view?.version,
    ];
    if (!edited || built === undefined || built === wanted) return [];
    return `${input} is tested as it was built. Run \`freshet apply\` for the edits since.`;
  });
}

function whyUnready({ file, inputs }: CompiledModel, { entries }: Catalog): Problem | undefined {
  const missing = inputs.find((input) => !(entries.get(input)?.relation ?? entries.get(input)?.view));
  if (missing === undefined) return undefined;
  const hint = entries.has(missing) ? '`freshet status` says why.' : 'Run `freshet apply` first.';
  return { message: `It reads ${missing}, which is not built.`, place: file.path, hint };
}

/** A test that ticks maintain has its rows stored. Any other, such as one that has just been written, is run. */
export async function runTest(
  session: Session,
  [model, rule]: readonly [CompiledModel, TestRule],
  graph: ModelGraph,
  catalog: Catalog,
): Promise<TestResult> {
  const { name, path } = model.file;
  const [{ severity, subjects }, notices] = [rule, noticesFor(model, graph, catalog)];
  const blank: TestResult = {
    test: name,
    result: 'error',
    severity,
    failures: null,
    subjects,
    path,
    columns: [],
    rows: [],
    notices,
  };
  const problem = whyUnplanned(model) ?? whyUnready(model, catalog);
  if (problem || !model.plan) return { ...blank, problem };
  const { relation, sql, batchSql, volatility } = model.plan;
  const { relation: stored, test, halt } = catalog.entries.get(name) ?? {};
  const isMaintained = !halt && !volatility && JSON.stringify(stored) === JSON.stringify(relation);
  if (isMaintained && test?.result === 'pass' && isDeepStrictEqual(test.rule, rule))
    return { ...blank, result: test.result, failures: test.failures };
  const names = relation.columns.map((column) => quoteName(column.name));
  const fresh = batchSql ? `from (${batchSql}) failures(${names.join(', ')})` : sql;
  const rows = isMaintained ? `from ${quoteName(relation.schema, relation.name)}` : fresh;
  try {
    return { ...blank, ...(await session.transaction(() => judgeTest(session, rule, rows), 'read only')) };
  } catch (error) {
    if (isEngineFailure(error) || /^INTERRUPT/i.test(plainMessage(error))) throw error;
    return { ...blank, problem: { message: plainMessage(error), place: path } };
  }
}
