const ENGINE_SCHEMAS = new Set(['main', 'temp', 'system', 'memory', 'information_schema', 'pg_catalog']);

/** Whether Freshet keeps the name for its own tables and schemas. */
export function isInternalName(name: string): boolean {
  return name.toLowerCase().startsWith('_freshet');
}

export const frozenSchema = 'frozen';
/** Where a job's table is, unless it is made with a schema. */
export const jobsSchema = 'jobs';

/** Of a source, or of what `ingest` loads into. */
export function isSchemaName(name: string): boolean {
  return /^\p{L}[\p{L}\p{N}_-]*$/u.test(name);
}

export function isReservedSchema(name: string): boolean {
  return ENGINE_SCHEMAS.has(name.toLowerCase()) || name.toLowerCase() === frozenSchema || isInternalName(name);
}
