// What is remembered of a table from one look at the catalog to the next, to tell whether the stream still says
// everything that has happened to its rows. Whatever cannot be shown to be harmless costs a copy.

import type { Digits } from '../../support/decimals.ts';
import { digestOf } from '../../support/digest.ts';
import { present } from '../../support/errors.ts';
import type { Label } from './catalog-types.ts';
import { covers, digitsInspector, noDigits } from './digits.ts';
import { expressionVersion } from './generated/expressions.ts';
import { afterMigration, type LoggedColumn, unaltered } from './logged-columns.ts';
import { type PartitionVersions, partitionsChange, partitionVersions } from './partitions.ts';
import { formatLsn, type Lsn, parseLsn } from './position.ts';
import type { Session } from './session.ts';
import type { SurveyedColumn, SurveyedTable } from './table.ts';
import { respellEra } from './values.ts';

interface MemoColumn {
  readonly number: number;
  readonly name: string;
  readonly type: number;
  readonly version: string;
  /** How its values are printed and stored, but for their digits and labels. */
  readonly form: string;
  /** Enough for every value that has been passed on. */
  readonly digits?: Digits;
  readonly labels?: { readonly count: number; readonly digest: string };
  readonly fill?: string;
  /** For a generated column that the log omits: the version of its expression. */
  readonly expression?: string;
}

export interface Memo {
  readonly version: string;
  /** Why the version is not that of the memo before it. */
  readonly cause?: string;
  readonly oid: number;
  /** Null while it is not followed. */
  readonly membership: string | null;
  readonly key: string;
  readonly file: number;
  readonly toast: number;
  readonly partitions: PartitionVersions;
  readonly lastNumber: number;
  readonly columns: readonly MemoColumn[];
  /** Transactions that committed up to this point may have been written under other columns. */
  readonly past?: { readonly until: string; readonly columns: readonly LoggedColumn[] };
}

/** When the catalog was seen. */
export interface Moment {
  /** Lies past every commit that the look saw. */
  readonly lsn: Lsn;
  /** The slot will not send anything from before this again. */
  readonly confirmed: Lsn;
}

/** The memo that follows `before`. It has the same version only if the stored rows can stay. */
export async function nextMemo(
  session: Session,
  table: SurveyedTable,
  before: Memo | undefined,
  moment: Moment,
): Promise<Memo> {
  const now = freshMemo(table, before);
  const renewed = (cause?: string): Memo => ({
    ...now,
    version: digestOf([before?.version, now], 12),
    cause,
  });
  if (!before) return renewed();
  if (before.membership === null && now.membership === null) return { ...now, version: before.version };
  if (before.membership === null || now.membership === null) return renewed();

  const cause =
    tableChange(table, before, now) ??
    columnsChange(table, before, now) ??
    (await partitionsChange(session, table.catalog, before.partitions, now.partitions));
  if (cause) return renewed(cause);
  const columns = await withFills(session, table, before, now);
  if (!columns) return renewed('a column was added with a default that cannot be filled in');
  return { ...now, version: before.version, columns, past: nextPast(before, now, moment) };
}

function freshMemo(table: SurveyedTable, before: Memo | undefined): Memo {
  const { catalog, columns, key, problem, membership } = table;
  const { oid, file, toast } = catalog.root;
  return {
    version: '',
    oid,
    membership: (!problem && membership?.version) || null,
    key: JSON.stringify([key.map((place) => columns[place]?.number), catalog.keyConstraint]),
    file,
    toast,
    partitions: partitionVersions(table),
    lastNumber: catalog.lastNumber,
    columns: columns.map((column) =>
      memoColumn(column, oid, before?.oid === oid ? counterpart(before, column) : undefined),
    ),
  };
}

function counterpart(memo: Memo, { number }: { readonly number: number }): MemoColumn | undefined {
  return memo.columns.find((column) => column.number === number);
}

function memoColumn(column: SurveyedColumn, relation: number, earlier: MemoColumn | undefined): MemoColumn {
  const { number, name, type, version, printing } = column;
  const mapped = column.mapped();
  const stored = mapped.digits ? mapped.type.replace(/\(.*\)/, '') : mapped.type;
  return {
    number,
    name,
    type,
    version,
    form: `${printing.form} ${stored}`,
    digits: mapped.digits === 'any' ? (earlier?.digits ?? noDigits) : mapped.digits,
    labels: printing.labels && { count: printing.labels.length, digest: digestOfLabels(printing.labels) },
    expression: column.isComputed ? expressionVersion(column, relation) : undefined,
  };
}

