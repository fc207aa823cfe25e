// Debezium's stand-in for a large value that an update left alone, in the forms that it takes for each type.
const PLACEHOLDER = '__debezium_unavailable_value';
const BYTES = Buffer.from(PLACEHOLDER);
const AS_BASE64 = BYTES.toString('base64');
const AS_HSTORE = JSON.stringify({ [PLACEHOLDER]: PLACEHOLDER });
const AS_NUMBERS = BYTES.join();
/** The version 3 UUID of those bytes. */
const AS_UUID = 'b68a35a7-17ad-35b3-af2a-ae46edb4545a';

export function isToastPlaceholder(value: unknown): boolean {
  if (typeof value === 'string') return value === PLACEHOLDER || value === AS_BASE64 || value === AS_HSTORE;
  if (!Array.isArray(value)) return false;
  if (value.length === 1) return value[0] === AS_UUID || isToastPlaceholder(value[0]);
  return value.length === BYTES.length && value.join() === AS_NUMBERS;
}
