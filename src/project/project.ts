export type MaskSetting = null | 'pseudonym' | { readonly text: string };

export interface TableOptions {
  /** Columns that identify a row, where the source does not say. */
  readonly key?: readonly string[];
  readonly history?: boolean;
  readonly exclude_columns?: readonly string[];
  /** By column. */
  readonly mask?: Readonly<Record<string, MaskSetting>>;
}

export interface SourceSettings {
  /** Patterns of `schema.table` or `table`, with `*`. Absent means all. */
  readonly tables?: readonly string[];
  readonly exclude?: readonly string[];
  /** By `table` or `schema.table`. */
  readonly options: Readonly<Record<string, TableOptions>>;
}

export interface PostgresSettings extends SourceSettings {
  readonly type: 'postgres';
  readonly url: string;
  /** A publication that an administrator keeps. Absent, Freshet creates its own. */
  readonly publication?: string;
}

export interface ChangesSettings extends SourceSettings {
  readonly type: 'changes';
  readonly path: string;
  readonly schema: string;
  readonly snapshot?: string;
  /** How events with no schema write a decimal in a string. Absent, the values themselves tell. */
  readonly decimals?: 'string' | 'base64';
}

export interface ModelConfig {
  /** `incremental` makes a `full` stage an error; `full` always recomputes. */
  readonly refresh?: 'auto' | 'incremental' | 'full';
  /** The model may be this far behind, and runs no more often. */
  readonly lagMs?: number;
}

export interface ModelFile {
  readonly name: string;
  /** From the project's folder. */
  readonly path: string;
  /** Its first folder under models/, if any. */
  readonly layer: string | undefined;
  /** With its template rendered. */
  readonly sql: string;
  readonly config: ModelConfig;
}

export interface Project {
  readonly dir: string;
  readonly name: string;
  /** The zone in which models read and write local times. */
  readonly timeZone: string;
  /** A secret: never show or store it. Absent if it is not given, or its variable is unset under `allowMissingEnv`. */
  readonly pseudonymKey?: string;
  readonly sources: Readonly<Record<string, PostgresSettings | ChangesSettings>>;
  readonly models: readonly ModelFile[];
}