/** Those that the log carries. */
export function loggedColumns({ columns }: Memo): MemoColumn[] {
  return columns.filter(({ expression }) => expression === undefined);
}

function digestOfLabels(labels: readonly Label[]): string {
  return digestOf(labels, 12);
}

/** Only ALTER TABLE gives a table another TOAST table. With none, it cannot be told from VACUUM FULL or TRUNCATE. */
function mayBeRewritten(before: Memo, now: Memo): boolean {
  return now.file !== before.file && (now.toast === 0 || now.toast !== before.toast);
}

function tableChange({ membership }: SurveyedTable, before: Memo, now: Memo): string | undefined {
  if (now.oid !== before.oid) return 'another table has taken its name';
  if (now.membership !== before.membership) return 'its publication has changed';
  if (now.key !== before.key) return 'its key has changed';
  // PostgreSQL refuses SET UNLOGGED only to tables that are published by name.
  if (!membership?.isNamed && mayBeRewritten(before, now)) return 'it was rewritten, and may have been unlogged';
  return undefined;
}

function columnsChange({ columns }: SurveyedTable, before: Memo, now: Memo): string | undefined {
  for (const [place, column] of now.columns.entries()) {
    const earlier = counterpart(before, column);
    const subject = `its column ${column.name}`;
    if (!earlier) {
      if (column.number <= before.lastNumber) return `${subject} was not streamed before`;
      if (column.expression !== undefined) return `${subject} was added, and is generated`;
      // A rewrite puts a default, constant or not, into the rows and out of the catalog.
      if (now.file !== before.file) return `${subject} was added, and the rows were rewritten`;
      continue;
    }
    if (column.expression !== earlier.expression)
      return `the expression of ${subject}, or a function in it, has changed`;
    const isNarrower = column.digits && earlier.digits && !covers(column.digits, earlier.digits);
    if (column.form !== earlier.form || isNarrower) return `the type of ${subject} has changed`;
    if (column.version !== earlier.version && mayBeRewritten(before, now))
      return `${subject} was altered, and the rows were rewritten`;
    const labels = columns[place]?.printing.labels ?? [];
    if (earlier.labels && digestOfLabels(labels.slice(0, earlier.labels.count)) !== earlier.labels.digest)
      return `a label of ${subject} was renamed`;
  }
  return undefined;
}

/** Gives new columns the value that PostgreSQL shows in older rows. Undefined if there is no one value that fits. */
async function withFills(
  session: Session,
  { catalog, columns }: SurveyedTable,
  before: Memo,
  now: Memo,
): Promise<MemoColumn[] | undefined> {
  const filled: MemoColumn[] = [];
  for (const [place, column] of now.columns.entries()) {
    const earlier = counterpart(before, column);
    if (earlier) {
      filled.push(earlier.fill === undefined ? column : { ...column, fill: earlier.fill });
      continue;
    }
    const fills = await session.rows<{ fill: string | null }>(
      `select distinct array_to_string(attmissingval, '') as fill from pg_attribute
      where attrelid = any($1) and attname = $2 and (atthasmissing or attrelid = any($3))`,
      [catalog.leaves.map((leaf) => leaf.oid), column.name, Object.keys(before.partitions)],
    );
    if (fills.length > 1) return undefined;
    const fill = fills[0]?.fill ?? undefined;
    const { isGauged, mapped } = present(columns[place], 'a column');
    let { digits } = column;
    if (fill !== undefined && isGauged) {
      digitsInspector(noDigits, (wider) => {
        digits = wider;
      })(Buffer.from(fill), 0, fill.length);
    }
    filled.push({ ...column, digits, fill: fill !== undefined && mapped().hasEra ? respellEra(fill) : fill });
  }
  return filled;
}

function nextPast(before: Memo, now: Memo, { lsn, confirmed }: Moment): Memo['past'] {
  const until = before.past && parseLsn(before.past.until);
  const unread = until !== undefined && until >= confirmed ? before.past : undefined;
  const columns = loggedColumns(now).map((column) => ({
    isAltered: counterpart(before, column)?.version !== column.version,
    ...column,
  }));
  const added = Array.from({ length: now.lastNumber - before.lastNumber }, (_, index) => before.lastNumber + 1 + index);
  const isMigrated =
    added.length > 0 || columns.length !== loggedColumns(before).length || columns.some((column) => column.isAltered);
  if (isMigrated) {
    return {
      until: formatLsn(lsn),
      columns: afterMigration(unread?.columns ?? unaltered(loggedColumns(before)), columns, added),
    };
  }
  // The log of a restored database is shorter than it was.
  return unread && until !== undefined && until > lsn ? { ...unread, until: formatLsn(lsn) } : unread;
}
