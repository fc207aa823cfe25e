import { execFileSync } from 'node:child_process';
import { createHash, createHmac } from 'node:crypto';
import { join } from 'node:path';

export const KEY = 'kéy-that-nobody-may-see';

export const pseudonym = (text: string, key = KEY) => createHmac('sha256', key).update(text).digest('hex');

/** A value that the store cannot compress, so that a search would find it. */
export const planted = (name: string) => createHash('sha256').update(name).digest('base64url').replace(/^./, 'x');

/** Those of `values` that some file under .freshet holds. Reading the store in this process would drop its lock. */
export function tracesOf(dir: string, values: string[]) {
  const search = `const files = fs.readdirSync('.', { recursive: true }).filter((name) => fs.statSync(name).isFile());
    const bytes = Buffer.concat(files.map((name) => fs.readFileSync(name)));
    JSON.stringify(${JSON.stringify(values)}.filter((value) => bytes.includes(value)))`;
  return JSON.parse(execFileSync(process.execPath, ['-p', search], { cwd: join(dir, '.freshet') }).toString());
}
