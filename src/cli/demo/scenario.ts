import type { ClientBase } from 'pg';

/** A simulated database with models to show off. `schema` is where its tables appear in the warehouse. */
export interface Scenario {
  /** Such as "a simulated bank". */
  readonly subject: string;
  /** The name that its source has in freshet.yaml. */
  readonly source: string;
  readonly boardTitle: string;
  /** For the user to try from another terminal. */
  readonly sampleQuery: string;
  /** Row changes made so far. */
  readonly changeCount: number;
  /** Gives `board`, `name` and `score`, each board's rows in order of rank. */
  boardQuery(schema: string): string;
  /** Writes models/ and schema.sql. */
  writeProject(dir: string, schema: string): Promise<void>;
  /** Writes DIR/TABLE.csv. */
  writeStartingRows(dir: string): Promise<void>;
  /** Creates and fills the tables in the first schema of the client's search path. */
  loadPostgres(client: ClientBase): Promise<void>;
  /** The next transactions, with at least this many changes in all, each as Debezium lines. */
  nextEvents(changes: number): string[];
  /** The same, each as SQL from `begin` to `commit`. */
  nextSql(changes: number): string[];
}

/** The way by which a scenario's changes reach the warehouse. Its starting rows are in place. */
export interface Feed {
  /** Such as "change files". */
  readonly medium: string;
  readonly projectName: string;
  readonly schema: string;
  /** The source's entry in freshet.yaml. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** What the source will say of something that the feed does on purpose. */
  readonly expectedWarning?: RegExp;
  /** Commits the next transactions. `applied` is how many changes the warehouse has taken so far. */
  write(changes: number, applied: number): Promise<void>;
}
