import { type TableName, Tokens } from '../tokens.ts';
import { inflateRest } from './compression.ts';
import { eventType, type LogEvent } from './event.ts';

/** What a statement in the log means for the tables. */
export type Statement =
  | { readonly kind: 'begin' | 'commit' | 'rollback' | 'rollback to savepoint' | 'xa start' | 'other' }
  | { readonly kind: 'xa end' | 'xa commit' | 'xa rollback'; readonly id: string }
  | { readonly kind: 'truncate'; readonly table: TableName }
  /** It may have written to tables of these databases, and the log does not say what. */
  | { readonly kind: 'write'; readonly schemas: readonly string[] }
  | Definition;

/** DDL, or a change of rights. */
export interface Definition {
  readonly kind: 'definition';
  /** Tables whose rows it may have changed, and databases in which it did so to all. */
  readonly tables: readonly TableName[];
  readonly schemas?: readonly string[];
  /** The first place among those tables' columns that may now be another column's. It is 0 for new foreign keys too. */
  readonly movesFrom?: number;
}

const begin: Statement = { kind: 'begin' };
const other: Statement = { kind: 'other' };
const harmless: Definition = { kind: 'definition', tables: [] };

export function readStatement(event: LogEvent): Statement {
  let body = event.body();
  body.skip(8);
  const schemaLength = body.byte();
  body.skip(2);
  body.skip(body.unsigned(2) + (event.type === eventType.loadQuery ? 13 : 0));
  const schemaAt = body.skip(schemaLength + 1);
  if (event.type === eventType.compressedQuery) body = inflateRest(body);
  // Nothing else that starts like this is so short, and MySQL starts every transaction with it.
  if (body.end - body.at === 'BEGIN'.length && body.bytes[body.at] === 0x42) return begin;
  const schema = event.bytes.toString('utf8', schemaAt, schemaAt + schemaLength);
  const statement = parseStatement(body.text(body.end - body.at), schema);
  // The name may be that of a temporary table, which hides the real one.
  return statement.kind === 'truncate' && event.isOfSession ? { ...harmless, tables: [statement.table] } : statement;
}

export function parseStatement(sql: string, schema: string): Statement {
  const tokens = new Tokens(sql);
  if (tokens.accept('SET', 'STATEMENT')) tokens.skipPast('FOR');
  switch (tokens.word()) {
    case 'BEGIN':
      return begin;
    case 'COMMIT':
      return { kind: 'commit' };
    case 'ROLLBACK':
      return { kind: tokens.accept('TO') ? 'rollback to savepoint' : 'rollback' };
    case 'XA':
      return parseXa(tokens.word(), /X'.*,\d+/.exec(sql)?.[0] ?? '');
    case 'TRUNCATE':
      tokens.accept('TABLE');
      return { kind: 'truncate', table: tokens.table(schema) };
    case 'LOAD':
      tokens.skipPast('INTO', 'TABLE');
      return { kind: 'write', schemas: [tokens.table(schema).schema] };
    case 'INSERT':
    case 'REPLACE':
      tokens.skipAny('LOW_PRIORITY', 'DELAYED', 'HIGH_PRIORITY', 'IGNORE', 'INTO');
      return { kind: 'write', schemas: [tokens.table(schema).schema] };
    case 'UPDATE':
    case 'DELETE':
    case 'WITH':
    case 'SELECT':
    case 'DO':
      return { kind: 'write', schemas: [schema, ...tablesIn(tokens, schema).map((table) => table.schema)] };
    case 'ALTER':
      return parseAlter(tokens, schema);
    case 'CREATE':
      return tokens.accept('OR', 'REPLACE') ? parseRemoval(tokens, schema, false) : harmless;
    case 'DROP':
    case 'RENAME':
      return parseRemoval(tokens, schema);
    case 'GRANT':
    case 'REVOKE':
      return harmless;
    default:
      return other;
  }
}

function parseXa(verb: string, id: string): Statement {
  if (verb === 'START') return { kind: 'xa start' };
  const kind = (['xa end', 'xa commit', 'xa rollback'] as const).find((it) => it === `xa ${verb.toLowerCase()}`);
  return kind ? { kind, id } : other;
}

/** Everything in the rest of a statement that could be a table's name. */
function tablesIn(tokens: Tokens, schema: string): TableName[] {
  const tables: TableName[] = [];
  while (!tokens.isDone) tables.push(tokens.table(schema));
  return tables;
}

function parseRemoval(tokens: Tokens, schema: string, isList = true): Statement {
  const object = tokens.word();
  tokens.accept('IF', 'EXISTS');
  if (object === 'DATABASE' || object === 'SCHEMA') return { ...harmless, schemas: [tokens.name()], movesFrom: 0 };
  if (object !== 'TABLE' && object !== 'TABLES') return harmless;
  const tables = [tokens.table(schema)];
  while (isList && !tokens.isDone) {
    if ([',', 'TO'].includes(tokens.word())) tables.push(tokens.table(schema));
  }
  return { ...harmless, tables, movesFrom: 0 };
}

/** Clauses of ALTER TABLE, by their words outside brackets, that leave every row as it is. A quoted name is empty. */
const harmlessClause = new RegExp(
  `^(${[
    '(ADD|DROP|RENAME|ALTER) (INDEX|KEY|CHECK)',
    'ADD (FULLTEXT|SPATIAL|UNIQUE)',
    String.raw`ADD CONSTRAINT (\S* )?(UNIQUE|CHECK)`,
    String.raw`ALTER (COLUMN )?\S* (SET|DROP)`,
    '(ADD|REORGANIZE|COALESCE|ANALYZE|OPTIMIZE|REBUILD) PARTITION',
    '(ENABLE|DISABLE) KEYS',
    'ENGINE (= )?INNODB',
    'ALGORITHM|LOCK|FORCE|COMMENT|AUTO_INCREMENT|ROW_FORMAT',
  ].join('|')}) `,
);

function parseAlter(tokens: Tokens, schema: string): Statement {
  tokens.accept('ONLINE');
  // MariaDB's IGNORE deletes the rows that a new unique index would refuse.
  let changesRows = tokens.accept('IGNORE');
  if (!tokens.accept('TABLE')) return other;
  tokens.accept('IF', 'EXISTS');
  const tables = [tokens.table(schema)];
  let movesFrom = Infinity;
  while (!tokens.isDone) {
    let clause = '';
    let listsValues = false;
    for (let depth = 0; !tokens.isDone && !(depth === 0 && tokens.accept(',')); ) {
      const word = tokens.word();
      depth += Number(word === '(') - Number(word === ')');
      if (depth === 0) clause += `${word} `;
      listsValues ||= word === 'VALUES' && tokens.accept('IN');
      // As in EXCHANGE PARTITION p WITH TABLE t.
      if (word === 'TABLE') tables.push(tokens.table(schema));
    }
    // Rows whose value the new partitions do not list are dropped, and the log does not say so.
    const mayDropRows = listsValues && clause.startsWith('REORGANIZE ');
    if (harmlessClause.test(clause) && !mayDropRows) continue;
    changesRows = true;
    if (/ FIRST $|FOREIGN KEY|^DROP CONSTRAINT /.test(clause)) movesFrom = 0;
    else if (/^DROP | AFTER \S* $/.test(clause)) movesFrom = Math.min(movesFrom, 1);
  }
  return changesRows ? { ...harmless, tables, movesFrom } : harmless;
}
