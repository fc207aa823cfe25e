const ENGINE_SCHEMAS = new Set(['main', 'temp', 'system', 'memory', 'information_schema', 'pg_catalog']);

/** Whether Freshet keeps the name for its own tables and schemas. */
export function isInternalName(name: string): boolean {
  return name.toLowerCase().startsWith('_freshet');
}

export function isReservedSchema(name: string): boolean {
  return ENGINE_SCHEMAS.has(name.toLowerCase()) || isInternalName(name);
}
